//! The small values that an adapter passes on the hot path.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// A place in the program that enters a region. Several may enter the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub(crate) number: u32,
    pub(crate) is_kept: bool,
}

impl Site {
    /// Whether the filter keeps its region. Otherwise it is worth entering only to name a phase.
    #[inline(always)]
    pub fn is_kept(self) -> bool {
        self.is_kept
    }
}

/// A phase, numbered by [`phase`](crate::phase).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phase(pub(crate) u16);

/// The bits of a key that number call sites. The 14 above them number phases.
const SITE_BITS: u32 = 18;
pub(crate) const SITE_MASK: u32 = (1 << SITE_BITS) - 1;

/// What is entered, in one word: a call site and the phase that it begins, each as its number plus
/// one, and above them 32 bits that are the adapter's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Key(pub NonZeroU64);

impl Key {
    /// For a visit that the program makes, but that has no call site to be recorded at.
    pub const UNDEFINED: Self = Self(NonZeroU64::new(SITE_MASK as u64).unwrap());

    /// Without a `phase`, the visit stays in its caller's.
    #[inline(always)]
    pub fn new(site: Site, phase: Option<Phase>) -> Self {
        let phase = phase.map_or(0, |phase| u64::from(phase.0) + 1);
        Self(NonZeroU64::MIN.saturating_add(site.number.into()) | phase << SITE_BITS)
    }

    /// Adds the adapter's own bits, which [`innermost`](crate::innermost) gives back.
    #[inline(always)]
    pub fn with_token(self, token: u32) -> Self {
        Self(self.0 | u64::from(token) << 32)
    }

    /// The adapter's own bits.
    #[inline(always)]
    pub fn token(self) -> u32 {
        (self.0.get() >> 32) as u32
    }

    /// A number that is the same for all keys of one call site, and for no other.
    pub fn site_number(self) -> u32 {
        (self.path() & SITE_MASK).wrapping_sub(1)
    }

    /// The phase that it begins.
    pub fn phase(self) -> Option<Phase> {
        ((self.path() >> SITE_BITS) as u16).checked_sub(1).map(Phase)
    }

    /// What tells call paths apart: the site and the phase.
    #[inline(always)]
    pub(crate) fn path(self) -> u32 {
        self.0.get() as u32
    }
}

/// What a visit moved. The profile adds up the bytes, and the timeline keeps both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The other rank.
    pub peer: Option<u32>,
    /// The size.
    pub bytes: u64,
}

/// What a leave says of its visit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Moved {
    Nothing,
    /// For the profile alone.
    Bytes(u64),
    Attached(Attachment),
}

impl Moved {
    #[inline(always)]
    pub(crate) fn bytes(self) -> Option<u64> {
        match self {
            Self::Nothing => None,
            Self::Bytes(bytes) | Self::Attached(Attachment { bytes, .. }) => Some(bytes),
        }
    }
}

/// Where on the timeline a message or a collective lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    /// At this moment.
    Now,
    /// Where the innermost visit began, or at the latest event within it, which spares a reading
    /// of the clock. Use it only within a visit of a kept call site.
    Entry,
}
