//! Telling a span that instruments a future from one that a loop enters again and again.
//!
//! Both have gaps between their visits, but only a future's gaps are time that it awaited. What
//! marks a future is that `tracing` enters its span once more to drop it, at once after the last
//! poll.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Instant;

/// A pending poll, the ready one, and the drop.
const FEWEST_VISITS: u32 = 3;
/// Past these a span is left alone, since watching reads the clock twice more.
const MOST_VISITS: u32 = 256;
const SHORTEST_AWAIT_NS: u64 = 20_000;
/// How many times longer than the drop the mean gap must be.
const CONTRAST: u64 = 10;

/// The visits of one span so far.
#[derive(Debug)]
pub(crate) struct Polling {
    left_ns: AtomicU64,
    gaps_ns: AtomicU64,
    /// From the end of the last visit but one to the end of the last.
    last_turn_ns: AtomicU32,
    visits: AtomicU32,
}

fn now_ns() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64
}

impl Polling {
    pub(crate) const fn new() -> Self {
        let (left_ns, gaps_ns) = (AtomicU64::new(0), AtomicU64::new(0));
        Self { left_ns, gaps_ns, last_turn_ns: AtomicU32::new(0), visits: AtomicU32::new(0) }
    }

    pub(crate) fn reset(&self) {
        self.gaps_ns.store(0, Relaxed);
        self.visits.store(0, Relaxed);
    }

    pub(crate) fn enter(&self) {
        if (1..MOST_VISITS).contains(&self.visits.load(Relaxed)) {
            self.gaps_ns.fetch_add(now_ns().saturating_sub(self.left_ns.load(Relaxed)), Relaxed);
        }
    }

    pub(crate) fn leave(&self) {
        if self.visits.load(Relaxed) < MOST_VISITS {
            let now = now_ns();
            let turn = now.saturating_sub(self.left_ns.swap(now, Relaxed));
            self.last_turn_ns.store(turn.try_into().unwrap_or(u32::MAX), Relaxed);
            self.visits.fetch_add(1, Relaxed);
        }
    }

    /// Whether the span, which is now closed, belonged to a future that had to wait.
    pub(crate) fn was_awaited(&self) -> bool {
        let visits = self.visits.load(Relaxed);
        let least_ns = SHORTEST_AWAIT_NS.max(CONTRAST * u64::from(self.last_turn_ns.load(Relaxed)));
        (FEWEST_VISITS..MOST_VISITS).contains(&visits)
            && self.gaps_ns.load(Relaxed) / u64::from(visits - 2) >= least_ns
    }
}
