//! A location's call tree. One thread writes it, and the saver reads it at any moment.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use profile_format::profile::{CallPath, Location};

use crate::budget::Budget;
use crate::lock;
use crate::ring::Ring;
use crate::spans::Key;

/// What a call path takes in all: its node, its entries in maps, and its copies during a save.
const PATH_BYTES: usize = 640;

/// A number with one writer, who needs no locked instruction to add to it.
#[derive(Debug, Default)]
pub(crate) struct Tally(AtomicU64);

impl Tally {
    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline(always)]
    pub(crate) fn add(&self, amount: u64) {
        self.set(self.0.load(Relaxed).wrapping_add(amount));
    }
}

/// A call path. It is open at most once at a time, so the open nodes are the thread's stack.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// Its parent's number and its [`Key::path`]: see [`Node::edge_to`].
    pub(crate) edge: u64,
    /// From 1; the root above a thread's outermost regions is 0.
    pub(crate) number: u32,
    pub(crate) parent: Option<&'static Node>,
    /// Nothing for an excluded span that is followed only for its phase.
    pub(crate) region: Option<u16>,
    pub(crate) phase: Option<u16>,
    /// The key of the span that opened it.
    pub(crate) span: Tally,
    /// Whether the timeline has the start of the open visit.
    pub(crate) on_timeline: AtomicBool,
    /// Zero while it is closed.
    entered: Tally,
    pub(crate) visits: Tally,
    pub(crate) bytes: Tally,
    pub(crate) times: Times,
}

#[derive(Debug)]
pub(crate) struct Times {
    total: Tally,
    min: Tally,
    max: Tally,
}

impl Default for Times {
    fn default() -> Self {
        Self { total: Tally::default(), min: Tally(u64::MAX.into()), max: Tally::default() }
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
    pub(crate) fn on_stream(region: u16, phase: Option<u16>) -> Self {
        Self { region: Some(region), phase, ..Self::default() }
    }

    pub(crate) fn under(parent: &'static Self, key: Key, region: Option<u16>) -> Self {
        let (edge, phase) = (parent.edge_to(key.path()), key.phase().or(parent.phase));
        Self { edge, parent: Some(parent), region, phase, ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn edge_to(&self, path: u32) -> u64 {
        u64::from(self.number) << 32 | u64::from(path)
    }

    #[inline(always)]
    pub(crate) fn open(&self, span: Key, now: u64) {
        self.span.set(span.0.get());
        self.entered.set(now);
    }

    #[inline(always)]
    pub(crate) fn close(&self, now: u64) {
        let ticks = now.saturating_sub(self.entered.get());
        self.entered.set(0);
        self.times.add(ticks);
    }

    /// Adds this node's figures to `path`, with an open visit as far as it has come.
    fn add_to(&self, path: &mut CallPath, now: u64, tick_s: f64) {
        // A leave clears `entered` before it adds to the total. Read in this order, a visit that
        // ends just now is missed by one snapshot, but never counted twice.
        let (total, entered) = (self.times.total.get(), self.entered.get());
        let open = (entered != 0).then(|| now.saturating_sub(entered));
        let [min, max] = [self.times.min.get(), self.times.max.get().max(open.unwrap_or(0))];
        let min = if min == u64::MAX { max } else { min.min(max) };
        path.visits += self.visits.get();
        path.bytes = path.bytes.saturating_add(self.bytes.get());
        path.inclusive_s += total.saturating_add(open.unwrap_or(0)) as f64 * tick_s;
        path.min_s = path.min_s.min(min as f64 * tick_s);
        path.max_s = path.max_s.max(max as f64 * tick_s);
    }
}

/// A thread, whose times are ticks, or a stream, whose times are nanoseconds.
#[derive(Debug, Default)]
pub(crate) struct Track {
    pub(crate) name: String,
    pub(crate) device: Option<u32>,
    pub(crate) ring: Option<Ring>,
    pub(crate) lost_visits: Tally,
    pub(crate) nodes: Mutex<Vec<&'static Node>>,
}

impl Track {
    /// Numbers `node` and keeps it for the rest of the process, if there is room.
    pub(crate) fn grow(&self, node: Node, budget: &Budget) -> Option<&'static Node> {
        budget.take(PATH_BYTES).then(|| {
            let mut nodes = lock(&self.nodes);
            let node = &*Box::leak(Box::new(Node { number: nodes.len() as u32 + 1, ..node }));
            nodes.push(node);
            node
        })
    }

    /// The tree as it stands, without excluded nodes, and with the call sites of a region merged.
    pub(crate) fn snapshot(&self, now: u64, tick_s: f64) -> Location {
        let tick_s = if self.device.is_some() { 1e-9 } else { tick_s };
        let nodes = lock(&self.nodes).clone();
        let (mut paths, mut places) = (Vec::new(), HashMap::new());
        let mut place_of_node = vec![None];
        for node in nodes {
            let parent = node.parent.and_then(|parent| place_of_node[parent.number as usize]);
            let place = node.region.map(|region| {
                let (region, phase) = (region.into(), node.phase.map(u32::from));
                let place = *places.entry((parent, region, phase)).or_insert_with(|| {
                    paths.push(CallPath {
                        parent,
                        region,
                        phase,
                        min_s: f64::MAX,
                        ..CallPath::default()
                    });
                    paths.len() - 1
                });
                node.add_to(&mut paths[place], now, tick_s);
                place as u32
            });
            place_of_node.push(place.or(parent));
        }
        subtract_children(&mut paths);
        Location { name: self.name.clone(), device: self.device, paths }
    }
}

fn subtract_children(paths: &mut [CallPath]) {
    let mut children_s = vec![0.0; paths.len()];
    for (place, path) in paths.iter_mut().enumerate().rev() {
        // A running thread gets further while its nodes are read.
        path.inclusive_s = path.inclusive_s.max(children_s[place]);
        path.exclusive_s = path.inclusive_s - children_s[place];
        if let Some(parent) = path.parent {
            children_s[parent as usize] += path.inclusive_s;
        }
    }
}
