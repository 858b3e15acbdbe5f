//! The files of one launch of ours.

use std::collections::BTreeMap;
use std::path::PathBuf;

use profile_format::conditions::CpuWait;
use profile_format::details::FullProfile;
use profile_format::formats::Comparison;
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
    /// The timeline files in the launch's folder. They can be large, so they are left unread.
    pub(crate) timelines: Vec<PathBuf>,
    pub(crate) damage: Vec<Damage>,
}
