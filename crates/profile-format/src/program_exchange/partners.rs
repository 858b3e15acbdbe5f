//! Finds the part that receives each part's sends.

use super::part::Part;
use super::sets::DisjointSets;
use crate::exchange::{Message, Transfer};

/// How many of the other side's messages, on each side in the order of their last repetition, are
/// tried as a message's partner. It keeps thousands of messages between two ranks from taking
/// quadratic time.
const NEAREST: usize = 32;

/// A part's send or receive.
#[derive(Clone, Copy)]
struct End<'a> {
    /// The sender and the receiver.
    pair: (u32, u32),
    part: usize,
    message: &'a Message,
}

pub(super) fn link(parts: &[Part], sets: &mut DisjointSets) {
    let mut ends = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        ends.extend(part.exchange.messages.iter().filter_map(|message| {
            let pair = match message.transfer {
                Transfer::Send => (part.rank, message.peer),
                Transfer::Receive => (message.peer, part.rank),
                Transfer::Put | Transfer::Get => return None,
            };
            Some(End { pair, part: place, message })
        }));
    }
    ends.sort_unstable_by_key(|end| {
        (end.pair, end.message.transfer, end.message.last_ordinal, end.part)
    });
    for ends in ends.chunk_by(|a, b| a.pair == b.pair) {
        link_pair(ends, parts, sets);
    }
}

/// Equal totals are the best evidence, and then the nearest last repetition. A message may have
/// several partners, where a jump in size began a new exchange on only one of the two ranks.
fn link_pair(ends: &[End], parts: &[Part], sets: &mut DisjointSets) {
    let count = |end: usize| parts[ends[end].part].exchange.count;
    let sends = ends.partition_point(|end| end.message.transfer == Transfer::Send);
    let mut candidates = Vec::new();
    for (send, End { message: sent, .. }) in ends[..sends].iter().enumerate() {
        let nearest = sends
            + ends[sends..].partition_point(|end| end.message.last_ordinal < sent.last_ordinal);
        let near = nearest.saturating_sub(NEAREST).max(sends)..ends.len().min(nearest + NEAREST);
        for (receive, received) in near.map(|place| (place, ends[place].message)) {
            if sent.least_bytes <= received.most_bytes && received.least_bytes <= sent.most_bytes {
                let totals_differ = (count(send), sent.bytes) != (count(receive), received.bytes);
                let distance = sent.last_ordinal.abs_diff(received.last_ordinal);
                candidates.push((totals_differ, distance, send, receive));
            }
        }
    }
    candidates.sort_unstable();
    let mut unmatched = Vec::from_iter((0..ends.len()).map(count));
    for (.., send, receive) in candidates {
        let shared = unmatched[send].min(unmatched[receive]);
        // A few repetitions are left over whenever the ranks were killed at different times.
        if shared > count(send).min(count(receive)) / 2 {
            unmatched[send] -= shared;
            unmatched[receive] -= shared;
            sets.unite(ends[send].part, ends[receive].part);
        }
    }
}
