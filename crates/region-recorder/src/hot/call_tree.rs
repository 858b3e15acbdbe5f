//! A location's call tree. One thread writes it, and the saver reads it at any moment.

use std::sync::atomic::AtomicBool;

use crate::signal_safe::counter::Counter;
use crate::signal_safe::key::{Key, SITE_MASK};

/// The longest total of communicating visits, on any threads, of which no two overlap. A visit
/// extends the chain that had ended when it began. Two threads that update it at once overlap, so
/// the update that is lost matters little, and no locked instruction is spent on it.
static COMMUNICATION_CHAIN: OwnCacheLine = OwnCacheLine(Counter::new(0));

#[repr(align(64))]
struct OwnCacheLine(Counter);

#[inline(always)]
pub(crate) fn communication_chain() -> u64 {
    COMMUNICATION_CHAIN.0.get()
}

/// What the visits of a call site are recorded as.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Target {
    /// Nothing for an excluded site, which is followed only for its phase.
    pub(crate) region: Option<u32>,
    pub(crate) communicates: bool,
}

/// A call path. It is open at most once at a time, so the open nodes are the thread's stack.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// Its parent's number and its [`Key::path`]: see [`Node::edge_to`].
    pub(crate) edge: u64,
    /// From 1; the root above a thread's outermost regions is 0.
    pub(crate) number: u32,
    pub(crate) parent: Option<&'static Node>,
    pub(crate) target: Target,
    pub(crate) phase: Option<u16>,
    /// For work on a stream, the host's region that launched it.
    pub(crate) launched_by: Option<u32>,
    /// The key that opened it.
    pub(crate) key: Counter,
    /// Whether the timeline has the start of the open visit.
    pub(crate) on_timeline: AtomicBool,
    /// Zero while it is closed.
    entered: Counter,
    chain_at_entry: Counter,
    pub(crate) visits: Counter,
    pub(crate) bytes: Counter,
    pub(crate) times: Times,
}

#[derive(Debug)]
pub(crate) struct Times {
    total: Counter,
    min: Counter,
    max: Counter,
}

/// A node's times in ticks, with an open visit as far as it has come.
pub(crate) struct TimesSoFar {
    pub(crate) total: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
    /// The open visit alone.
    pub(crate) open: Option<u64>,
    /// The chain of communication that ends in the open visit.
    pub(crate) chain: u64,
}

impl Default for Times {
    fn default() -> Self {
        Self { total: Counter::new(0), min: Counter::new(u64::MAX), max: Counter::new(0) }
    }
}

impl Times {
    #[inline(always)]
    pub(crate) fn add(&self, ticks: u64) {
        self.total.add(ticks);
        if ticks < self.min.get() {
            self.min.set(ticks);
        }
        if ticks > self.max.get() {
            self.max.set(ticks);
        }
    }
}

impl Node {
    pub(crate) fn on_stream(region: u32, phase: Option<u16>, launched_by: Option<u32>) -> Self {
        let target = Target { region: Some(region), communicates: false };
        Self { target, phase, launched_by, ..Self::default() }
    }

    pub(crate) fn under(parent: &'static Self, key: Key, target: Target) -> Self {
        let phase = key.phase().map(|phase| phase.0).or(parent.phase);
        let edge = parent.edge_to(key.path());
        Self { edge, parent: Some(parent), target, phase, ..Self::default() }
    }

    pub(crate) fn numbered(self, number: u32) -> Self {
        Self { number, ..self }
    }

    /// The number of its call site. A stream's node has none.
    pub(crate) fn site(&self) -> Option<u32> {
        (self.edge as u32 & SITE_MASK).checked_sub(1)
    }

    #[inline(always)]
    pub(crate) fn edge_to(&self, path: u32) -> u64 {
        u64::from(self.number) << 32 | u64::from(path)
    }

    #[inline(always)]
    pub(crate) fn open(&self, key: Key, now: u64) {
        self.key.set(key.0.get());
        self.chain_at_entry.set(communication_chain());
        self.entered.set(now);
    }

    /// Lets the open visit begin this much earlier.
    pub(crate) fn backdate(&self, ticks: u64) {
        if self.entered.get() > ticks {
            self.entered.set(self.entered.get() - ticks);
        }
    }

    #[inline(always)]
    pub(crate) fn close(&self, now: u64) {
        let ticks = now.saturating_sub(self.entered.get());
        self.entered.set(0);
        self.times.add(ticks);
        if self.target.communicates {
            let chain = self.chain_at_entry.get().wrapping_add(ticks);
            COMMUNICATION_CHAIN.0.set(chain.max(communication_chain()));
        }
    }

    pub(crate) fn times_at(&self, now: u64) -> TimesSoFar {
        // A leave clears `entered` before it adds to the total. Read in this order, a visit that
        // ends just now is missed by one snapshot, but never counted twice.
        let (total, entered) = (self.times.total.get(), self.entered.get());
        let open = if entered == 0 { 0 } else { now.saturating_sub(entered) };
        let max = self.times.max.get().max(open);
        let is_chained = self.target.communicates && entered != 0;
        TimesSoFar {
            total: total.saturating_add(open),
            min: self.times.min.get().min(max),
            max,
            open: (entered != 0).then_some(open),
            chain: if is_chained { self.chain_at_entry.get().saturating_add(open) } else { 0 },
        }
    }
}
