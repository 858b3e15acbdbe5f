//! The names of things: call sites, regions and phases. Each is judged and numbered once, and
//! found again without a lock.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, OnceLock};

use profile_format::filter::{Filter, Subject};
use profile_format::profile::{FilterUse, Region};
use tracing::Metadata;

use crate::spans::Key;
use crate::{fields, lock, spread};

const SITE_TABLE: usize = 1 << 13;
/// The table stays at most three quarters full.
const MAX_SITES: usize = SITE_TABLE / 4 * 3;
const MAX_PHASES: usize = 1024;
const UNMATCHED_SHOWN: usize = 10;

/// A place in the program that makes spans.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) metadata: &'static Metadata<'static>,
    /// Nothing where the filter leaves it out.
    pub(crate) region: Option<u16>,
    pub(crate) has_phase: bool,
    /// Whether it has `bytes` or `peer`.
    pub(crate) has_values: bool,
}

impl Site {
    /// An excluded span still names the phase of those under it.
    pub(crate) fn matters(&self) -> bool {
        self.region.is_some() || self.has_phase
    }
}

#[derive(Debug)]
pub(crate) struct Catalog {
    sites: Box<[OnceLock<Site>; SITE_TABLE]>,
    /// The address of each site's metadata, if [`Self::plain_key`] may answer for it.
    plain: Box<[AtomicUsize; SITE_TABLE]>,
    phases: Box<[OnceLock<Box<str>>]>,
    filter: Option<(PathBuf, Filter)>,
    regions: Mutex<Regions>,
}

#[derive(Debug, Default)]
struct Regions {
    site_count: usize,
    kept: Vec<Region>,
    excluded: Vec<Region>,
    /// By name: the number among the kept, and whether it is among the excluded.
    seen: HashMap<String, (Option<u16>, bool)>,
    /// By rule of the filter.
    matched: Vec<bool>,
    warnings: Vec<String>,
}

impl Catalog {
    pub(crate) fn new(filter: Option<(PathBuf, Filter)>) -> Self {
        let matched = vec![false; filter.as_ref().map_or(0, |(_, filter)| filter.rules().len())];
        Self {
            sites: crate::table(OnceLock::new),
            plain: crate::table(AtomicUsize::default),
            phases: vec![OnceLock::new(); MAX_PHASES].into(),
            filter,
            regions: Mutex::new(Regions { matched, ..Regions::default() }),
        }
    }

    /// The key of all spans of a site that is kept, has no fields to read, and lies in the first
    /// place that is tried. That is nearly every span.
    #[inline(always)]
    pub(crate) fn plain_key(&self, metadata: &Metadata<'_>) -> Option<Key> {
        let address = std::ptr::from_ref(metadata).addr();
        let place = spread(address as u64, SITE_TABLE);
        (self.plain[place].load(Acquire) == address).then(|| Key::new(place as u16, None))
    }

    /// The site's number and the site, or else the number that it would get.
    #[inline(always)]
    pub(crate) fn find(&self, metadata: &Metadata<'_>) -> Result<(u16, &Site), usize> {
        let mut place = spread(std::ptr::from_ref(metadata).addr() as u64, SITE_TABLE);
        loop {
            match self.sites[place].get() {
                Some(site) if std::ptr::eq(site.metadata, metadata) => {
                    return Ok((place as u16, site));
                }
                Some(_) => place = (place + 1) % SITE_TABLE,
                None => return Err(place),
            }
        }
    }

    pub(crate) fn site(&self, number: u16) -> Option<&Site> {
        self.sites.get(usize::from(number))?.get()
    }

    /// Judges a call site, unless the table is full.
    #[cold]
    pub(crate) fn define(
        &self,
        metadata: &'static Metadata<'static>,
        role: Option<&str>,
    ) -> Option<(u16, &Site)> {
        let mut regions = lock(&self.regions);
        if let Err(place) = self.find(metadata)
            && regions.site_count < MAX_SITES
        {
            let name = format!("{}::{}", metadata.target(), metadata.name());
            let file = metadata.file().map(str::to_owned);
            let region = Region { name, file, line: metadata.line(), role: None };
            let has = |name| metadata.fields().field(name).is_some();
            regions.site_count += 1;
            let site = Site {
                metadata,
                region: regions.admit(region, role, self.filter()),
                has_phase: has("phase"),
                has_values: has("bytes") || has("peer"),
            };
            self.sites[place].get_or_init(|| site);
            if site.region.is_some() && !site.has_phase && !site.has_values {
                self.plain[place].store(std::ptr::from_ref(metadata).addr(), Release);
            }
        }
        self.find(metadata).ok()
    }

    /// The number of the region that launched some stream work, if the filter keeps it.
    pub(crate) fn region_named(&self, name: &str, role: Option<&str>) -> Option<u16> {
        let mut regions = lock(&self.regions);
        match regions.seen.get(name) {
            Some(&(number, _)) => number,
            None if regions.site_count >= MAX_SITES => None,
            None => {
                regions.site_count += 1;
                regions.admit(
                    Region { name: name.to_owned(), ..Region::default() },
                    role,
                    self.filter(),
                )
            }
        }
    }

    /// The phase's number, unless there are too many.
    pub(crate) fn phase(&self, name: &str) -> Option<u16> {
        let place =
            self.phases.iter().position(|phase| **phase.get_or_init(|| name.into()) == *name);
        place.map(|place| place as u16)
    }

    pub(crate) fn phases(&self) -> impl Iterator<Item = String> {
        self.phases.iter().map_while(|phase| Some(phase.get()?.to_string()))
    }

    /// The kept regions from number `first` on.
    pub(crate) fn regions(&self, first: usize) -> Vec<Region> {
        lock(&self.regions).kept[first..].to_vec()
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.regions).site_count == 0
    }

    pub(crate) fn filter(&self) -> Option<&Filter> {
        self.filter.as_ref().map(|(_, filter)| filter)
    }

    pub(crate) fn filter_use(&self) -> Option<FilterUse> {
        let (path, filter) = self.filter.as_ref()?;
        let regions = lock(&self.regions);
        let rules = filter.rules().iter().zip(&regions.matched);
        let unmatched = rules.filter(|(rule, matched)| !**matched && !rule.is_optional());
        let shown = unmatched.clone().take(UNMATCHED_SHOWN);
        Some(FilterUse {
            path: path.display().to_string(),
            excluded: regions.excluded.clone(),
            unmatched_count: unmatched.count() as u32,
            unmatched: shown.map(|(rule, _)| format!("line {}: {rule}", rule.line())).collect(),
        })
    }

    /// What the program's author and the filter's should know.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = lock(&self.regions).warnings.clone();
        if let Some(filter) = self.filter_use().filter(|filter| filter.unmatched_count > 0) {
            let (count, path, shown) = (filter.unmatched_count, filter.path, filter.unmatched);
            let patterns = if count == 1 { "pattern" } else { "patterns" };
            let more = if count as usize > shown.len() { "; …" } else { "" };
            let shown = shown.join("; ");
            warnings.push(format!(
                "{count} {patterns} of {path} matched nothing on rank 0 ({shown}{more})"
            ));
        }
        if self.phases[MAX_PHASES - 1].get().is_some() {
            warnings.push(format!("only the first {MAX_PHASES} phases were told apart"));
        }
        warnings
    }
}

impl Regions {
    /// Returns the region's number if it is kept. Call sites of one name are one region.
    fn admit(
        &mut self,
        mut region: Region,
        role: Option<&str>,
        filter: Option<&Filter>,
    ) -> Option<u16> {
        region.role = role.and_then(fields::role);
        if let (Some(role), None) = (role, region.role) {
            let (name, known) = (&region.name, fields::ROLES.map(|(name, _)| name).join(", "));
            self.warnings.push(format!("the role {role:?} of {name} is none of {known}"));
        }
        let excluded = filter.is_some_and(|filter| self.judge(&region, filter));
        let (number, listed_excluded) = self.seen.entry(region.name.clone()).or_default();
        if excluded {
            if !std::mem::replace(listed_excluded, true) {
                self.excluded.push(region);
            }
            return None;
        }
        Some(*number.get_or_insert_with(|| {
            self.kept.push(region);
            self.kept.len() as u16 - 1
        }))
    }

    fn judge(&mut self, region: &Region, filter: &Filter) -> bool {
        let subject = Subject::new(&region.name).file(region.file.as_deref());
        for (rule, matched) in filter.rules().iter().zip(&mut self.matched) {
            *matched = *matched || rule.matches(&subject);
        }
        filter.judge(&subject).is_excluded()
    }
}
