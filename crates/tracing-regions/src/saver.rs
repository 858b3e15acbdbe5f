//! The thread that does all writing, and the bell that calls it.

use std::io;
use std::os::unix::net::UnixDatagram;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use profile_format::timeline::ClockOffset;

use crate::output::Output;
use crate::recorder::Recorder;
use crate::{Error, hooks, lock};

/// Two of these, and the time that a save takes, stay below the ten seconds that SIGKILL may cost.
const PERIOD: Duration = Duration::from_secs(4);

/// How the program's threads, and its signal handlers, talk to the saver.
#[derive(Debug)]
pub(crate) struct Bell {
    socket: UnixDatagram,
    /// A forked child has the bell but no saver.
    process: u32,
    asked: AtomicU64,
    /// All ones once the saver has ended.
    served: AtomicU64,
    /// Whether a save is waiting for a pause to end.
    overdue: AtomicBool,
    last_call: AtomicBool,
    in_good_order: AtomicBool,
    signal: AtomicI32,
    reason: Mutex<Option<String>>,
    offsets: Mutex<Vec<ClockOffset>>,
}

impl Bell {
    /// The bell, and the end that the saver listens at.
    pub(crate) fn new() -> io::Result<(Self, UnixDatagram)> {
        let (socket, ear) = UnixDatagram::pair()?;
        socket.set_nonblocking(true)?;
        let bell = Self {
            socket,
            process: std::process::id(),
            asked: 0.into(),
            served: 0.into(),
            overdue: false.into(),
            last_call: false.into(),
            in_good_order: true.into(),
            signal: 0.into(),
            reason: Mutex::default(),
            offsets: Mutex::default(),
        };
        Ok((bell, ear))
    }

    pub(crate) fn has_saver(&self) -> bool {
        self.process == std::process::id()
    }

    /// Has the timeline's buffers emptied. It never blocks.
    pub(crate) fn ring(&self) {
        // A full queue wakes the saver just as well.
        let _ = self.socket.send(&[0]);
    }

    /// Has everything saved, and waits for that. A signal handler may call it.
    pub(crate) fn save(&self, patience: Duration) {
        let (ticket, began) = (self.asked.fetch_add(1, SeqCst) + 1, Instant::now());
        self.ring();
        while self.has_saver() && self.served.load(SeqCst) < ticket && began.elapsed() < patience {
            thread::sleep(Duration::from_micros(200));
        }
    }

    pub(crate) fn end_pause(&self) {
        if self.overdue.load(Relaxed) {
            self.ring();
        }
    }

    /// The next save is the last.
    pub(crate) fn close(&self) {
        self.last_call.store(true, SeqCst);
        self.ring();
    }

    /// Marks the recording incomplete for good.
    pub(crate) fn spoil(&self, reason: &str) {
        self.explain(reason);
        self.in_good_order.store(false, SeqCst);
    }

    /// Says why the recording is incomplete, should it stay so. The first reason stands.
    pub(crate) fn explain(&self, reason: &str) {
        if self.has_saver() {
            lock(&self.reason).get_or_insert_with(|| reason.to_owned());
        }
    }

    pub(crate) fn note_signal(&self, signal: i32) {
        if self.has_saver() {
            self.signal.store(signal, SeqCst);
        }
    }

    pub(crate) fn note_offset(&self, offset: ClockOffset) {
        lock(&self.offsets).push(offset);
        self.ring();
    }

    pub(crate) fn take_offsets(&self) -> Vec<ClockOffset> {
        std::mem::take(&mut lock(&self.offsets))
    }

    fn stopped(&self) -> Option<String> {
        let signal = hooks::signal_name(self.signal.load(SeqCst)).map(str::to_owned);
        let reason = lock(&self.reason).clone();
        // A handler that calls `exit`, or an abort after `abandon`: the first is the cause.
        if self.in_good_order.load(SeqCst) { signal.or(reason) } else { reason }
    }
}

pub(crate) type Saver = JoinHandle<Result<(), Error>>;

/// Starts the saver, which ends with the outcome of its last save.
pub(crate) fn spawn(
    recorder: &'static Recorder,
    ear: UnixDatagram,
    open: impl FnOnce() -> Output + Send + 'static,
) -> io::Result<Saver> {
    let thread = thread::Builder::new().name("regions-saver".into());
    hooks::with_signals_blocked(|| {
        thread.spawn(move || {
            let outcome = serve(recorder, &ear, open());
            recorder.bell.served.store(u64::MAX, SeqCst);
            outcome
        })
    })
}

fn serve(recorder: &Recorder, ear: &UnixDatagram, mut output: Output) -> Result<(), Error> {
    let bell = &recorder.bell;
    let mut saved = Instant::now();
    loop {
        if bell.last_call.load(SeqCst) {
            let complete = bell.in_good_order.load(SeqCst);
            return output.finish(complete, bell.stopped().filter(|_| !complete));
        }
        // A program pauses to time something, so a save waits for the pause to end if it can.
        let period = if recorder.paused.load(Relaxed) { 2 * PERIOD } else { PERIOD };
        let asked = bell.asked.load(SeqCst);
        if asked > bell.served.load(SeqCst) || saved.elapsed() >= period {
            saved = Instant::now();
            output.save(bell.stopped());
            bell.served.store(asked, SeqCst);
        }
        let overdue = saved.elapsed() >= PERIOD;
        bell.overdue.store(overdue, Relaxed);
        let wait = if overdue { 2 * PERIOD } else { PERIOD }.saturating_sub(saved.elapsed());
        let wait = Some(wait.max(Duration::from_millis(1)));
        if ear.set_read_timeout(wait).and_then(|()| ear.recv(&mut [0])).is_ok() {
            output.drain();
        }
    }
}
