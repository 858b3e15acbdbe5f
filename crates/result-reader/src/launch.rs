//! The files of one launch of ours.

use std::path::PathBuf;

use profile_format::calibration::Calibration;
use profile_format::conditions::{Conditions, CpuWait};
use profile_format::formats::Comparison;
use profile_format::mpi_calls::MpiCalls;
use profile_format::profile::Profile;
use profile_format::replay::Replay;
use profile_format::study::Study;

use crate::Damage;
use crate::exchanges::{self, Exchanges};

/// Each list is in rank order, holds a rank at most once, and may be empty. Every index within a
/// profile is in range, and callers come before their callees.
#[derive(Debug, Default)]
pub struct Launch {
    pub name: String,
    pub ranks: u32,
    pub folder: PathBuf,
    pub studies: Vec<Study>,
    pub profiles: Vec<Profile>,
    pub comparisons: Vec<Comparison>,
    /// The timeline files in the launch's folder. They can be large, so they are left unread.
    pub timelines: Vec<PathBuf>,
    pub damage: Vec<Damage>,
}

impl Launch {
    /// Each rank that ran under `mpi-record`, with what that kept.
    pub fn mpi_calls(&self) -> impl Iterator<Item = (u32, &MpiCalls)> {
        self.profiles
            .iter()
            .filter_map(|profile| Some((profile.origin.rank, profile.mpi.as_ref()?)))
    }

    /// What its ranks repeat, joined.
    pub fn exchanges(&self) -> Exchanges {
        let is_finished = self.profiles.iter().all(|profile| profile.complete);
        exchanges::join(self.mpi_calls(), is_finished)
    }

    fn conditions(&self) -> impl Iterator<Item = (u32, &Conditions)> {
        let of_studies = self.studies.iter().map(|it| (it.origin.rank, &it.conditions));
        of_studies.chain(self.comparisons.iter().map(|it| (it.origin.rank, &it.conditions)))
    }

    /// By rank, where the study or the comparison measured it.
    pub fn cpu_waits(&self) -> impl Iterator<Item = (u32, CpuWait)> {
        self.conditions().filter_map(|(rank, conditions)| Some((rank, conditions.cpu_wait?)))
    }

    /// Whether any rank had to share its cores while it was timed.
    pub fn is_busy(&self) -> bool {
        self.cpu_waits().any(|(_, wait)| wait.is_busy())
    }

    /// Whether `tune` made it only to choose its finalists.
    pub fn is_screening(&self) -> bool {
        self.conditions().any(|(_, conditions)| conditions.is_screening)
    }

    /// The longest that any rank took to partition and convert, where that was stored.
    pub fn preparation_s(&self) -> Option<f64> {
        self.conditions().filter_map(|(_, conditions)| conditions.preparation_s).reduce(f64::max)
    }

    pub fn calibration(&self) -> Option<&Calibration> {
        self.conditions().find_map(|(_, conditions)| conditions.calibration.as_ref())
    }

    pub fn replays(&self) -> impl Iterator<Item = &Replay> {
        self.conditions().filter_map(|(_, conditions)| conditions.replay.as_ref())
    }
}

/// The launch whose messages a report shows and a replay sends: the latest of those with the most
/// ranks at hand.
pub fn latest_recording<'a>(launches: impl IntoIterator<Item = &'a Launch>) -> Option<&'a Launch> {
    let recorded = launches.into_iter().filter(|launch| launch.mpi_calls().next().is_some());
    recorded.max_by_key(|launch| (launch.mpi_calls().count(), launch.profiles[0].began_ns))
}
