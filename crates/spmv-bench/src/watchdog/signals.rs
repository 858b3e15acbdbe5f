//! The signals with which users and schedulers end a job.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::{io, mem, ptr};

/// Schedulers send the last three some time before a job's limit.
const SIGNALS: [c_int; 6] =
    [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2, libc::SIGXCPU];

static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, a signal that would end the process waits for the watchdog to save the results.
/// Call it before a recording starts, which would pass for a handler of MPI's.
pub(crate) fn catch_signals() -> io::Result<()> {
    for signal in SIGNALS.into_iter().filter(|&signal| has_default_action(signal)) {
        signal_hook::flag::register_usize(signal, CAUGHT.clone(), signal as usize)?;
    }
    Ok(())
}

/// The signal that has come, if any.
pub(super) fn caught() -> Option<c_int> {
    Some(CAUGHT.load(Relaxed) as c_int).filter(|&signal| signal != 0)
}

fn has_default_action(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_DFL
    }
}
