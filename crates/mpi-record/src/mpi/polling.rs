//! A loop that only polls is waiting, and so the time between its tests is MPI's too.
//!
//! A program may also compute between tests. So a gap counts only if it is hardly longer than a
//! test, or if the thread slept through it.

use std::cell::Cell;

/// A gap of up to this many of the shortest tests holds only the loop, and our own wrapper.
const TESTS_IN_A_GAP: u64 = 4;
/// 10 to 30 µs. No sleep is shorter, since Linux adds 50 µs to each.
const LEAST_SLEEP_TICKS: u64 = 30_000;

/// One thread's tests and probes.
pub(super) struct Polling {
    shortest_test: Cell<u64>,
    entered: Cell<u64>,
    left: Cell<u64>,
    /// The CPU's clock takes a system call, so it is read only in a loop whose gaps are long.
    has_long_gaps: Cell<bool>,
    /// The wall clock and the thread's CPU time when the gap began.
    clocks_ns: Cell<Option<(u64, u64)>>,
}

impl Polling {
    pub(super) const fn new() -> Self {
        Self {
            shortest_test: Cell::new(u64::MAX),
            entered: Cell::new(0),
            left: Cell::new(0),
            has_long_gaps: Cell::new(false),
            clocks_ns: Cell::new(None),
        }
    }

    /// A test begins. Returns how much of the time before it was waiting.
    #[inline(never)]
    pub(super) fn enter(&self, entered: u64, follows_failure: bool) -> u64 {
        self.entered.set(entered);
        let (gap, clocks_ns) = (entered.saturating_sub(self.left.get()), self.clocks_ns.take());
        // In a pause the clock gives zero.
        if !follows_failure || self.left.get() == 0 {
            return 0;
        }
        self.has_long_gaps.set(gap >= LEAST_SLEEP_TICKS);
        let is_short = gap / TESTS_IN_A_GAP <= self.shortest_test.get();
        let has_slept = |(wall_ns, cpu_ns)| {
            let (now_wall_ns, now_cpu_ns) = read_clocks();
            2 * (now_cpu_ns - cpu_ns) < now_wall_ns - wall_ns
        };
        if is_short || clocks_ns.is_some_and(has_slept) { gap } else { 0 }
    }

    /// It has found nothing.
    #[inline(never)]
    pub(super) fn leave_in_vain(&self, left: u64) {
        self.left.set(left);
        if left > self.entered.get() {
            self.shortest_test.set(self.shortest_test.get().min(left - self.entered.get()));
        }
        if self.has_long_gaps.get() {
            self.clocks_ns.set(Some(read_clocks()));
        }
    }
}

fn read_clocks() -> (u64, u64) {
    use crate::host::clock_ns;
    (clock_ns(libc::CLOCK_MONOTONIC), clock_ns(libc::CLOCK_THREAD_CPUTIME_ID))
}
