//! Lets a kernel call back now and then, so that MPI can move a halo while it computes.

use std::cell::Cell;

/// The entries between two calls: some 30 µs, beside which a call to MPI costs little.
const INTERVAL: usize = 1 << 16;

/// One thread's count of its work. It runs on from one segment to the next.
pub(super) struct Progress<'a> {
    done: Cell<usize>,
    poll: &'a dyn Fn(),
}

impl<'a> Progress<'a> {
    pub(super) fn new(poll: &'a dyn Fn()) -> Self {
        Self { done: Cell::new(0), poll }
    }

    #[inline(always)]
    pub(super) fn advance(&self, entries: usize) {
        self.done.set(self.done.get() + entries);
        if self.done.get() >= INTERVAL {
            self.call_back();
        }
    }

    #[cold]
    #[inline(never)]
    fn call_back(&self) {
        self.done.set(0);
        (self.poll)();
    }
}
