//! What `mpi-record` adds to the profiles of a run.

use std::collections::BTreeSet;

use result_reader::exchanges::PairMessage;
use serde::Serialize;

#[derive(Debug)]
pub(crate) struct MpiProfile {
    pub(crate) libraries: BTreeSet<String>,
    /// The costliest first, without those of start-up and shut-down.
    pub(crate) call_sites: Vec<CallSiteTime>,
    /// The launch that the sizes, the exchanges and the run's traffic are from.
    pub(crate) launch: String,
    /// In rising order, and without the classes that have no message.
    pub(crate) sizes: Vec<SizeClass>,
    /// The costliest first.
    pub(crate) exchanges: Vec<RepeatedExchange>,
    /// The traffic that belongs to none of them.
    pub(crate) rest: TrafficRest,
    /// The most of the run that exchanges which cost nothing would save.
    pub(crate) exchange_ceiling: Option<f64>,
    /// Likewise for allreduces.
    pub(crate) allreduce_ceiling: Option<f64>,
    /// Whether a missing rank or a limit of the recorder may hide exchanges, or parts of them.
    pub(crate) may_lack_exchanges: bool,
    /// Whether the launches that finished called other MPI functions, or sent other amounts.
    pub(crate) launches_differ: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct TrafficRest {
    pub(crate) messages: u64,
    pub(crate) bytes: u64,
}

/// One line's calls of one MPI function. Times are a rank's in the mean launch.
#[derive(Debug, Default, Serialize)]
pub(crate) struct CallSiteTime {
    pub(crate) call: String,
    /// Such as `exchange (halo.c:41)`.
    pub(crate) place: String,
    #[serde(skip)]
    pub(crate) brief_place: String,
    /// The innermost first.
    pub(crate) callers: Vec<String>,
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
    pub(crate) object: String,
    pub(crate) offset: u64,
    /// False for file I/O, which is the program's own work.
    pub(crate) is_communication: bool,
    /// This and the bytes are summed over ranks and launches, as a region's are.
    pub(crate) visits: u64,
    pub(crate) sent_bytes: u64,
    pub(crate) received_bytes: u64,
    pub(crate) min_s: f64,
    pub(crate) mean_s: f64,
    pub(crate) max_s: f64,
    pub(crate) max_rank: u32,
    /// Of the mean rank's run. There is none where threads were in MPI side by side.
    pub(crate) share: Option<f64>,
}

/// The messages whose sizes lie between two powers of two.
#[derive(Debug, Serialize)]
pub(crate) struct SizeClass {
    pub(crate) least_bytes: u64,
    pub(crate) most_bytes: u64,
    pub(crate) messages: u64,
    pub(crate) bytes: u64,
}

/// A set of messages that the program repeats. Times are means over the ranks that take part.
#[derive(Debug, Serialize)]
pub(crate) struct RepeatedExchange {
    /// What `spmv-bench --exchange` takes.
    pub(crate) number: usize,
    pub(crate) place: String,
    #[serde(skip)]
    pub(crate) brief_place: String,
    /// The innermost first.
    pub(crate) callers: Vec<String>,
    pub(crate) calls: Vec<String>,
    pub(crate) count: u64,
    /// Of all its messages in all repetitions.
    pub(crate) total_bytes: u64,
    pub(crate) ranks_taking_part: usize,
    /// This and the next are for one repetition, over all ranks.
    pub(crate) messages: usize,
    pub(crate) bytes: u64,
    /// The smallest and the largest message of any repetition.
    pub(crate) least_bytes: u64,
    pub(crate) most_bytes: u64,
    /// The time in its calls, in the mean repetition and in the shortest.
    pub(crate) calls_s: f64,
    pub(crate) least_calls_s: f64,
    /// Between start and wait, in the mean repetition.
    pub(crate) compute_s: f64,
    /// Its calls' part of the run, over all ranks.
    pub(crate) share: Option<f64>,
    #[serde(skip)]
    pub(crate) pairs: Vec<PairMessage>,
}
