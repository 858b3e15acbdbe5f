//! Where one thread stands in its call tree. This is the hot path: once a call path has been
//! seen, entering and leaving it takes no lock and allocates nothing.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::timeline::Mark;

use crate::hot::call_tree::Node;
use crate::hot::ring::RingWriter;
use crate::hot::table::spread;
use crate::shared::location::LiveLocation;
use crate::signal_safe::clock::Clock;
use crate::signal_safe::key::{At, Attachment, Key, Moved};
use crate::signal_safe::state::{self, Moment};

const RECENT: usize = 256;

#[derive(Debug)]
pub(crate) struct CallStack {
    current: &'static Node,
    /// How many of the innermost open visits had no room for a node.
    lost_depth: usize,
    /// While there are such visits, this changes places with `current`. It is a node that no key
    /// enters or leaves, so the hot path needs no test for them.
    set_aside: &'static Node,
    clock: Clock,
    writer: Option<RingWriter>,
    /// Two to a place, or two call paths that hash alike would drive each other out.
    recent: [[&'static Node; 2]; RECENT],
    nodes: HashMap<u64, &'static Node>,
    pub(crate) location: &'static LiveLocation,
}

/// Makes a node for a key under a parent, if there is room.
pub(crate) trait Grow:
    Fn(&LiveLocation, &'static Node, Key) -> Option<&'static Node>
{
}

impl<F: Fn(&LiveLocation, &'static Node, Key) -> Option<&'static Node>> Grow for F {}

impl CallStack {
    pub(crate) fn new(
        location: &'static LiveLocation,
        clock: Clock,
        writer: Option<RingWriter>,
    ) -> Self {
        let root = &*Box::leak(Box::default());
        let (recent, nodes) = ([[root; 2]; RECENT], HashMap::new());
        let set_aside = Box::leak(Box::new(Node::default().numbered(u32::MAX)));
        Self { current: root, lost_depth: 0, set_aside, clock, writer, recent, nodes, location }
    }

    /// [`enter`](Self::enter) for the usual case, which needs no call and few registers. In any
    /// other it changes nothing. The clock must be the cycle counter.
    #[inline(always)]
    pub(crate) fn enter_quickly(&mut self, key: Key) -> Option<u64> {
        let node = self.recent_child(key)?;
        let now = state::now_quickly();
        if let Some(writer) = &mut self.writer {
            if !writer.enter_quickly(now.ticks, node.target.region?, node.phase) {
                return None;
            }
            node.on_timeline.store(true, Relaxed);
        }
        node.visits.add(1);
        node.open(key, now.unpaused);
        self.current = node;
        Some(now.unpaused)
    }

    /// Likewise for [`leave`](Self::leave).
    #[inline(always)]
    pub(crate) fn leave_quickly(&mut self, key: Key, moved: Moved) -> Option<u64> {
        let node = self.current;
        if node.edge as u32 != key.path() {
            return None;
        }
        let (parent, now) = (node.parent?, state::now_quickly());
        if let Some(writer) = &mut self.writer
            && node.on_timeline.load(Relaxed)
        {
            // An attachment takes a mark of its own.
            if matches!(moved, Moved::Attached(_)) || !writer.leave_quickly(now.ticks) {
                return None;
            }
        }
        node.close(now.unpaused);
        if let Some(bytes) = moved.bytes() {
            node.bytes.add(bytes);
        }
        self.current = parent;
        Some(now.unpaused)
    }

    /// Likewise for [`mark`](Self::mark).
    #[inline(always)]
    pub(crate) fn mark_quickly(&mut self, mark: Mark, at: At) -> bool {
        let (Some(writer), node) = (&mut self.writer, self.current) else { return false };
        let ticks = match at {
            At::Now => state::now_quickly().ticks,
            At::Entry => writer.last_ticks(),
        };
        node.on_timeline.load(Relaxed) && writer.mark_quickly(ticks, mark, node.phase)
    }

    /// Returns the time on the profile's clock, as [`leave`](Self::leave) does.
    pub(crate) fn enter(&mut self, key: Key, grow: impl Grow) -> u64 {
        let (node, now) = (self.child(key, grow), self.now());
        match node {
            Some(node) => {
                node.visits.add(1);
                self.open(node, key, now);
            }
            None => {
                self.set_lost_depth(self.lost_depth + 1);
                self.location.lost_visits.add(1);
            }
        }
        now.unpaused
    }

    pub(crate) fn leave(&mut self, key: Key, moved: Moved, grow: impl Grow) -> u64 {
        let now = self.now();
        if self.current.edge as u32 == key.path() {
            self.close(now, moved);
        } else {
            self.leave_out_of_order(key, now, moved, grow);
        }
        now.unpaused
    }

    /// Ends what is still open, for a thread that ends.
    pub(crate) fn leave_all(&mut self) {
        self.set_lost_depth(0);
        while self.current.parent.is_some() {
            self.close(self.now(), Moved::Nothing);
        }
    }

    pub(crate) fn mark(&mut self, mark: Mark, at: At) {
        let phase = self.phase();
        if let Some(writer) = &mut self.writer {
            let is_at_entry = at == At::Entry && self.current.on_timeline.load(Relaxed);
            let ticks = if is_at_entry { writer.last_ticks() } else { self.clock.ticks() };
            writer.mark(ticks, mark, phase);
        }
    }

    pub(crate) fn backdate(&self, ticks: u64) {
        self.current.backdate(ticks);
    }

    pub(crate) fn now(&self) -> Moment {
        state::now(self.clock)
    }

    pub(crate) fn phase(&self) -> Option<u16> {
        if self.lost_depth > 0 { self.set_aside.phase } else { self.current.phase }
    }

    pub(crate) fn innermost(&self) -> Option<Key> {
        NonZeroU64::new(self.current.key.get()).map(Key)
    }

    fn set_lost_depth(&mut self, depth: usize) {
        if (std::mem::replace(&mut self.lost_depth, depth) > 0) != (depth > 0) {
            std::mem::swap(&mut self.current, &mut self.set_aside);
        }
    }

    #[inline(always)]
    fn recent_child(&self, key: Key) -> Option<&'static Node> {
        let edge = self.current.edge_to(key.path());
        let recent = &self.recent[spread(edge, RECENT)];
        recent.iter().copied().find(|node| node.edge == edge)
    }

    fn child(&mut self, key: Key, grow: impl Grow) -> Option<&'static Node> {
        let recent = self.recent_child(key);
        if recent.is_some() || self.lost_depth > 0 {
            return recent;
        }
        let edge = self.current.edge_to(key.path());
        let node = match self.nodes.get(&edge) {
            Some(node) => node,
            None => *self.nodes.entry(edge).or_insert(grow(self.location, self.current, key)?),
        };
        let recent = &mut self.recent[spread(edge, RECENT)];
        *recent = [node, recent[0]];
        Some(node)
    }

    fn open(&mut self, node: &'static Node, key: Key, now: Moment) {
        self.current = node;
        node.open(key, now.unpaused);
        if let (Some(writer), Some(region)) = (&mut self.writer, node.target.region) {
            node.on_timeline.store(writer.enter(now.ticks, region, node.phase), Relaxed);
        }
    }

    fn close(&mut self, now: Moment, moved: Moved) {
        let node = self.current;
        node.close(now.unpaused);
        if let Some(bytes) = moved.bytes() {
            node.bytes.add(bytes);
        }
        if let Some(writer) = &mut self.writer
            && node.on_timeline.load(Relaxed)
        {
            if let Moved::Attached(Attachment { peer, bytes }) = moved {
                writer.mark(now.ticks, Mark::Attach { peer, bytes }, node.phase);
            }
            writer.leave(now.ticks);
        }
        self.current = node.parent.unwrap_or(node);
    }

    /// The visit ends now. Those still open inside it go on under its caller, as the same visits.
    /// A key that this thread is not in is ignored.
    #[cold]
    fn leave_out_of_order(&mut self, key: Key, now: Moment, moved: Moved, grow: impl Grow) {
        if self.lost_depth > 0 {
            return self.set_lost_depth(self.lost_depth - 1);
        }
        let mut stack = std::iter::successors(Some(self.current), |node| node.parent);
        let Some(depth) = stack.position(|node| node.edge as u32 == key.path()) else { return };
        let mut inside = Vec::new();
        for _ in 0..depth {
            inside.extend(self.innermost());
            self.close(now, Moved::Nothing);
        }
        self.close(now, moved);
        for key in inside.into_iter().rev() {
            match self.child(key, &grow) {
                Some(node) => self.open(node, key, now),
                None => self.set_lost_depth(self.lost_depth + 1),
            }
        }
    }
}
