//! What is known so far of how the run ends.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use profile_format::Ending;

/// The signals that save the recording.
pub(crate) const SIGNALS: [(c_int, &str); 12] = [
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGQUIT, "SIGQUIT"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGUSR1, "SIGUSR1"),
    (libc::SIGUSR2, "SIGUSR2"),
];

#[derive(Debug, Default)]
pub(crate) struct EarlyEnd {
    /// A panic or `abandon`, after which the recording is incomplete for good. The first stands.
    pub(crate) failure: OnceLock<Ending>,
    pub(crate) exit: OnceLock<Ending>,
    /// The latest signal, or zero.
    signal: AtomicI32,
    /// The code that was given to `MPI_Abort`.
    pub(crate) abort_code: OnceLock<c_int>,
}

impl EarlyEnd {
    /// Returns the signal that was noted before.
    pub(crate) fn note_signal(&self, signal: c_int) -> c_int {
        self.signal.swap(signal, SeqCst)
    }

    /// The ending, should the process go no further. An abort after `abandon`, or an `exit` from
    /// a signal's handler, is not the cause.
    pub(crate) fn ending(&self) -> Option<Ending> {
        if let Some(failure) = self.failure.get() {
            return Some(failure.clone());
        }
        let noted = self.signal.load(SeqCst);
        let signal = SIGNALS.iter().find(|(signal, _)| *signal == noted);
        match (self.abort_code.get(), signal) {
            (Some(code), _) => {
                Some(Ending::Abandoned { reason: format!("MPI_Abort with the code {code}") })
            }
            (_, Some((_, name))) => Some(Ending::Signal { name: (*name).to_owned() }),
            _ => self.exit.get().cloned(),
        }
    }
}
