//! The thread that does all writing.

use std::io;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use profile_format::Ending;
use profile_format::SavePace;

use crate::saving::output::Output;
use crate::shared::error::Error;
use crate::shared::recorder::Recorder;
use crate::signal_safe::signals;
use crate::signal_safe::state::{self, State};

/// Two of these, and the time that a save takes, stay below the ten seconds that SIGKILL may cost.
const SHORTEST_PERIOD: Duration = Duration::from_secs(4);

pub(crate) type Saver = JoinHandle<Result<(), Error>>;

/// Starts the saver, which ends with the outcome of its last save.
pub(crate) fn spawn(
    recorder: &'static Recorder,
    open: impl FnOnce() -> Output + Send + 'static,
) -> io::Result<Saver> {
    let thread = thread::Builder::new().name("regions-saver".into());
    signals::with_all_blocked(|| {
        thread.spawn(move || {
            let outcome = serve(recorder, open());
            recorder.flush.serve(u64::MAX);
            outcome
        })
    })
}

fn serve(recorder: &Recorder, mut output: Output) -> Result<(), Error> {
    let Recorder { flush, early_end, .. } = recorder;
    let mut pace = SavePace::new(SHORTEST_PERIOD, output.ranks());
    let (mut saved, mut so_far) = (Instant::now(), Ending::Started);
    while !flush.is_closed() {
        // A program pauses to time something, so a save waits for the pause to end if it can.
        let periods = if state::get() == State::Paused { 2 } else { 1 };
        let request = flush.pending();
        if request.is_some() || saved.elapsed() >= periods * pace.period() {
            let began = Instant::now();
            output.save(early_end.ending().unwrap_or(so_far), pace.period());
            if let Some(request) = request {
                flush.serve(request);
            }
            (saved, so_far) = (Instant::now(), Ending::Running);
            pace.save_took(saved - began);
        }
        let is_overdue = saved.elapsed() >= pace.period();
        flush.set_overdue(is_overdue);
        let periods = if is_overdue { 2 } else { 1 };
        if flush.wait((periods * pace.period()).saturating_sub(saved.elapsed())) {
            output.drain();
        }
    }
    output.finish(early_end.failure.get().cloned().unwrap_or(Ending::Finished))
}
