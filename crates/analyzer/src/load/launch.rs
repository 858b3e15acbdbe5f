//! The files of one launch of ours.

use std::collections::BTreeMap;
use std::path::PathBuf;

use profile_format::calibration::Calibration;
use profile_format::conditions::CpuWait;
use profile_format::details::FullProfile;
use profile_format::formats::Comparison;
use profile_format::mpi_calls::MpiCalls;
use profile_format::replay::Replay;
use profile_format::study::Study;

use super::damage::Damage;

/// Each list is in rank order, holds a rank at most once, and may be empty. Every index within a
/// profile is in range, and callers come before their callees.
#[derive(Debug, Default)]
pub(crate) struct Launch {
    pub(crate) name: String,
    pub(crate) ranks: u32,
    pub(crate) folder: PathBuf,
    pub(crate) studies: Vec<Study>,
    pub(crate) profiles: Vec<FullProfile>,
    pub(crate) comparisons: Vec<Comparison>,
    /// By rank, where the study or the comparison measured it.
    pub(crate) cpu_waits: BTreeMap<u32, CpuWait>,
    /// By rank, the time of an allreduce in each round of the study.
    pub(crate) allreduces_s: BTreeMap<u32, Vec<f64>>,
    pub(crate) replays: Vec<Replay>,
    /// The longest that any rank of the study took to partition and convert, where that was stored.
    pub(crate) preparation_s: Option<f64>,
    /// Whether `tune` made it only to choose its finalists.
    pub(crate) is_screening: bool,
    /// A study's, which are the same on every rank.
    pub(crate) matrix_warnings: Vec<String>,
    pub(crate) calibration: Option<Calibration>,
    /// The timeline files in the launch's folder. They can be large, so they are left unread.
    pub(crate) timelines: Vec<PathBuf>,
    pub(crate) damage: Vec<Damage>,
}

impl Launch {
    /// Each rank that ran under `mpi-record`, with what that kept.
    pub(crate) fn mpi_calls(&self) -> impl Iterator<Item = (u32, &MpiCalls)> {
        self.profiles.iter().filter_map(|full| Some((full.profile.origin.rank, mpi_calls(full)?)))
    }
}

pub(crate) fn mpi_calls(full: &FullProfile) -> Option<&MpiCalls> {
    full.details.as_ref()?.mpi.as_ref()
}
