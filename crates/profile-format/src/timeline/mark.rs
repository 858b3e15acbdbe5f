//! Marks as 32-bit words.
//!
//! | Top bits | Rest of the word | Further words |
//! |---|---|---|
//! | `00` enter | region (14 bits), ticks since the last mark (16) | none |
//! | `01` leave | ticks since the last mark (30) | none |
//! | `1` any mark | kind (7 bits), region, phase or communicator (24) | the counter, then the mark's fields |
//!
//! A 64-bit number is two words, the low one first. All ones stands for an absent field.

use super::mpi::{Collective, Envelope, OPERATIONS, Operation};

const LEAVE: u32 = 1 << 30;
const LONG: u32 = 1 << 31;
const NO_ID: u32 = (1 << 24) - 1;
const MAX_COLLECTIVE_BYTES: u64 = (1 << 48) - 1;

/// What a thread writes down as it runs. Regions, phases and communicators are numbered
/// below 2²⁴ − 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `EventKind`")]
pub enum Mark {
    /// The thread enters a region.
    Enter { region: u32 },
    /// It leaves the innermost one.
    Leave,
    /// The regions entered and the stream work reported from here on belong to this phase.
    Phase(Option<u32>),
    /// What the program attached to the innermost region.
    Attach { peer: Option<u32>, bytes: u64 },
    /// It sends a message.
    Send { peer: u32, bytes: u64 },
    /// It has received one.
    Receive { peer: u32, bytes: u64 },
    /// It learns of work that began `age_ns` ago on the location `stream`.
    Work { region: u32, stream: u32, age_ns: u64, duration_ns: u64 },
    /// It sends a message that MPI matches by its envelope.
    TaggedSend { peer: u32, bytes: u64, envelope: Envelope },
    /// It has received one.
    TaggedReceive { peer: u32, bytes: u64, envelope: Envelope },
    /// It writes into a peer's window.
    Put { peer: u32, bytes: u64, communicator: u32 },
    /// It reads from one.
    Get { peer: u32, bytes: u64, communicator: u32 },
    /// The innermost region takes part in a collective operation.
    Collective(Collective),
    /// It completes one that did not block.
    CollectiveCompleted { communicator: u32, order: u32 },
}

/// Turns one location's marks into words.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoder {
    ticks: u64,
}

impl Encoder {
    /// No mark takes more words than this.
    pub const MAX_WORDS: usize = 8;
    /// What entering and leaving a region usually take in the file.
    pub const VISIT_BYTES: u64 = 8;
    /// What one piece of stream work takes in the file.
    pub const WORK_BYTES: u64 = 32;

    /// Hands the words of `mark`, made when the counter read `ticks`, to `put`.
    #[inline(always)]
    pub fn encode(&mut self, ticks: u64, mark: Mark, mut put: impl FnMut(u32)) {
        if let Some(word) = self.encode_short(ticks, mark) {
            return put(word);
        }
        self.ticks = ticks;
        let (words, count) = long_form(ticks, mark);
        words[..count].iter().copied().for_each(put);
    }

    /// The counter at the latest mark.
    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// Encodes `mark` only if it fits one word.
    #[inline(always)]
    pub fn encode_short(&mut self, ticks: u64, mark: Mark) -> Option<u32> {
        let delta = ticks.wrapping_sub(self.ticks);
        let head = match mark {
            Mark::Enter { region } if region < 1 << 14 && delta < 1 << 16 => region << 16,
            Mark::Leave if delta < u64::from(LEAVE) => LEAVE,
            _ => return None,
        };
        self.ticks = ticks;
        Some(head | delta as u32)
    }
}

#[inline(always)]
fn long_form(ticks: u64, mark: Mark) -> ([u32; Encoder::MAX_WORDS], usize) {
    let (kind, id, narrow, wide) = match mark {
        Mark::Enter { region } => (0, region, 0, [0, 0]),
        Mark::Leave => (1, 0, 0, [0, 0]),
        Mark::Phase(phase) => (2, phase.unwrap_or(NO_ID), 0, [0, 0]),
        Mark::Attach { peer, bytes } => (3, 0, peer.unwrap_or(u32::MAX), [bytes, 0]),
        Mark::Send { peer, bytes } => (4, 0, peer, [bytes, 0]),
        Mark::Receive { peer, bytes } => (5, 0, peer, [bytes, 0]),
        Mark::Work { region, stream, age_ns, duration_ns } => {
            (6, region, stream, [age_ns, duration_ns])
        }
        Mark::TaggedSend { peer, bytes, envelope } => {
            (7, envelope.communicator, peer, [bytes, join(envelope.tag as u32, envelope.order)])
        }
        Mark::TaggedReceive { peer, bytes, envelope } => {
            (8, envelope.communicator, peer, [bytes, join(envelope.tag as u32, envelope.order)])
        }
        Mark::Put { peer, bytes, communicator } => (9, communicator, peer, [bytes, 0]),
        Mark::Get { peer, bytes, communicator } => (10, communicator, peer, [bytes, 0]),
        Mark::Collective(it) => {
            let what = (it.operation as u32) << 25 | u32::from(it.is_blocking) << 24;
            let root = it.root.map_or(NO_ID, |root| root.min(NO_ID));
            // Each size lends its top 16 bits to one half of the order.
            let wide = [(it.sent, it.order & 0xffff), (it.received, it.order >> 16)]
                .map(|(bytes, half)| bytes.min(MAX_COLLECTIVE_BYTES) | u64::from(half) << 48);
            (11, it.communicator, what | root, wide)
        }
        Mark::CollectiveCompleted { communicator, order } => (12, communicator, order, [0, 0]),
    };
    let [[t0, t1], [a0, a1], [b0, b1]] =
        [ticks, wide[0], wide[1]].map(|value| [value as u32, (value >> 32) as u32]);
    ([LONG | kind << 24 | id, t0, t1, narrow, a0, a1, b0, b1], LONG_WORDS[kind as usize])
}

/// The length of each kind's long form.
const LONG_WORDS: [usize; 13] = [3, 3, 3, 6, 6, 6, 8, 8, 8, 6, 6, 8, 4];

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// Reads the first mark of `words` and moves `ticks` to its time. Returns it with its length, or
/// nothing where `words` ends within it or holds no mark.
pub(super) fn decode(words: &[u32], ticks: &mut u64) -> Option<(Mark, usize)> {
    let head = *words.first()?;
    if head < LONG {
        let (mark, delta) = match head.checked_sub(LEAVE) {
            Some(delta) => (Mark::Leave, delta),
            None => (Mark::Enter { region: head >> 16 }, head & 0xffff),
        };
        *ticks = ticks.wrapping_add(delta.into());
        return Some((mark, 1));
    }
    let (kind, id) = ((head & !LONG) >> 24, head & NO_ID);
    let words = words.get(..*LONG_WORDS.get(kind as usize)?)?;
    let wide = |at: usize| join(words[at], words[at + 1]);
    let envelope = || Envelope { communicator: id, tag: words[6] as i32, order: words[7] };
    *ticks = wide(1);
    let mark = match kind {
        0 => Mark::Enter { region: id },
        1 => Mark::Leave,
        2 => Mark::Phase((id != NO_ID).then_some(id)),
        3 => Mark::Attach { peer: (words[3] != u32::MAX).then_some(words[3]), bytes: wide(4) },
        4 => Mark::Send { peer: words[3], bytes: wide(4) },
        5 => Mark::Receive { peer: words[3], bytes: wide(4) },
        6 => Mark::Work { region: id, stream: words[3], age_ns: wide(4), duration_ns: wide(6) },
        7 => Mark::TaggedSend { peer: words[3], bytes: wide(4), envelope: envelope() },
        8 => Mark::TaggedReceive { peer: words[3], bytes: wide(4), envelope: envelope() },
        9 => Mark::Put { peer: words[3], bytes: wide(4), communicator: id },
        10 => Mark::Get { peer: words[3], bytes: wide(4), communicator: id },
        11 => Mark::Collective(Collective {
            operation: *OPERATIONS.get(words[3] as usize >> 25).unwrap_or(&Operation::Other),
            communicator: id,
            order: words[5] >> 16 | words[7] & 0xffff_0000,
            root: Some(words[3] & NO_ID).filter(|&root| root != NO_ID),
            sent: wide(4) & MAX_COLLECTIVE_BYTES,
            received: wide(6) & MAX_COLLECTIVE_BYTES,
            is_blocking: words[3] & 1 << 24 != 0,
        }),
        _ => Mark::CollectiveCompleted { communicator: id, order: words[3] },
    };
    Some((mark, words.len()))
}
