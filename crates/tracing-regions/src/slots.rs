//! What is known of a span between its making and its closing. Most spans need none of it: their
//! key says all.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use region_recorder::{Key, spread};

use crate::fields::Values;
use crate::polling::Polling;

pub(crate) const COUNT: usize = 4096;
/// How far from its first choice a `Registry`'s span may lie.
const REACH: usize = 8;

/// A key's token is its slot's place, and above that these bits, which say what the slot holds.
const HAS_VALUES: u32 = 1 << 16;
const IS_WATCHED: u32 = 1 << 17;

/// They are claimed and freed without a lock.
static SLOTS: [Slot; COUNT] = [const { Slot::new() }; COUNT];

/// A cache line each, so that threads do not slow each other.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct Slot {
    /// Zero while it is free.
    owner: AtomicU64,
    /// Only under a `Registry`, whose ids are its own.
    key: AtomicU64,
    /// Only without one, which would count them.
    clones: AtomicU32,
    peer: AtomicU64,
    bytes: AtomicU64,
    polling: Polling,
}

/// A span that has just been made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NewSpan {
    pub(crate) key: Key,
    /// Its `bytes` and `peer`, where its call site has such fields.
    pub(crate) values: Option<Values>,
    /// Whether to look for [`Polling`].
    pub(crate) is_watched: bool,
}

impl NewSpan {
    #[inline(always)]
    pub(crate) fn plain(key: Key) -> Self {
        Self { key, values: None, is_watched: false }
    }

    /// Keeps it as the span whose id will be the key that this returns.
    #[inline]
    pub(crate) fn store(self) -> Option<Key> {
        if self.values.is_none() && !self.is_watched {
            return Some(self.key);
        }
        // Threads have different stacks, so this starts them at different slots.
        let on_stack = 0u8;
        let owner = std::ptr::from_ref(&on_stack).addr() as u64;
        let (key, slot) = self.claim(owner, if self.values.is_some() { COUNT } else { REACH })?;
        slot.clones.store(0, Relaxed);
        Some(key)
    }

    /// Keeps it under a `Registry`'s `id`.
    #[inline(always)]
    pub(crate) fn store_under(self, id: u64) -> Option<()> {
        self.claim(id, REACH).map(|(key, slot)| slot.key.store(key.0.get(), Relaxed))
    }

    #[inline(always)]
    fn claim(self, owner: u64, reach: usize) -> Option<(Key, &'static Slot)> {
        let first = spread(owner, COUNT);
        let place = (first..first + reach).map(|place| place % COUNT).find(|&place| {
            let holder = &SLOTS[place].owner;
            holder.load(Relaxed) == 0 && holder.compare_exchange(0, owner, Acquire, Relaxed).is_ok()
        })?;
        let (slot, mut token) = (&SLOTS[place], 0);
        if let Some(Values { peer, bytes }) = self.values {
            slot.bytes.store(bytes, Relaxed);
            slot.peer.store(peer, Relaxed);
            token |= HAS_VALUES | place as u32;
        }
        if self.is_watched {
            slot.polling.reset();
            token |= IS_WATCHED | place as u32;
        }
        Some((self.key.with_token(token), slot))
    }
}

#[inline(always)]
fn with(key: Key, bits: u32) -> Option<&'static Slot> {
    (key.token() & bits != 0).then(|| &SLOTS[key.token() as usize % COUNT])
}

/// The slot of a span that has one.
#[inline(always)]
pub(crate) fn of(key: Key) -> Option<&'static Slot> {
    with(key, HAS_VALUES | IS_WATCHED)
}

#[inline(always)]
pub(crate) fn with_values(key: Key) -> Option<&'static Slot> {
    with(key, HAS_VALUES)
}

#[inline(always)]
pub(crate) fn polling(key: Key) -> Option<&'static Polling> {
    with(key, IS_WATCHED).map(|slot| &slot.polling)
}

/// The key that is kept under a `Registry`'s `id`, and its slot.
#[inline]
pub(crate) fn under(id: u64) -> Option<(Key, &'static Slot)> {
    let first = spread(id, COUNT);
    let mut slots = (first..first + REACH).map(|place| &SLOTS[place % COUNT]);
    let slot = slots.find(|slot| slot.owner.load(Relaxed) == id)?;
    Some((Key(NonZeroU64::new(slot.key.load(Relaxed))?), slot))
}

impl Slot {
    const fn new() -> Self {
        let [owner, key, peer, bytes] = [const { AtomicU64::new(0) }; 4];
        Self { owner, key, clones: AtomicU32::new(0), peer, bytes, polling: Polling::new() }
    }

    #[inline]
    pub(crate) fn free(&self) {
        self.owner.store(0, Release);
    }

    pub(crate) fn add_clone(&self) {
        self.clones.fetch_add(1, Relaxed);
    }

    /// Returns whether that was the span's last handle.
    #[inline]
    pub(crate) fn drop_clone(&self) -> bool {
        // With no clone, no other thread has the span, which spares the dearer instruction.
        self.clones.load(Acquire) == 0 || self.clones.fetch_sub(1, AcqRel) == 0
    }

    pub(crate) fn update(&self, values: Values) {
        values.bytes().inspect(|&bytes| self.bytes.store(bytes, Relaxed));
        values.peer().inspect(|&peer| self.peer.store(peer.into(), Relaxed));
    }

    /// A span's bytes count once, however often it is entered.
    #[inline]
    pub(crate) fn take(&self) -> Values {
        Values { peer: self.peer.load(Relaxed), bytes: self.bytes.swap(0, Relaxed) }
    }
}
