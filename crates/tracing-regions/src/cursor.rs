//! Where one thread stands in its call tree. This is the hot path: once a call path has been
//! seen, entering and leaving it takes no lock and allocates nothing.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::timeline::Mark;

use crate::clock::Clock;
use crate::fields::Values;
use crate::ring::Pen;
use crate::spans::Key;
use crate::spread;
use crate::tree::{Node, Track};

const RECENT: usize = 256;

#[derive(Debug)]
pub(crate) struct Cursor {
    current: &'static Node,
    /// How many of the innermost open spans had no room for a node.
    lost_depth: usize,
    clock: Clock,
    pen: Option<Pen>,
    /// Two to a place, or two call paths that hash alike would drive each other out.
    recent: [[&'static Node; 2]; RECENT],
    nodes: HashMap<u64, &'static Node>,
    pub(crate) track: &'static Track,
}

/// Makes a node for a span under a parent, if there is room.
pub(crate) trait Grow: Fn(&Track, &'static Node, Key) -> Option<&'static Node> {}

impl<F: Fn(&Track, &'static Node, Key) -> Option<&'static Node>> Grow for F {}

impl Cursor {
    pub(crate) fn new(track: &'static Track, clock: Clock, pen: Option<Pen>) -> Self {
        let root = &*Box::leak(Box::default());
        let (recent, nodes) = ([[root; 2]; RECENT], HashMap::new());
        Self { current: root, lost_depth: 0, clock, pen, recent, nodes, track }
    }

    /// [`enter`](Self::enter) for the usual case, which needs no call and few registers. In any
    /// other it changes nothing.
    #[inline(always)]
    pub(crate) fn enter_quickly(&mut self, key: Key) -> Option<()> {
        let node = self.recent_child(key)?;
        let now = self.clock.cycles()?;
        if let Some(pen) = &mut self.pen {
            pen.enter_quickly(now, node.region?, node.phase)?;
            node.on_timeline.store(true, Relaxed);
        }
        node.visits.add(1);
        node.open(key, now);
        self.current = node;
        Some(())
    }

    /// Likewise for [`leave`](Self::leave).
    #[inline(always)]
    pub(crate) fn leave_quickly(&mut self, key: Key) -> Option<()> {
        let node = self.current;
        // A key with a slot is wider than any path.
        if u64::from(node.edge as u32) != key.0.get() || self.lost_depth > 0 {
            return None;
        }
        let (parent, now) = (node.parent?, self.clock.cycles()?);
        if let Some(pen) = &mut self.pen
            && node.on_timeline.load(Relaxed)
        {
            pen.leave_quickly(now)?;
        }
        node.close(now);
        self.current = parent;
        Some(())
    }

    pub(crate) fn enter(&mut self, key: Key, grow: impl Grow) {
        match self.child(key, grow) {
            Some(node) => {
                node.visits.add(1);
                self.open(node, key, self.clock.ticks());
            }
            None => {
                self.lost_depth += 1;
                self.track.lost_visits.add(1);
            }
        }
    }

    pub(crate) fn leave(&mut self, key: Key, values: Option<Values>, grow: impl Grow) {
        let now = self.clock.ticks();
        if self.current.edge as u32 == key.path() && self.lost_depth == 0 {
            self.close(now, values);
        } else {
            self.leave_out_of_order(key, now, values, grow);
        }
    }

    /// Ends what is still open, for a thread that ends.
    pub(crate) fn leave_all(&mut self) {
        self.lost_depth = 0;
        while self.current.parent.is_some() {
            self.close(self.clock.ticks(), None);
        }
    }

    pub(crate) fn mark(&mut self, mark: Mark) {
        if let Some(pen) = &mut self.pen {
            pen.mark(self.clock.ticks(), mark, self.current.phase);
        }
    }

    pub(crate) fn phase(&self) -> Option<u16> {
        self.current.phase
    }

    pub(crate) fn current_span(&self) -> Option<Key> {
        NonZeroU64::new(self.current.span.get()).map(Key).filter(|_| self.lost_depth == 0)
    }

    #[inline(always)]
    fn recent_child(&self, key: Key) -> Option<&'static Node> {
        let edge = self.current.edge_to(key.path());
        let recent = &self.recent[spread(edge, RECENT)];
        recent.iter().copied().find(|node| node.edge == edge && self.lost_depth == 0)
    }

    fn child(&mut self, key: Key, grow: impl Grow) -> Option<&'static Node> {
        let recent = self.recent_child(key);
        if recent.is_some() || self.lost_depth > 0 {
            return recent;
        }
        let edge = self.current.edge_to(key.path());
        let node = match self.nodes.get(&edge) {
            Some(node) => node,
            None => *self.nodes.entry(edge).or_insert(grow(self.track, self.current, key)?),
        };
        let recent = &mut self.recent[spread(edge, RECENT)];
        *recent = [node, recent[0]];
        Some(node)
    }

    fn open(&mut self, node: &'static Node, key: Key, now: u64) {
        self.current = node;
        node.open(key, now);
        if let (Some(pen), Some(region)) = (&mut self.pen, node.region) {
            node.on_timeline.store(pen.enter(now, region, node.phase), Relaxed);
        }
    }

    fn close(&mut self, now: u64, values: Option<Values>) {
        let node = self.current;
        node.close(now);
        let bytes = values.and_then(Values::bytes).unwrap_or(0);
        node.bytes.add(bytes);
        if let Some(pen) = &mut self.pen
            && node.on_timeline.load(Relaxed)
        {
            if let Some(peer) = values.map(Values::peer) {
                pen.mark(now, Mark::Attach { peer, bytes }, node.phase);
            }
            pen.leave(now);
        }
        self.current = node.parent.unwrap_or(node);
    }

    /// The span ends now. Those still open inside it go on under its caller, as the same visits.
    /// A span that this thread is not in is ignored.
    #[cold]
    fn leave_out_of_order(&mut self, key: Key, now: u64, values: Option<Values>, grow: impl Grow) {
        if self.lost_depth > 0 {
            self.lost_depth -= 1;
            return;
        }
        let mut stack = std::iter::successors(Some(self.current), |node| node.parent);
        let Some(depth) = stack.position(|node| node.edge as u32 == key.path()) else { return };
        let mut inside = Vec::new();
        for _ in 0..depth {
            inside.extend(self.current_span());
            self.close(now, None);
        }
        self.close(now, values);
        for key in inside.into_iter().rev() {
            match self.child(key, &grow) {
                Some(node) => self.open(node, key, now),
                None => self.lost_depth += 1,
            }
        }
    }
}
