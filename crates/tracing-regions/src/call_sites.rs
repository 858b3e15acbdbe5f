//! The places in a program that make spans. Each is defined to the recorder once, and found again
//! without a lock.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use profile_format::profile::Region;
use profile_format::warning::Cause;
use region_recorder::{Key, Site, Table, spread};
use tracing::Metadata;

use crate::fields::{self, Meaning};

/// How many of a call site's first spans are examined for what would make its figures mislead.
const EXAMINED_SPANS: u32 = 32;
const PLAIN_PLACES: usize = 1 << 13;

static BY_ADDRESS: Table<CallSite> = Table::new();
static BY_NUMBER: Table<&CallSite> = Table::new();
/// For [`plain_key`]: the address of a site's metadata, and below it the 16 bits of its key.
static PLAIN: [AtomicU64; PLAIN_PLACES] = [const { AtomicU64::new(0) }; PLAIN_PLACES];

#[derive(Debug)]
pub(crate) struct CallSite {
    pub(crate) metadata: &'static Metadata<'static>,
    /// Nothing where the recorder had no number for it.
    pub(crate) site: Option<Site>,
    pub(crate) meaning: Meaning,
    pub(crate) has_phase: bool,
    /// Whether it has `bytes` or `peer`.
    pub(crate) has_values: bool,
    spans: AtomicU32,
    /// One bit for each [`Fault`] that has been warned of.
    faults: AtomicU8,
}

/// What a call site is warned of, once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault<'a> {
    Value { field: &'a str, value: &'a str },
    LateField(&'a str),
    ChangingRole,
    Awaited,
}

fn address(metadata: &Metadata<'_>) -> u64 {
    std::ptr::from_ref(metadata).addr() as u64
}

/// The key of all spans of a site that is kept, has been examined, has no fields to read, and was
/// first in its place of the table. That is nearly every span.
#[inline(always)]
pub(crate) fn plain_key(metadata: &Metadata<'_>) -> Option<Key> {
    let address = address(metadata);
    let key = PLAIN[spread(address, PLAIN_PLACES)].load(Acquire) ^ address << 16;
    // One comparison for both bounds.
    if key.wrapping_sub(1) >= u16::MAX.into() {
        return None;
    }
    NonZeroU64::new(key).map(Key)
}

#[inline]
pub(crate) fn find(metadata: &Metadata<'_>) -> Option<&'static CallSite> {
    BY_ADDRESS.get(address(metadata))
}

pub(crate) fn of_key(key: Key) -> Option<&'static CallSite> {
    BY_NUMBER.get(key.site_number().into()).copied()
}

/// Has the recorder judge a call site, whose spans have this `role`.
#[cold]
pub(crate) fn define(
    metadata: &'static Metadata<'static>,
    role: Option<&str>,
) -> &'static CallSite {
    let meaning = role.and_then(fields::role);
    let call_site = BY_ADDRESS.get_or_insert_with(address(metadata), || {
        let meaning @ (role, kind) = meaning.unwrap_or_default();
        let (file, line) = (metadata.file().map(Into::into), metadata.line());
        let region =
            Region { name: region_name(metadata).into(), file, line, role, kind, mangled: None };
        let has = |name| metadata.fields().field(name).is_some();
        CallSite {
            metadata,
            site: region_recorder::define(region),
            meaning,
            has_phase: has("phase"),
            has_values: has("bytes") || has("peer"),
            spans: 0.into(),
            faults: 0.into(),
        }
    });
    if let Some(site) = call_site.site {
        BY_NUMBER.get_or_insert_with(Key::new(site, None).site_number().into(), || call_site);
    }
    if let (Some(value), None) = (role, meaning) {
        call_site.warn(Fault::Value { field: "role", value });
    }
    call_site
}

fn region_name(metadata: &Metadata<'_>) -> String {
    format!("{}::{}", metadata.target(), metadata.name())
}

impl CallSite {
    pub(crate) fn is_kept(&self) -> bool {
        self.site.is_some_and(Site::is_kept)
    }

    /// An excluded span still names the phase of those under it, and an undefined one is counted.
    pub(crate) fn matters(&self) -> bool {
        self.site.is_none_or(Site::is_kept) || self.has_phase
    }

    /// Counts a new span, and says whether it is one of those to examine.
    #[inline]
    pub(crate) fn is_examining(&self) -> bool {
        self.spans.load(Relaxed) < EXAMINED_SPANS && self.count_examined()
    }

    #[cold]
    fn count_examined(&self) -> bool {
        let is_last = self.spans.fetch_add(1, Relaxed) == EXAMINED_SPANS - 1;
        if let Some(site) = self.site.filter(|site| is_last && site.is_kept())
            && !self.has_phase
            && !self.has_values
            && Key::new(site, None).0.get() <= u16::MAX.into()
        {
            let address = address(self.metadata);
            let entry = address << 16 | Key::new(site, None).0.get();
            let _ =
                PLAIN[spread(address, PLAIN_PLACES)].compare_exchange(0, entry, Release, Relaxed);
        }
        self.is_kept()
    }

    #[cold]
    pub(crate) fn warn(&self, fault: Fault<'_>) {
        let bit = match fault {
            Fault::Value { field: "role", .. } => 1,
            Fault::Value { field: "bytes", .. } => 2,
            Fault::Value { .. } => 4,
            Fault::LateField(_) => 8,
            Fault::ChangingRole => 16,
            Fault::Awaited => 32,
        };
        if self.faults.fetch_or(bit, Relaxed) & bit != 0 {
            return;
        }
        let region = region_name(self.metadata);
        let cause = match fault {
            Fault::Value { field, value } => return fields::warn_of_value(region, field, value),
            Fault::LateField(field) => Cause::LateField { region, field: field.to_owned() },
            Fault::ChangingRole => Cause::ChangingRole { region },
            Fault::Awaited => Cause::Awaited { region },
        };
        region_recorder::warn(cause, 1);
    }
}
