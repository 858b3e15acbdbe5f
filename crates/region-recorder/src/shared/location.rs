//! A thread or a stream, as the recorder holds it.

use std::sync::Mutex;

use crate::hot::call_tree::Node;
use crate::hot::ring::Ring;
use crate::shared::budget::Budget;
use crate::shared::sync::lock;
use crate::signal_safe::counter::Counter;

/// What a call path takes in all: its node, its entries in maps, and its copies during a save.
pub(crate) const PATH_BYTES: usize = 640;

/// A thread, whose times are ticks, or a stream, whose times are nanoseconds.
#[derive(Debug, Default)]
pub(crate) struct LiveLocation {
    pub(crate) name: String,
    pub(crate) device: Option<u32>,
    pub(crate) ring: Option<Ring>,
    /// Visits whose call path had no room.
    pub(crate) lost_visits: Counter,
    pub(crate) nodes: Mutex<Vec<&'static Node>>,
    pub(crate) thread_times: Mutex<ThreadTimes>,
}

impl LiveLocation {
    /// Numbers `node` and keeps it for the rest of the process, if there is room.
    pub(crate) fn grow(
        &self,
        budget: &Budget,
        node: impl FnOnce() -> Node,
    ) -> Option<&'static Node> {
        let node = budget.take(PATH_BYTES).then(node)?;
        let mut nodes = lock(&self.nodes);
        let node = &*Box::leak(Box::new(node.numbered(nodes.len() as u32 + 1)));
        nodes.push(node);
        Some(node)
    }
}

/// When a location had a thread, on the profile's clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ThreadTimes {
    pub(crate) first: Option<u64>,
    pub(crate) last: u64,
    pub(crate) alive: u64,
    current_since: Option<u64>,
}

impl ThreadTimes {
    pub(crate) fn start(&mut self, now: u64) {
        self.first.get_or_insert(now);
        self.current_since = Some(now);
    }

    pub(crate) fn stop(&mut self, now: u64) {
        if let Some(since) = self.current_since.take() {
            self.last = now.max(since);
            self.alive += self.last - since;
        }
    }
}
