//! The recorded exchanges that a study replayed.

use serde::Serialize;
use std::collections::BTreeMap;

/// Times are the mean rank's, over the whole recorded run.
#[derive(Debug, Serialize)]
pub(crate) struct RecordedExchange {
    pub(crate) program: String,
    pub(crate) launch: String,
    pub(crate) library: String,
    /// Its place among the program's `exchanges`, from 1 for the costliest.
    pub(crate) number: u32,
    pub(crate) exchanges: u32,
    pub(crate) place: String,
    pub(crate) calls: Vec<String>,
    pub(crate) count: u64,
    /// The part of the program's time in exchanges that was replayed, where that was stored.
    pub(crate) covered_share: Option<f64>,
    /// The replayed exchanges. `number`, `place` and `calls` are the first one's.
    pub(crate) parts: Vec<RecordedPart>,
    /// Which of PETSc and PSBLAS the program sends them through.
    pub(crate) libraries: Vec<String>,
    /// Without start-up and shut-down.
    pub(crate) run_s: f64,
    /// In the exchange's calls, waiting included.
    pub(crate) calls_s: f64,
    /// The most that the run can shrink by. No rank saves more than its time in these calls, and
    /// the rank that is least in MPI still has its own work to do.
    #[serde(skip)]
    pub(crate) ceiling_s: f64,
    pub(crate) allreduces: f64,
    /// In those, waiting included.
    pub(crate) allreduces_s: f64,
    /// Whether any recorded rank waited for its core.
    pub(crate) was_busy: bool,
    /// How the replay's ranks share hosts otherwise than the recorded ones, if they do.
    pub(crate) other_placement: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct RecordedPart {
    pub(crate) number: u32,
    pub(crate) place: String,
    pub(crate) count: u64,
    pub(crate) calls_s: f64,
    /// By backend, the slowest rank's median for one repetition.
    pub(crate) replayed_s: BTreeMap<String, f64>,
}
