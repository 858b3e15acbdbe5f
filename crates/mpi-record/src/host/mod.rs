//! What every source of events needs: getting into the program, finding and naming its code, and
//! holding the recording.

mod command;
mod entry;
#[cfg(not(test))]
mod exceptions;
mod exit;
pub(crate) mod interposed;
pub(crate) mod lines;
pub(crate) mod loader;
mod margins;
pub(crate) mod message;
pub(crate) mod names;
pub(crate) mod next;
pub(crate) mod recording;
pub(crate) mod regions;
#[cfg(not(test))]
mod signals;
pub(crate) mod stacks;
pub(crate) mod symbols;
pub(crate) mod unrecorded;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What was recorded is worth saving after a panic too, so poison is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A signal handler may call it.
pub(crate) fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only the time.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
