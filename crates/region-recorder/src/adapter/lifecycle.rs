//! Beginning and ending the one recording, which several adapters may hold.

use std::io;
use std::sync::Mutex;
use std::time::Duration;

use profile_format::Ending;
use profile_format::warning::Cause;

use crate::saving::cost;
use crate::saving::late;
use crate::saving::launcher;
use crate::saving::output::Output;
use crate::saving::saver::{self, Saver};
use crate::shared::cpu_wait::CpuWaitMeter;
use crate::shared::error::Error;
use crate::shared::recorder::{RECORDER, Recorder};
use crate::shared::request::{Release, Scope};
use crate::shared::settings::{Destination, Settings};
use crate::shared::sync::lock;
use crate::shared::threads;
use crate::signal_safe::flush::FlushSignal;
use crate::signal_safe::signals;
use crate::signal_safe::state::{self, State};

/// How long the program waits for a save that it could go on without.
const PATIENCE: Duration = Duration::from_secs(10);

static LIFECYCLE: Mutex<Lifecycle> = Mutex::new(Lifecycle { holders: 0, opened: None });

struct Lifecycle {
    holders: u32,
    /// The rank and the number of ranks, and the thread that writes their files.
    opened: Option<((u32, u32), Saver)>,
}

/// Adds a holder. The first one's settings count.
pub(crate) fn hold(settings: &Settings) -> Result<Scope, Error> {
    if RECORDER.get().is_some_and(|recorder| !recorder.flush.has_saver()) {
        return Err(Error::SecondRecording);
    }
    let mut lifecycle = lock(&LIFECYCLE);
    if lifecycle.holders == 0 {
        let flush = FlushSignal::new().map_err(Error::Thread)?;
        RECORDER.set(Recorder::new(settings, flush)).or(Err(Error::SecondRecording))?;
        let recorder = RECORDER.wait();
        // The first thread to have a call stack is the first location.
        let _ = threads::with_call_stack(recorder, |stack| {
            lock(&stack.location.thread_times).first = Some(recorder.began.ticks);
            lock(&stack.location.thread_times).start(recorder.began.ticks);
        });
        // SAFETY: the handler only reads and writes atomics.
        unsafe { libc::pthread_atfork(None, None, Some(state::note_fork)) };
        recorder.setup_ticks.add(recorder.clock.ticks().saturating_sub(recorder.began.ticks));
        state::begin(recorder.clock);
    }
    lifecycle.holders += 1;
    Ok(RECORDER.wait().scope)
}

/// Claims this rank's files and starts saving, unless another holder has.
pub(crate) fn open(
    recorder: &'static Recorder,
    destination: &Destination,
) -> Result<(u32, u32), Error> {
    let mut lifecycle = lock(&LIFECYCLE);
    if let Some((place, _)) = lifecycle.opened {
        return Ok(place);
    }
    let began = recorder.clock.ticks();
    let (origin, profile_path) = launcher::join(destination)?;
    let place = (origin.rank, origin.ranks);
    late::prepare(recorder.adapter, origin.rank, profile_path.clone()).map_err(Error::Thread)?;
    let visit_cost_s = cost::visit_s(recorder.clock, recorder.scope.timeline);
    let output = move || Output::open(recorder, profile_path, origin, visit_cost_s);
    lifecycle.opened = Some((place, saver::spawn(recorder, output).map_err(Error::Thread)?));
    signals::install();
    recorder.flush.save(PATIENCE);
    if let Some(meter) = CpuWaitMeter::start() {
        recorder.cpu_wait.get_or_init(|| meter);
    }
    recorder.setup_ticks.add(recorder.clock.ticks().saturating_sub(began));
    Ok(place)
}

pub(crate) fn abandon(recorder: &Recorder, reason: String) {
    let _ = recorder.early_end.failure.set(Ending::Abandoned { reason });
    if late::is_prepared() {
        recorder.flush.save(PATIENCE);
    }
}

/// Takes a holder away. The last one ends the recording.
pub(crate) fn release(recorder: &Recorder, how: Release) -> Result<(), Error> {
    if how == Release::Panicked {
        let _ = recorder.early_end.failure.set(Ending::Panic);
    }
    let mut lifecycle = lock(&LIFECYCLE);
    lifecycle.holders -= 1;
    if lifecycle.holders > 0 {
        return Ok(());
    }
    let opened = lifecycle.opened.take();
    let may_be_mistake =
        how == Release::Dropped && opened.is_some() && state::get() == State::Recording;
    if may_be_mistake && recorder.definitions.is_empty() && !late::has_forked() {
        recorder.warnings.add(Cause::DroppedAtOnce, 1);
    }
    state::end(recorder.clock, if may_be_mistake { State::Dropped } else { State::Off });
    let Some((_, saver)) = opened else { return Ok(()) };
    recorder.flush.close();
    saver.join().unwrap_or_else(|_| Err(Error::Thread(io::Error::other("it panicked"))))
}
