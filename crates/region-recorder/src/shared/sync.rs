//! Locking and waiting.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// What was recorded is worth saving after a panic too, so poison is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls `is_done` for `patience` at most. A signal handler may call it.
pub(crate) fn wait_until(patience: Duration, is_done: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_done() && began.elapsed() < patience {
        thread::sleep(Duration::from_micros(200));
    }
}
