//! Telling which rounds of messages are repetitions of one another, and adding them up.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use profile_format::exchange::{Exchange, Message, Transfer};
use region_recorder::Counter;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::host::lock;
use crate::host::stacks::Place;
use crate::mpi::losses::Loss;

/// The weight of all patterns together. It keeps a rank's file within a few megabytes.
const MOST_WEIGHT: usize = 32_768;
/// A pattern weighs this much besides its messages, for its sums and its callers.
const OVERHEAD: usize = 12;
const BYTES_A_WEIGHT: usize = 96;
/// The most patterns that differ only in their sizes, since each round is compared with them all.
const MOST_SIZES: usize = 256;

/// What is the same about a message in every repetition: its transfer, peer and call site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Route(u64);

impl Route {
    #[inline(always)]
    pub(crate) fn new(transfer: Transfer, peer: u32, site: u32) -> Self {
        Self(u64::from(site) << 34 | (transfer as u64) << 32 | u64::from(peer))
    }

    fn transfer(self) -> Transfer {
        [Transfer::Send, Transfer::Receive, Transfer::Put, Transfer::Get]
            [(self.0 >> 32) as usize % 4]
    }
}

/// One message of one round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) route: Route,
    pub(crate) bytes: u64,
    /// How many transfers of its kind with its peer came before it.
    pub(crate) ordinal: u64,
}

impl Member {
    fn stored(&self, [bytes, least_bytes, most_bytes]: [u64; 3]) -> Message {
        let (transfer, peer, call_site) =
            (self.route.transfer(), self.route.0 as u32, (self.route.0 >> 34) as u32);
        Message { transfer, peer, call_site, bytes, least_bytes, most_bytes, ordinal: self.ordinal }
    }
}

#[derive(Debug)]
struct MessageSums {
    first: Member,
    bytes: Counter,
    least: Counter,
    most: Counter,
}

/// A round and its repetitions. The tracker's holder writes it, and the saver reads it. The times
/// are ticks, and are explained at [`Exchange`].
#[derive(Debug, Default)]
pub(crate) struct Pattern {
    messages: Vec<MessageSums>,
    completed_at: u32,
    pub(crate) count: Counter,
    pub(crate) calls: Counter,
    pub(crate) wait: Counter,
    pub(crate) least_calls: Counter,
    pub(crate) compute: Counter,
    /// What its first repetition received.
    pub(crate) receives: Mutex<Vec<Member>>,
    pub(crate) callers: Mutex<Vec<Place>>,
}

impl Pattern {
    fn new(members: &[Member], completed_at: u32) -> Self {
        let sums = |&first: &Member| {
            let [bytes, least, most] = [0, first.bytes, first.bytes].map(Counter::new);
            MessageSums { first, bytes, least, most }
        };
        let (messages, least_calls) = (members.iter().map(sums).collect(), Counter::new(u64::MAX));
        Self { messages, completed_at, least_calls, ..Self::default() }
    }

    /// Whether the routes are the same, and each size is within `1 / parts` of the first
    /// repetition's. So sizes may waver, but cannot creep away.
    #[inline(always)]
    fn is_like(&self, members: &[Member], parts: u64) -> bool {
        self.messages.len() == members.len()
            && self.messages.iter().zip(members).all(|(MessageSums { first, .. }, member)| {
                first.route == member.route
                    && first.bytes.abs_diff(member.bytes) <= first.bytes / parts
            })
    }

    #[inline(always)]
    fn add(&self, members: &[Member]) {
        for (sums, member) in self.messages.iter().zip(members) {
            sums.bytes.add(member.bytes);
            if member.bytes != sums.first.bytes {
                sums.least.set(sums.least.get().min(member.bytes));
                sums.most.set(sums.most.get().max(member.bytes));
            }
        }
        self.count.add(1);
    }

    fn weight(&self) -> usize {
        self.messages.len() + OVERHEAD
    }

    fn stored(
        &self,
        tick_s: f64,
        number_callers: &mut impl FnMut(&[Place]) -> Vec<u32>,
    ) -> Exchange {
        let count = self.count.get();
        let transfers =
            self.messages.iter().filter(|sums| sums.first.route.transfer() != Transfer::Receive);
        let mut messages = Vec::from_iter(
            transfers.map(|it| it.first.stored([&it.bytes, &it.least, &it.most].map(Counter::get))),
        );
        // A signal may have stopped the thread that holds one of these locks.
        if let Ok(receives) = self.receives.try_lock() {
            messages.extend(receives.iter().map(|member| member.stored([member.bytes; 3])));
        }
        let callers = self.callers.try_lock().map(|callers| callers.clone()).unwrap_or_default();
        let seconds = |ticks: u64| ticks as f64 * tick_s;
        Exchange {
            count,
            messages,
            completed_at: self.completed_at,
            calls_s: seconds(self.calls.get()),
            wait_s: seconds(self.wait.get()),
            least_calls_s: seconds(self.least_calls.get().min(self.calls.get())),
            compute_s: seconds(self.compute.get()),
            callers: number_callers(&callers),
        }
    }
}

/// The saver's copy of the list.
#[derive(Debug, Default)]
pub(crate) struct Published(Mutex<Vec<Arc<Pattern>>>);

impl Published {
    pub(crate) fn repeated(
        &self,
        tick_s: f64,
        mut number_callers: impl FnMut(&[Place]) -> Vec<u32>,
    ) -> Vec<Exchange> {
        let all = lock(&self.0).clone();
        let repeated = all.iter().filter(|pattern| pattern.count.get() > 1);
        repeated.map(|pattern| pattern.stored(tick_s, &mut number_callers)).collect()
    }
}

pub(crate) struct Patterns {
    published: &'static Published,
    /// In the order of their first repetitions, each with the place of the one that last came after it.
    all: Vec<(Arc<Pattern>, usize)>,
    by_routes: FxHashMap<u64, Vec<usize>>,
    latest: usize,
    weight: usize,
    /// The weight that `TRACE_MEMORY` has been asked for.
    granted: usize,
}

impl Patterns {
    pub(crate) fn new(published: &'static Published) -> Self {
        Self {
            published,
            all: Vec::new(),
            by_routes: FxHashMap::default(),
            latest: 0,
            weight: 0,
            granted: 0,
        }
    }

    /// A place that [`add`](Self::add) gave the last time.
    #[inline(always)]
    pub(crate) fn get(&self, place: usize) -> &Pattern {
        &self.all[place].0
    }

    /// Counts a round, and returns its pattern's place. Nothing if there is no room for a new one.
    #[inline(always)]
    pub(crate) fn add(&mut self, members: &[Member], completed_at: u32) -> Option<usize> {
        // Most rounds come in the same order as before, with the very same sizes.
        let place = match self.all.get(self.latest) {
            Some(&(_, next)) if self.get(next).is_like(members, u64::MAX) => next,
            _ => self.find(members, completed_at)?,
        };
        self.get(place).add(members);
        self.latest = place;
        Some(place)
    }

    #[inline(never)]
    fn find(&mut self, members: &[Member], completed_at: u32) -> Option<usize> {
        let key = key_of(members.iter());
        let alike = self.by_routes.get(&key).map_or(&[][..], Vec::as_slice);
        let known = alike.iter().copied().find(|&place| self.get(place).is_like(members, 10));
        let place = match known {
            Some(place) => place,
            None => self.insert(key, Pattern::new(members, completed_at))?,
        };
        self.all[self.latest].1 = place;
        Some(place)
    }

    #[cold]
    fn insert(&mut self, key: u64, pattern: Pattern) -> Option<usize> {
        let is_full = |this: &Self| {
            this.weight + pattern.weight() > MOST_WEIGHT
                || this.by_routes.get(&key).is_some_and(|it| it.len() >= MOST_SIZES)
        };
        if is_full(self) {
            self.forget_unrepeated();
        }
        if is_full(self) {
            Loss::TooManyExchanges.count();
            return None;
        }
        let lacking = (self.weight + pattern.weight()).saturating_sub(self.granted);
        if !Loss::Exchange.has_room_for(lacking * BYTES_A_WEIGHT) {
            return None;
        }
        self.granted += lacking;
        let pattern = Arc::new(pattern);
        lock(&self.published.0).push(Arc::clone(&pattern));
        Some(self.push(pattern))
    }

    fn push(&mut self, pattern: Arc<Pattern>) -> usize {
        let place = self.all.len();
        self.weight += pattern.weight();
        self.by_routes
            .entry(key_of(pattern.messages.iter().map(|sums| &sums.first)))
            .or_default()
            .push(place);
        self.all.push((pattern, place));
        place
    }

    /// So an irregular set-up leaves room for the solve after it. It waits until that frees an
    /// eighth, or every further round would pay for it.
    fn forget_unrepeated(&mut self) {
        let is_repeated = |pattern: &Arc<Pattern>| pattern.count.get() > 1;
        let newest = self.all.iter().rev().take(MOST_SIZES);
        if newest.filter(|(pattern, _)| !is_repeated(pattern)).count() * 8
            < self.all.len().min(MOST_SIZES)
        {
            return;
        }
        let kept =
            Vec::from_iter(self.all.drain(..).map(|(pattern, _)| pattern).filter(is_repeated));
        self.by_routes.clear();
        (self.weight, self.latest) = (0, 0);
        lock(&self.published.0).clone_from(&kept);
        kept.into_iter().for_each(|pattern| _ = self.push(pattern));
    }
}

fn key_of<'a>(members: impl Iterator<Item = &'a Member>) -> u64 {
    members.fold(0, |key, member| FxBuildHasher.hash_one((key, member.route)))
}
