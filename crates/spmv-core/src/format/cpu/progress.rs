//! Lets a kernel call back now and then, so that MPI can move a halo while it computes.

use std::cell::Cell;

/// The entries before the first call: some 30 µs, so that a handshake is answered soon.
const FIRST_INTERVAL: usize = 1 << 16;
/// Intervals grow to this, since over TCP each call is a system call, and sends an acknowledgement.
const LAST_INTERVAL: usize = 1 << 20;

/// One thread's count of its work in one product. It runs on from one segment to the next.
pub(super) struct Progress<'a> {
    done: Cell<usize>,
    interval: Cell<usize>,
    poll: &'a dyn Fn(),
}

impl<'a> Progress<'a> {
    pub(super) fn new(poll: &'a dyn Fn()) -> Self {
        Self { done: Cell::new(0), interval: Cell::new(FIRST_INTERVAL), poll }
    }

    #[inline(always)]
    pub(super) fn advance(&self, entries: usize) {
        self.done.set(self.done.get() + entries);
        if self.done.get() >= self.interval.get() {
            self.call_back();
        }
    }

    #[cold]
    #[inline(never)]
    fn call_back(&self) {
        self.done.set(0);
        self.interval.update(|interval| LAST_INTERVAL.min(interval + interval / 2));
        (self.poll)();
    }
}
