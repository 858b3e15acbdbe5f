//! What an adapter is told when it fills in its own section of the profile.

use std::collections::HashMap;

use crate::signal_safe::key::Site;

/// A call site's figures, over all threads and call paths.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SiteTotal {
    /// How often it was entered.
    pub visits: u64,
    /// The time inside it.
    pub inclusive_s: f64,
    /// The sum of what was attached to its visits.
    pub bytes: u64,
    /// How long a visit has lasted that is still open.
    pub open_s: Option<f64>,
}

/// The figures of every call site, as the profile that is being saved has them.
#[derive(Debug, Default)]
pub struct Totals {
    pub(crate) sites: HashMap<u32, SiteTotal>,
    pub(crate) tick_s: f64,
    pub(crate) is_urgent: bool,
}

impl Totals {
    /// The length of one of the [`ticks`](crate::ticks).
    pub fn tick_s(&self) -> f64 {
        self.tick_s
    }

    /// Whether the process is about to end, and waits only a few seconds for this save.
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    /// All zeros for a site that has not been entered.
    pub fn of(&self, site: Site) -> SiteTotal {
        self.sites.get(&site.number).copied().unwrap_or_default()
    }
}
