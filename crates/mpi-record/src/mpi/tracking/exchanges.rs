//! Telling which sets of messages are repetitions of one exchange, and adding them up.

use std::sync::{Mutex, PoisonError};

use profile_format::exchange::{Exchange, Message, Transfer};
use region_recorder::Counter;
use rustc_hash::FxHashMap;

use crate::mpi::losses::Loss;

/// Sets that were seen once are forgotten when they have this many messages in all, so that an
/// irregular set-up leaves room for the solve after it.
const MOST_UNREPEATED: usize = 65_536;
/// The messages of all exchanges together. It keeps a rank's file within a few megabytes.
const MOST_REPEATED: usize = 16_384;
const NO_EXCHANGE: u64 = u64::MAX;

/// What is the same about a message in every repetition: its transfer, peer and call site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind(u64);

impl Kind {
    #[inline(always)]
    pub(crate) fn new(transfer: Transfer, peer: u32, site: u32) -> Self {
        Self(u64::from(site) << 34 | (transfer as u64) << 32 | u64::from(peer))
    }

    #[inline(always)]
    pub(crate) fn with_peer(self, peer: u32) -> Self {
        Self(self.0 >> 32 << 32 | u64::from(peer))
    }

    pub(crate) fn peer(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn scrambled(self) -> u64 {
        let product = u128::from(self.0 ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) kind: Kind,
    pub(crate) bytes: u64,
    pub(crate) ordinal: u64,
}

/// One set of messages. The times are ticks, and are explained at [`Exchange`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Repetition {
    pub(crate) members: Vec<Member>,
    /// How many sets were remembered before it.
    serial: u64,
    pub(crate) completed_at: u32,
    pub(crate) began: Option<u64>,
    pub(crate) calls: u64,
    pub(crate) wait: u64,
    pub(crate) compute: u64,
    pub(crate) gap: u64,
}

impl Repetition {
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.members.clear();
        (self.began, self.calls, self.wait, self.compute) = (None, 0, 0, 0);
    }

    /// A hash of its kinds that does not depend on their order, and its size.
    #[inline(always)]
    fn signature(&self) -> (u64, u64) {
        self.members.iter().fold((0, 0), |(hash, bytes): (u64, u64), member| {
            (hash.wrapping_add(member.kind.scrambled()), bytes.wrapping_add(member.bytes))
        })
    }
}

/// How far apart two sizes are, if they are within a quarter, or a few values, of each other.
/// The halos of two multigrid levels differ by a factor of two or more.
#[inline(always)]
fn drift(a: u64, b: u64) -> Option<u64> {
    Some(a.abs_diff(b)).filter(|&drift| drift <= a.min(b) / 4 + 32)
}

#[derive(Debug)]
struct MessageSums {
    kind: Kind,
    bytes: Counter,
    least: Counter,
    most: Counter,
    last_ordinal: Counter,
}

#[derive(Debug, Default)]
struct Sums {
    /// The serial of its first repetition.
    serial: u64,
    signature: u64,
    messages: Vec<MessageSums>,
    /// The places of `messages`, in the order of their kinds.
    by_kind: Vec<usize>,
    completed_at: u32,
    last_bytes: Counter,
    count: Counter,
    calls: Counter,
    wait: Counter,
    least_calls: Counter,
    compute: Counter,
    gap: Counter,
    /// The candidate and its lead, in Boyer and Moore's vote for the exchange before it.
    follows: [Counter; 2],
}

impl Sums {
    fn new(signature: u64, first: &Repetition) -> Self {
        let sums = |member: &Member| MessageSums {
            kind: member.kind,
            bytes: Counter::new(0),
            least: Counter::new(u64::MAX),
            most: Counter::new(0),
            last_ordinal: Counter::new(0),
        };
        let mut by_kind = Vec::from_iter(0..first.members.len());
        by_kind.sort_by_key(|&place| first.members[place].kind);
        Self {
            serial: first.serial,
            signature,
            messages: first.members.iter().map(sums).collect(),
            by_kind,
            completed_at: first.completed_at,
            least_calls: Counter::new(u64::MAX),
            ..Self::default()
        }
    }

    #[inline(always)]
    fn add(&self, repetition: &mut Repetition, bytes: u64, previous: u64) {
        let add = |sums: &MessageSums, member: &Member| {
            sums.bytes.add(member.bytes);
            sums.least.set(sums.least.get().min(member.bytes));
            sums.most.set(sums.most.get().max(member.bytes));
            sums.last_ordinal.set(member.ordinal);
        };
        let members = &mut repetition.members;
        if self.messages.iter().zip(&*members).all(|(sums, member)| sums.kind == member.kind) {
            self.messages.iter().zip(&*members).for_each(|(sums, member)| add(sums, member));
        } else {
            // Receives from any source arrive in any order.
            members.sort_by_key(|member| member.kind);
            let sorted = self.by_kind.iter().map(|&place| &self.messages[place]);
            sorted.zip(&*members).for_each(|(sums, member)| add(sums, member));
        }
        self.last_bytes.set(bytes);
        self.count.add(1);
        self.calls.add(repetition.calls);
        self.wait.add(repetition.wait);
        self.least_calls.set(self.least_calls.get().min(repetition.calls));
        self.compute.add(repetition.compute);
        self.gap.add(repetition.gap);
        let [candidate, lead] = &self.follows;
        if lead.get() == 0 {
            candidate.set(previous);
        }
        lead.set(if candidate.get() == previous { lead.get() + 1 } else { lead.get() - 1 });
    }

    fn stored(&self, tick_s: f64, all: &[&Self]) -> Exchange {
        let message = |sums: &MessageSums| {
            use Transfer::{Get, Put, Receive, Send};
            let mut message = Message::default();
            message.transfer = [Send, Receive, Put, Get][(sums.kind.0 >> 32) as usize % 4];
            (message.peer, message.call_site) = (sums.kind.peer(), (sums.kind.0 >> 34) as u32);
            [message.bytes, message.least_bytes, message.most_bytes, message.last_ordinal] =
                [&sums.bytes, &sums.least, &sums.most, &sums.last_ordinal].map(Counter::get);
            message
        };
        let mut it = Exchange::default();
        (it.count, it.completed_at) = (self.count.get(), self.completed_at);
        it.messages = self.messages.iter().map(message).collect();
        [it.calls_s, it.wait_s, it.least_calls_s, it.compute_s, it.gap_s] =
            [&self.calls, &self.wait, &self.least_calls, &self.compute, &self.gap]
                .map(|ticks| ticks.get() as f64 * tick_s);
        let follows = all.binary_search_by_key(&self.follows[0].get(), |sums| sums.serial);
        it.follows = follows.ok().map(|place| place as u32);
        it
    }
}

/// The exchanges so far, which the saver reads.
#[derive(Debug, Default)]
pub(crate) struct Repeated(Mutex<Vec<&'static Sums>>);

impl Repeated {
    pub(crate) fn exchanges(&self, tick_s: f64) -> Vec<Exchange> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        all.sort_by_key(|sums| sums.serial);
        all.iter().map(|sums| sums.stored(tick_s, &all)).collect()
    }
}

pub(crate) struct Exchanges {
    published: &'static Repeated,
    /// By signature, with one entry for each size.
    repeated: FxHashMap<u64, Vec<&'static Sums>>,
    unrepeated: FxHashMap<u64, Vec<Repetition>>,
    repeated_messages: usize,
    unrepeated_messages: usize,
    /// How many unrepeated messages `TRACE_MEMORY` has been asked for.
    unrepeated_room: usize,
    remembered: u64,
    previous: Option<&'static Sums>,
}

impl Exchanges {
    pub(crate) fn new(published: &'static Repeated) -> Self {
        Self {
            published,
            repeated: FxHashMap::default(),
            unrepeated: FxHashMap::default(),
            repeated_messages: 0,
            unrepeated_messages: 0,
            unrepeated_room: 0,
            remembered: 0,
            previous: None,
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, repetition: &mut Repetition) {
        let (signature, bytes) = repetition.signature();
        let is_same = |sums: &&Sums| sums.signature == signature && sums.last_bytes.get() == bytes;
        let nearest = || {
            let near = |&sums: &&'static Sums| Some((drift(sums.last_bytes.get(), bytes)?, sums));
            let sizes = self.repeated.get(&signature)?.iter();
            sizes.filter_map(near).min_by_key(|&(drift, _)| drift).map(|(_, sums)| sums)
        };
        let sums = self.previous.filter(is_same).or_else(nearest);
        let sums = sums.or_else(|| self.add_unknown(repetition, signature, bytes));
        if let Some(sums) = sums {
            sums.add(repetition, bytes, self.previous.map_or(NO_EXCHANGE, |sums| sums.serial));
        }
        self.previous = sums;
    }

    /// Makes an exchange of a set that has been seen once before, and otherwise remembers it.
    #[cold]
    fn add_unknown(
        &mut self,
        set: &Repetition,
        signature: u64,
        bytes: u64,
    ) -> Option<&'static Sums> {
        let seen = self.unrepeated.get_mut(&signature).and_then(|seen| {
            let place = seen.iter().position(|seen| drift(seen.signature().1, bytes).is_some())?;
            Some(seen.swap_remove(place))
        });
        let Some(mut first) = seen else {
            self.remember(set, signature);
            return None;
        };
        let messages = first.members.len();
        if self.repeated_messages + messages > MOST_REPEATED {
            Loss::TooManyExchanges.count();
            return None;
        }
        Loss::Exchange.unless_room_for(2 * size_of::<Sums>() + messages * 48)?;
        self.repeated_messages += messages;
        let sums = &*Box::leak(Box::new(Sums::new(signature, &first)));
        sums.add(&mut first, bytes, NO_EXCHANGE);
        // What the first one followed is not known, so it has no vote.
        sums.follows[1].set(0);
        self.published.0.lock().unwrap_or_else(PoisonError::into_inner).push(sums);
        self.repeated.entry(signature).or_default().push(sums);
        Some(sums)
    }

    fn remember(&mut self, set: &Repetition, signature: u64) -> Option<()> {
        /// The set's own record and its place in the map count as this many messages.
        const OVERHEAD: usize = 16;
        let weight = set.members.len() + OVERHEAD;
        if self.unrepeated_messages + weight > MOST_UNREPEATED {
            self.unrepeated.clear();
            self.unrepeated_messages = 0;
        }
        let lacking = (self.unrepeated_messages + weight).saturating_sub(self.unrepeated_room);
        Loss::Exchange.unless_room_for(lacking * size_of::<Member>())?;
        self.unrepeated_room += lacking;
        self.unrepeated_messages += weight;
        self.unrepeated
            .entry(signature)
            .or_default()
            .push(Repetition { serial: self.remembered, ..set.clone() });
        self.remembered += 1;
        Some(())
    }
}
