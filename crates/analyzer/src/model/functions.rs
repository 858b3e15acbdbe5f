//! What the samples of a run show. Times are the mean rank's.

use profile_format::samples::Activity;
use serde::Serialize;

use super::RankGroup;

#[derive(Debug)]
pub(crate) struct SampledRun {
    /// Those outside MPI, on all ranks.
    pub(crate) samples: u64,
    /// The run, MPI included.
    pub(crate) total_s: f64,
    /// By falling exclusive time.
    pub(crate) functions: Vec<FunctionTime>,
    /// In pre-order, without the very narrow ones.
    pub(crate) stacks: Vec<StackNode>,
    /// Where the slowest rank has most time beyond the mean rank's.
    pub(crate) extra: Option<ExtraTime>,
}

/// A function's time outside MPI.
#[derive(Debug, Default, Serialize)]
pub(crate) struct FunctionTime {
    pub(crate) name: String,
    pub(crate) exclusive_s: f64,
    pub(crate) inclusive_s: f64,
    /// The exclusive time's part of the run.
    pub(crate) share: f64,
    /// Half the width of the exclusive time's 95% interval.
    pub(crate) uncertainty_s: f64,
    /// The most exclusive time of any rank. This and what follows are only for the costliest.
    pub(crate) max_s: Option<f64>,
    pub(crate) max_rank: Option<u32>,
    /// Those under which it has most of its time, the innermost first.
    pub(crate) callers: Vec<String>,
    /// Whether it stands for time off the core, as `[I/O]` does.
    pub(crate) is_idle: bool,
    #[serde(skip)]
    pub(crate) by_rank: Vec<RankGroup>,
    /// The exclusive time in each launch.
    #[serde(skip)]
    pub(crate) launches_s: Vec<f64>,
}

/// A function or an MPI call under one chain of callers.
#[derive(Debug)]
pub(crate) struct StackNode {
    pub(crate) depth: usize,
    pub(crate) name: String,
    pub(crate) activity: Activity,
    /// With all that it calls.
    pub(crate) time_s: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct ExtraTime {
    pub(crate) function: String,
    pub(crate) extra_s: f64,
}
