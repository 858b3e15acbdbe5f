//! Regions that a program or a library names at run time.

use std::hash::BuildHasher;

use profile_format::profile::Region;
use profile_format::warning::Cause;
use region_recorder::{Key, Site, Table};
use rustc_hash::FxBuildHasher;

use super::recording;

/// What a region takes in the tables, besides the copies of its name.
const REGION_BYTES: usize = 256;

/// Has the recorder number a region, and begins the recording if need be. Nothing where it has no
/// room, which is counted.
#[cold]
pub(crate) fn define(region: Region) -> Option<Site> {
    if !recording::begin() {
        return None;
    }
    if !region_recorder::take_memory(REGION_BYTES + 3 * region.name.len()) {
        region_recorder::warn(Cause::Memory, 1);
        return None;
    }
    let site = region_recorder::define(region);
    if site.is_none() {
        region_recorder::enter(Key::UNDEFINED);
    }
    site
}

/// One source's regions, which are found by their names without a lock.
pub(crate) struct NamedRegions {
    prefix: &'static str,
    by_name: Table<(Box<[u8]>, Site)>,
}

impl NamedRegions {
    pub(crate) const fn new(prefix: &'static str) -> Self {
        Self { prefix, by_name: Table::new() }
    }

    pub(crate) fn known(&self, name: &[u8]) -> Option<Site> {
        self.search(name).ok()
    }

    /// Defines it the first time.
    pub(crate) fn site(&self, name: &[u8]) -> Option<Site> {
        if let Some(site) = self.known(name) {
            return Some(site);
        }
        let site =
            define(Region::named(&format!("{}{}", self.prefix, String::from_utf8_lossy(name))))?;
        // Another thread may take the free key first.
        loop {
            match self.search(name) {
                Ok(site) => return Some(site),
                Err(free) => _ = self.by_name.get_or_insert_with(free, || (name.into(), site)),
            }
        }
    }

    /// The region's site, or else the key that is free for it.
    fn search(&self, name: &[u8]) -> Result<Site, u64> {
        let mut key = FxBuildHasher.hash_one(name);
        while let Some((found, site)) = self.by_name.get(key) {
            if **found == *name {
                return Ok(*site);
            }
            key = key.wrapping_add(1);
        }
        Err(key)
    }

    /// Enters the region, unless the filter excludes it. Returns what is to be left.
    pub(crate) fn enter(&self, name: &[u8]) -> Option<Key> {
        let key = Key::new(self.site(name).filter(|site| site.is_kept())?, None);
        region_recorder::enter(key);
        Some(key)
    }
}

/// Leaves what [`NamedRegions::enter`] has entered.
pub(crate) fn leave(key: Option<Key>) {
    if let Some(key) = key {
        region_recorder::leave(key);
    }
}
