//! What is known of a span between its making and its closing.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::fields::Values;
use crate::spread;

const SLOTS: usize = 4096;

/// A span in one word, so that most need no storage: its call site, its own phase, and the slot
/// that holds its `bytes` and `peer`. Each is 16 bits that hold the number plus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(pub(crate) NonZeroU64);

impl Key {
    /// A span that had to be made but is not recorded. No call site has this number.
    pub(crate) const IGNORED: Self = Self(NonZeroU64::new(u16::MAX as u64).unwrap());

    #[inline(always)]
    pub(crate) fn new(site: u16, phase: Option<u16>) -> Self {
        let phase = phase.map_or(0, |phase| u64::from(phase) + 1);
        Self(NonZeroU64::MIN.saturating_add(site.into()) | phase << 16)
    }

    pub(crate) fn with_slot(self, slot: usize) -> Self {
        Self(self.0 | (slot as u64 + 1) << 32)
    }

    pub(crate) fn site(self) -> u16 {
        (self.0.get() as u16).wrapping_sub(1)
    }

    pub(crate) fn phase(self) -> Option<u16> {
        ((self.0.get() >> 16) as u16).checked_sub(1)
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> Option<usize> {
        ((self.0.get() >> 32) as usize).checked_sub(1)
    }

    /// What tells call paths apart: the site and the phase.
    #[inline(always)]
    pub(crate) fn path(self) -> u32 {
        self.0.get() as u32
    }
}

/// A fixed number of slots for live spans, claimed and freed without a lock.
#[derive(Debug)]
pub(crate) struct Slots(Box<[Slot; SLOTS]>);

/// A cache line each, so that threads do not slow each other.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Slot {
    /// Zero while it is free.
    owner: AtomicU64,
    key: AtomicU64,
    /// The span's clones, where no `Registry` counts them.
    clones: AtomicU32,
    peer: AtomicU64,
    bytes: AtomicU64,
}

impl Slots {
    /// How far from its first choice a `Registry`'s span may lie.
    const REACH: usize = 8;

    pub(crate) fn new() -> Self {
        Self(crate::table(Slot::default))
    }

    /// Keeps `values` for a span whose id will be the key that this returns.
    #[inline]
    pub(crate) fn store(&self, key: Key, values: Values) -> Option<Key> {
        // Threads have different stacks, so this starts them at different slots.
        let on_stack = 0u8;
        let owner = std::ptr::from_ref(&on_stack).addr() as u64;
        Some(key.with_slot(self.claim(owner, SLOTS, values)?))
    }

    /// Keeps `key` and any `values` under a `Registry`'s `id`.
    #[inline]
    pub(crate) fn store_under(&self, id: u64, key: Key, values: Option<Values>) -> Option<()> {
        let slot = self.claim(id, Self::REACH, values.unwrap_or_default())?;
        let key = if values.is_some() { key.with_slot(slot) } else { key };
        self.0[slot].key.store(key.0.get(), Relaxed);
        Some(())
    }

    #[inline]
    pub(crate) fn key_under(&self, id: u64) -> Option<Key> {
        NonZeroU64::new(self.owned_by(id)?.key.load(Relaxed)).map(Key)
    }

    #[inline]
    pub(crate) fn free_under(&self, id: u64) {
        if let Some(slot) = self.owned_by(id) {
            slot.owner.store(0, Release);
        }
    }

    pub(crate) fn add_clone(&self, slot: usize) {
        self.at(slot).clones.fetch_add(1, Relaxed);
    }

    pub(crate) fn drop_clone(&self, slot: usize) {
        let slot = self.at(slot);
        // With no clone, no other thread has the span, which spares the dearer instruction.
        if slot.clones.load(Acquire) == 0 || slot.clones.fetch_sub(1, AcqRel) == 0 {
            slot.owner.store(0, Release);
        }
    }

    pub(crate) fn update(&self, slot: usize, values: Values) {
        let slot = self.at(slot);
        values.bytes().inspect(|&bytes| slot.bytes.store(bytes, Relaxed));
        values.peer().inspect(|&peer| slot.peer.store(peer.into(), Relaxed));
    }

    /// A span's bytes count once, however often it is entered.
    pub(crate) fn take(&self, slot: usize) -> Values {
        let slot = self.at(slot);
        Values { peer: slot.peer.load(Relaxed), bytes: slot.bytes.swap(0, Relaxed) }
    }

    #[inline]
    fn at(&self, slot: usize) -> &Slot {
        &self.0[slot % SLOTS]
    }

    #[inline]
    fn owned_by(&self, id: u64) -> Option<&Slot> {
        let first = spread(id, SLOTS);
        (first..first + Self::REACH)
            .map(|at| self.at(at))
            .find(|slot| slot.owner.load(Relaxed) == id)
    }

    #[inline]
    fn claim(&self, owner: u64, reach: usize, values: Values) -> Option<usize> {
        let first = spread(owner, SLOTS);
        let place = (first..first + reach).find(|&at| {
            let holder = &self.at(at).owner;
            holder.load(Relaxed) == 0 && holder.compare_exchange(0, owner, Acquire, Relaxed).is_ok()
        })?;
        let slot = self.at(place);
        slot.clones.store(0, Relaxed);
        slot.bytes.store(values.bytes, Relaxed);
        slot.peer.store(values.peer, Relaxed);
        Some(place % SLOTS)
    }
}
