//! Call sites, regions and phases. Each is judged and numbered once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use profile_format::filter::{Filter, Subject};
use profile_format::profile::RegionKind;
use profile_format::profile::{FilterUse, Region, Role};
use profile_format::warning::Cause;

use crate::hot::call_tree::Target;
use crate::shared::budget::Budget;
use crate::shared::sync::lock;
use crate::signal_safe::key::{Phase, Site};

/// A key has 18 bits for a call site.
const MAX_SITES: u32 = 250_000;
const MAX_PHASES: u32 = 8192;
/// What a phase takes in tables, besides the copies of its name.
const PHASE_BYTES: usize = 256;
const UNMATCHED_SHOWN: usize = 10;

#[derive(Debug)]
pub(crate) struct Definitions {
    filter: Option<(PathBuf, Filter)>,
    regions: Mutex<Regions>,
    phases: Mutex<Phases>,
}

#[derive(Debug, Default)]
struct Regions {
    sites: Vec<Target>,
    kept: Vec<Region>,
    excluded: Vec<Region>,
    by_name: HashMap<String, Vec<Seen>>,
    /// By rule of the filter.
    matched: Vec<bool>,
    has_functions: bool,
}

/// One role of a name. A file rule may keep one of its call sites and exclude another.
#[derive(Debug)]
struct Seen {
    role: Option<Role>,
    kept_as: Option<u32>,
    is_listed_as_excluded: bool,
}

#[derive(Debug, Default)]
struct Phases {
    names: Vec<String>,
    numbers: HashMap<String, Phase>,
}

impl Definitions {
    pub(crate) fn new(filter: Option<(PathBuf, Filter)>) -> Self {
        let matched = vec![false; filter.as_ref().map_or(0, |(_, filter)| filter.rules().len())];
        let regions = Mutex::new(Regions { matched, ..Regions::default() });
        Self { filter, regions, phases: Mutex::default() }
    }

    /// Why a visit can have no call site.
    pub(crate) const TOO_MANY_SITES: Cause = Cause::CallSites { limit: MAX_SITES };

    pub(crate) fn define(&self, region: Region) -> Option<Site> {
        lock(&self.regions).define(region, self.filter())
    }

    pub(crate) fn target(&self, site: u32) -> Target {
        lock(&self.regions).sites.get(site as usize).copied().unwrap_or_default()
    }

    /// The number of the region that launched some stream work, if the filter keeps it.
    pub(crate) fn region_named(
        &self,
        name: &str,
        role: Option<Role>,
    ) -> Result<Option<u32>, Cause> {
        let mut regions = lock(&self.regions);
        if let Some(seen) = regions.by_name.get(name) {
            return Ok(seen.iter().find(|seen| seen.role == role).unwrap_or(&seen[0]).kept_as);
        }
        let region = Region { role, ..Region::named(name) };
        let site = regions.define(region, self.filter()).ok_or(Self::TOO_MANY_SITES)?;
        Ok(regions.sites[site.number as usize].region)
    }

    pub(crate) fn phase(&self, name: String, budget: &Budget) -> Result<Phase, Cause> {
        let mut phases = lock(&self.phases);
        let next = Phase(phases.names.len() as u16);
        match phases.numbers.get(&name) {
            Some(&phase) => Ok(phase),
            None if u32::from(next.0) == MAX_PHASES => {
                Err(Cause::Phases { limit: Some(MAX_PHASES) })
            }
            None if !budget.take(PHASE_BYTES + 5 * name.len()) => {
                Err(Cause::Phases { limit: None })
            }
            None => {
                phases.names.push(name.clone());
                phases.numbers.insert(name, next);
                Ok(next)
            }
        }
    }

    /// The phases from number `first` on.
    pub(crate) fn phases(&self, first: usize) -> Vec<String> {
        lock(&self.phases).names[first..].to_vec()
    }

    /// The kept regions from number `first` on.
    pub(crate) fn regions(&self, first: usize) -> Vec<Region> {
        lock(&self.regions).kept[first..].to_vec()
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.regions).sites.is_empty()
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
            lacks_hooks: !regions.has_functions && regions.kept.iter().any(is_mpi_start),
            unmatched_count: unmatched.count() as u32,
            unmatched: shown.map(|(rule, _)| format!("line {}: {rule}", rule.line())).collect(),
        })
    }
}

fn is_mpi_start(region: &Region) -> bool {
    region.kind == Some(RegionKind::Startup) && region.name.starts_with("MPI_")
}

impl Regions {
    fn define(&mut self, region: Region, filter: Option<&Filter>) -> Option<Site> {
        use Role::{Communication, Pack, Start, Wait};
        let number = self.sites.len() as u32;
        if number == MAX_SITES {
            return None;
        }
        self.has_functions |= region.kind == Some(RegionKind::Function);
        let communicates = matches!(region.role, Some(Communication | Pack | Start | Wait));
        let region = self.admit(region, filter);
        self.sites.push(Target { region, communicates: communicates && region.is_some() });
        Some(Site { number, is_kept: region.is_some() })
    }

    /// Returns the region's number if it is kept.
    fn admit(&mut self, region: Region, filter: Option<&Filter>) -> Option<u32> {
        let is_excluded = filter.is_some_and(|filter| self.judge(&region, filter))
            && !region.kind.is_some_and(RegionKind::is_apart);
        let role = region.role;
        let roles = self.by_name.entry(region.name.to_string()).or_default();
        let place = roles.iter().position(|seen| seen.role == role).unwrap_or_else(|| {
            roles.push(Seen { role, kept_as: None, is_listed_as_excluded: false });
            roles.len() - 1
        });
        if is_excluded {
            if !std::mem::replace(&mut roles[place].is_listed_as_excluded, true) {
                self.excluded.push(region);
            }
            return None;
        }
        Some(*roles[place].kept_as.get_or_insert_with(|| {
            self.kept.push(region);
            self.kept.len() as u32 - 1
        }))
    }

    fn judge(&mut self, region: &Region, filter: &Filter) -> bool {
        let subject = Subject::new(&region.name)
            .file(region.file.as_deref())
            .mangled(region.mangled.as_deref());
        for (rule, matched) in filter.rules().iter().zip(&mut self.matched) {
            *matched = *matched || rule.matches(&subject);
        }
        filter.judge(&subject).is_excluded()
    }
}
