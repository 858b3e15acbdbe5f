//! Saving when a signal or `exit` ends the program, which then ends as it would have.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr;
use std::sync::OnceLock;
use std::time::Duration;

use crate::recorder::RECORDER;

/// A stuck file system, or a lock held by the interrupted thread, delays the end by this at most.
const SIGNAL_PATIENCE: Duration = Duration::from_secs(3);
const EXIT_PATIENCE: Duration = Duration::from_secs(60);

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGQUIT, "SIGQUIT"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGABRT, "SIGABRT"),
];

/// What each of `SIGNALS` did before.
static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub(crate) fn signal_name(signal: c_int) -> Option<&'static str> {
    SIGNALS.iter().find(|&&(known, _)| known == signal).map(|&(_, name)| name)
}

pub(crate) fn install() {
    let previous = PREVIOUS.get_or_init(|| SIGNALS.map(|(signal, _)| action(signal, None)));
    for ((signal, _), &previous) in SIGNALS.into_iter().zip(previous) {
        if previous.sa_sigaction != libc::SIG_IGN {
            // The program's mask and flags stay, so that its system calls are interrupted as before.
            let mut ours = previous;
            ours.sa_sigaction = on_signal as Handler as usize;
            ours.sa_flags |= libc::SA_SIGINFO;
            action(signal, Some(&ours));
        }
    }
    // SAFETY: `on_exit` lives as long as the process and does not unwind.
    unsafe { libc::atexit(on_exit) };
}

/// Threads started within `spawn` never run a signal handler, nor take a signal that the program
/// waits for. That covers the `SIGXFSZ` of a file size limit, so such a write merely fails.
pub(crate) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigset_t`, and the calls get pointers to live ones.
    let before = unsafe {
        let (mut all, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    };
    let spawned = spawn();
    // SAFETY: `before` is the mask that the call above wrote.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    spawned
}

/// Returns the signal's action, and replaces it with `new` if there is one.
fn action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and `new` is null or has a handler of this module
    // or the default one.
    unsafe {
        let mut old = zeroed();
        libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

extern "C" fn on_exit() {
    if let Some(recorder) = RECORDER.get() {
        recorder.bell.explain("the program called exit");
        recorder.bell.save(EXIT_PATIENCE);
    }
}

/// Only atomics, `getpid`, `send`, `clock_gettime`, sleeping, `sigaction` and `raise` happen here.
extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some(recorder) = RECORDER.get() {
        let errno = errno::errno();
        recorder.bell.note_signal(signal);
        recorder.bell.save(SIGNAL_PATIENCE);
        errno::set_errno(errno);
    }
    let place = SIGNALS.iter().position(|&(known, _)| known == signal);
    let Some(previous) = place.and_then(|place| PREVIOUS.get()?.get(place)) else { return };
    match previous.sa_sigaction {
        // A handler installed after ours has called us as a courtesy, and the signal is now its own.
        libc::SIG_DFL if action(signal, None).sa_sigaction != on_signal as Handler as usize => {}
        libc::SIG_DFL => {
            action(signal, Some(previous));
            // SAFETY: it has no preconditions. The signal is delivered when this handler returns.
            unsafe { libc::raise(signal) };
        }
        handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
            // SAFETY: the program installed it with the flag that promises this signature.
            unsafe { transmute::<usize, Handler>(handler)(signal, info, context) }
        }
        // SAFETY: without that flag it has this one, and `install` passed `SIG_IGN` by.
        handler => unsafe { transmute::<usize, extern "C" fn(c_int)>(handler)(signal) },
    }
}
