//! The messages of one rank's exchange.

use std::ops::Range;

/// The messages that one rank sends and receives in an exchange, and their places in its buffers.
///
/// Messages lie end to end, in ascending order of their peers. Several may have the same peer,
/// which may be the rank itself. They then keep the order in which they were given, and a peer's
/// n-th send meets the n-th receive from that peer.
///
/// ```
/// let pattern = spmv_core::Pattern::new([(3, 10), (1, 5)], [(1, 7)]);
/// assert!(pattern.sends().eq([(1, 0..5), (3, 5..15)]));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    pub(super) sends: Vec<Message>,
    pub(super) receives: Vec<Message>,
}

/// A peer, and where the values for it or from it lie in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Message {
    pub(super) rank: usize,
    pub(super) offset: usize,
    pub(super) count: usize,
    /// The offset in the peer's buffer, for the backends that reach into it. Planning finds it.
    pub(super) remote_offset: usize,
}

impl Message {
    pub(super) fn range(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.count)
    }

    pub(super) fn bytes(&self) -> u64 {
        (self.count * size_of::<f64>()) as u64
    }
}

impl Pattern {
    /// Each message is the rank of its peer and its length in `f64` values.
    pub fn new(
        sends: impl IntoIterator<Item = (usize, usize)>,
        receives: impl IntoIterator<Item = (usize, usize)>,
    ) -> Self {
        Self { sends: end_to_end(sends), receives: end_to_end(receives) }
    }

    /// The peer of each message to send, and its place in [`Halo::outgoing`](super::Halo::outgoing).
    pub fn sends(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.sends.iter().map(|message| (message.rank, message.range()))
    }

    /// The peer of each message to receive, and its place in [`Halo::incoming`](super::Halo::incoming).
    pub fn receives(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.receives.iter().map(|message| (message.rank, message.range()))
    }

    pub(crate) fn send_len(&self) -> usize {
        end(&self.sends)
    }

    pub(crate) fn receive_len(&self) -> usize {
        end(&self.receives)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sends.is_empty() && self.receives.is_empty()
    }
}

fn end(messages: &[Message]) -> usize {
    messages.last().map_or(0, |message| message.range().end)
}

fn end_to_end(given: impl IntoIterator<Item = (usize, usize)>) -> Vec<Message> {
    let mut given = Vec::from_iter(given);
    given.sort_by_key(|&(rank, _)| rank);
    let mut messages = Vec::with_capacity(given.len());
    for (rank, count) in given {
        messages.push(Message { rank, offset: end(&messages), count, remote_offset: 0 });
    }
    messages
}

/// The messages of each peer.
pub(super) fn by_peer(messages: &[Message]) -> impl Iterator<Item = &[Message]> {
    messages.chunk_by(|left, right| left.rank == right.rank)
}
