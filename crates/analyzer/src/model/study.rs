//! What a study of backends measured.

use profile_format::study::{BackendOutcome, Schedule};

use super::placement::LaunchSetup;
use super::profile::RankTime;
use super::replay::RecordedExchange;
use super::timings::Timings;

/// PSBLAS's printout gives only the first three fields.
#[derive(Debug, Default)]
pub(crate) struct BackendStudy {
    /// The samples that are judged.
    pub(crate) timings: Timings,
    /// Each backend's outcome over all ranks and launches.
    pub(crate) outcomes: Vec<BackendOutcome>,
    pub(crate) has_halo: bool,
    /// The samples of launches whose cores were busy, where other launches had theirs.
    pub(crate) set_aside: Timings,
    /// Whether it only checked the backends, and planned no rounds.
    pub(crate) is_soak: bool,
    /// Whether it has only the short launches by which `tune` chooses its finalists.
    pub(crate) is_screening: bool,
    pub(crate) setups: Vec<LaunchSetup>,
    pub(crate) schedules: Vec<Schedule>,
    /// The lowest rank at hand, and how it stored its rows.
    pub(crate) layout: Option<(u32, String)>,
    /// Each rank's time for a product with no exchange, the slowest rank first.
    pub(crate) rank_times: Vec<RankTime>,
    /// What it replayed, if it had no matrix.
    pub(crate) replay: Option<RecordedExchange>,
}

impl BackendStudy {
    /// The launch that has the most ranks at hand, for what is the same in every launch.
    pub(crate) fn fullest_setup(&self) -> Option<&LaunchSetup> {
        self.setups.iter().max_by_key(|setup| setup.places.len())
    }
}
