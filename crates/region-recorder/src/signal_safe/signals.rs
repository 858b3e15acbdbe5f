//! Saving when a signal or `exit` ends the program, which then ends as it would have.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use profile_format::Ending;

use crate::saving::late;
use crate::shared::recorder::{RECORDER, Recorder};
use crate::signal_safe::ending::SIGNALS;

/// A stuck file system, or a lock held by the interrupted thread, delays the end by this at most.
const SIGNAL_PATIENCE: Duration = Duration::from_secs(3);
const EXIT_PATIENCE: Duration = Duration::from_secs(60);
/// A program may live through these and get them often, as a garbage collector does SIGSEGV.
const ROUTINE: [c_int; 6] =
    [libc::SIGUSR1, libc::SIGUSR2, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
/// They then save this seldom.
const ROUTINE_PERIOD_NS: u64 = 4_000_000_000;

/// What each of `SIGNALS` did before.
static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub(crate) fn install() {
    PREVIOUS.get_or_init(|| SIGNALS.map(|(signal, _)| action(signal, None)));
    SIGNALS.into_iter().for_each(|(signal, _)| cover_signal(signal));
    install_exit_handler();
}

fn previous(signal: c_int) -> Option<&'static libc::sigaction> {
    PREVIOUS.get()?.get(SIGNALS.iter().position(|&(known, _)| known == signal)?)
}

/// Puts our handler in front of the one that the signal had when the recording opened, also where
/// the program has put that one back. A signal handler may call it.
pub fn cover_signal(signal: c_int) {
    let Some(previous) = previous(signal) else { return };
    let mut ours = action(signal, None);
    if ours.sa_sigaction == previous.sa_sigaction && ours.sa_sigaction != libc::SIG_IGN {
        // The program's mask and flags stay, so that its system calls are interrupted as before.
        ours.sa_sigaction = on_signal as Handler as usize;
        ours.sa_flags |= libc::SA_SIGINFO;
        action(signal, Some(&ours));
    }
}

/// What a signal's action would be without our handler. A signal handler may call it.
pub fn uncovered(signal: c_int, mut present: libc::sigaction) -> libc::sigaction {
    if let Some(previous) = previous(signal)
        && present.sa_sigaction == on_signal as Handler as usize
    {
        present.sa_sigaction = previous.sa_sigaction;
        present.sa_flags &= !libc::SA_SIGINFO | previous.sa_flags;
    }
    present
}

/// Only glibc tells a handler the exit status.
#[cfg(target_env = "gnu")]
fn install_exit_handler() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        save_at_exit(Some(status), EXIT_PATIENCE);
    }
    // SAFETY: the handler lives as long as the process and does not unwind.
    unsafe { on_exit(handler, ptr::null_mut()) };
}

#[cfg(not(target_env = "gnu"))]
fn install_exit_handler() {
    extern "C" fn handler() {
        save_at_exit(None, EXIT_PATIENCE);
    }
    // SAFETY: the handler lives as long as the process and does not unwind.
    unsafe { libc::atexit(handler) };
}

/// Threads started within `spawn` never run a signal handler, nor take a signal that the program
/// waits for. That covers the `SIGXFSZ` of a file size limit, so such a write merely fails.
pub fn with_all_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigset_t`, and the calls get pointers to live ones.
    let before = unsafe {
        let (mut all, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    };
    let spawned = without_traps(spawn);
    // SAFETY: `before` is the mask that the call above wrote.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    spawned
}

/// A thread inherits its maker's floating-point traps, as `-ffpe-trap` sets them, and a division by
/// zero in one of ours would then end the program. Hardly any AArch64 processor has such traps.
fn without_traps<T>(spawn: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instructions only swap the control word for the default one, and back.
    unsafe {
        const ALL_MASKED: u32 = 0x1f80;
        let mut before = 0_u32;
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut before, in(reg) &ALL_MASKED);
        let spawned = spawn();
        std::arch::asm!("ldmxcsr [{}]", in(reg) &before);
        spawned
    }
    #[cfg(not(target_arch = "x86_64"))]
    spawn()
}

/// Returns the signal's action, and replaces it with `new` if there is one.
fn action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    unsafe extern "C" {
        // By its other name, since `mpi-record` stands in for the first.
        #[cfg_attr(target_env = "gnu", link_name = "__sigaction")]
        fn sigaction(
            signal: c_int,
            new: *const libc::sigaction,
            old: *mut libc::sigaction,
        ) -> c_int;
    }
    // SAFETY: all zeros is a valid `sigaction`, and `new` is null or has a handler of this module
    // or the default one.
    unsafe {
        let mut old = zeroed();
        sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

/// Saves an open recording before `_exit`, which runs no handlers. A signal handler may call it.
pub fn save_before_exit(status: i32) {
    if late::is_prepared() {
        save_at_exit(Some(status), SIGNAL_PATIENCE);
    }
}

/// Likewise before `MPI_Abort`, which PETSc calls from its signal handler.
pub fn save_before_abort(code: i32) {
    if let Some(recorder) = RECORDER.get().filter(|_| late::is_prepared()) {
        let _ = recorder.early_end.abort_code.set(code);
        recorder.flush.save(SIGNAL_PATIENCE);
    }
}

fn save_at_exit(status: Option<i32>, patience: Duration) {
    if let Some(recorder) = RECORDER.get().filter(|recorder| recorder.flush.has_saver()) {
        let _ = recorder.early_end.exit.set(Ending::Exit { status });
        recorder.flush.save(patience);
        // Another thread may be adding a late warning.
        late::exclusively(drop);
    }
}

/// Only atomics, `getpid`, `send`, `clock_gettime`, sleeping, `sigaction` and `raise` happen here.
extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    static ROUTINE_SAVED_NS: AtomicU64 = AtomicU64::new(0);
    let Some(previous) = previous(signal) else { return };
    let Some(Recorder { early_end, flush, clock, .. }) = RECORDER.get() else { return };
    // A handler installed after ours may call us as a courtesy, and the signal is then its own.
    let is_fatal = previous.sa_sigaction == libc::SIG_DFL
        && action(signal, None).sa_sigaction == on_signal as Handler as usize;
    let is_routine = !is_fatal && ROUTINE.contains(&signal);

    let (errno, noted_before) = (errno::errno(), early_end.note_signal(signal));
    let is_due = |last| Some(clock.ns()).filter(|now| now.abs_diff(last) >= ROUTINE_PERIOD_NS);
    if !is_routine || ROUTINE_SAVED_NS.fetch_update(Relaxed, Relaxed, is_due).is_ok() {
        flush.save(SIGNAL_PATIENCE);
    }
    errno::set_errno(errno);

    match previous.sa_sigaction {
        libc::SIG_DFL if !is_fatal => {}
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
    if is_routine {
        early_end.note_signal(noted_before);
    }
}
