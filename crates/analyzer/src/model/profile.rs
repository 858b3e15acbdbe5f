//! What the profiles of a run show.

use std::collections::BTreeSet;

use profile_format::Ending;
use profile_format::conditions::CpuWait;
use profile_format::profile::Losses;
use profile_format::warning::{Cause, Warning};
use serde::Serialize;

use super::category::{Category, Parts};

/// The name of the row that is for a whole program, beside those of its phases.
pub(crate) const WHOLE_PROGRAM: &str = "whole program";

#[derive(Debug)]
pub(crate) struct MergedProfile {
    /// With the most exclusive time first.
    pub(crate) regions: Vec<RegionTime>,
    pub(crate) call_tree: Vec<CallNode>,
    pub(crate) streams: Vec<StreamWork>,
    /// For a program whose GPUs CUPTI has recorded.
    pub(crate) gpu: Option<GpuUse>,
    /// One row a backend for our benchmark. For any other program, the whole of it and each phase.
    pub(crate) breakdown: Vec<Breakdown>,
    /// Why the breakdown has no shares, if it has none.
    pub(crate) no_share: Option<NoShare>,
    /// The slowest rank first. Empty for our benchmark, which times compute on its own.
    pub(crate) rank_times: Vec<RankTime>,
    /// One for each launch. Empty for our benchmark.
    pub(crate) launch_times: Vec<ProgramTime>,
    /// How many profiles were merged: ranks times launches, if none is missing.
    pub(crate) profiles: usize,
    /// For each launch, whether all its ranks are at hand and ran to their end.
    pub(crate) finished: Vec<bool>,
    pub(crate) hosts: BTreeSet<String>,
    pub(crate) filters: BTreeSet<String>,
    pub(crate) flaws: Flaws,
}

impl MergedProfile {
    pub(crate) fn whole_program(&self) -> Option<&Parts> {
        self.breakdown.iter().find(|row| row.name == WHOLE_PROGRAM).map(|row| &row.mean)
    }

    pub(crate) fn host_regions(&self) -> impl Iterator<Item = &RegionTime> {
        self.regions.iter().filter(|region| region.stream.is_none())
    }

    /// Whether MPI's own calls are regions, so that communication needs no role from the program.
    pub(crate) fn has_mpi_calls(&self) -> bool {
        self.host_regions().any(|region| region.name.starts_with("MPI_"))
    }
}

/// A rank's time in one product of a backend, or in a program or one of its phases.
#[derive(Debug, Serialize)]
pub(crate) struct Breakdown {
    pub(crate) name: String,
    pub(crate) mean: Parts,
    /// The run's slowest rank, and so the same in every row.
    pub(crate) slowest_rank: u32,
    pub(crate) slowest: Parts,
}

/// The mean rank of one launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProgramTime {
    pub(crate) total_s: f64,
    pub(crate) communication_s: f64,
}

/// Why a rank's share of communication cannot be told from its profile.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NoShare {
    /// No region that was entered says that it communicates.
    NotMarked,
    /// Several threads communicate, and neither in turns nor alike. The bounds are shares.
    SeveralThreads { threads: usize, low: f64, high: f64 },
    /// A communicating span belongs to a future.
    Awaited { region: String },
    /// One thread communicates while another computes.
    CommunicationThread { communicating: String, computing: String },
}

/// A rank's own work, in which it waits for no other. The rank with the most is the slowest.
#[derive(Debug)]
pub(crate) struct RankTime {
    pub(crate) rank: u32,
    /// Its hosts over all launches.
    pub(crate) hosts: BTreeSet<String>,
    /// On a GPU, the time of its kernels.
    pub(crate) work_s: f64,
    /// The whole that the work is part of.
    pub(crate) total_s: f64,
}

/// What the recording left out.
#[derive(Debug, Default)]
pub(crate) struct Flaws {
    /// The communicating regions that a filter excluded.
    pub(crate) filtered_communication: BTreeSet<String>,
    pub(crate) unmatched: Option<UnmatchedPatterns>,
    /// What the recorders warned of, with the counts of all ranks added up.
    pub(crate) stored: Vec<Warning>,
    /// The losses in files of the first release, which do not give their causes.
    pub(crate) unexplained: Losses,
    pub(crate) early_end: Option<EarlyEnd>,
    /// For a program, the first launch in which ranks lacked their cores.
    pub(crate) busy: Option<BusyLaunch>,
    /// Whether every rank was stopped before it had saved any region.
    pub(crate) died_unsaved: bool,
    pub(crate) margins: Option<Margins>,
}

/// How long the mean rank ran before its recording began, and after it ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Margins {
    pub(crate) before_s: f64,
    pub(crate) after_s: f64,
}

impl Flaws {
    pub(crate) fn has_losses(&self) -> bool {
        self.unexplained != Losses::default() || self.stored.iter().any(|it| it.cause.is_loss())
    }

    /// Whether time that was communication may have been counted as own work.
    pub(crate) fn may_hide_communication(&self) -> bool {
        let hides_time =
            |cause: &Cause| cause.counts_visits() || matches!(cause, Cause::Awaited { .. });
        !self.filtered_communication.is_empty()
            || self.unexplained.visits > 0
            || self.stored.iter().any(|warning| hides_time(&warning.cause))
    }
}

/// The patterns of a filter that matched no region on any rank.
#[derive(Clone, Debug)]
pub(crate) struct UnmatchedPatterns {
    pub(crate) filter: String,
    pub(crate) count: usize,
    /// The first few.
    pub(crate) patterns: Vec<String>,
    /// Whether the program called no function hook.
    pub(crate) lacks_hooks: bool,
}

/// A launch in which ranks had to share their cores.
#[derive(Clone, Debug)]
pub(crate) struct BusyLaunch {
    pub(crate) launch: String,
    pub(crate) ranks: Vec<u32>,
    /// For how much of the time the worst off of them waited for a core.
    pub(crate) share: f64,
}

impl BusyLaunch {
    pub(crate) fn of(launch: &str, waits: impl Iterator<Item = (u32, CpuWait)>) -> Option<Self> {
        let (ranks, busy): (Vec<_>, Vec<_>) = waits.filter(|(_, wait)| wait.is_busy()).unzip();
        let share = busy.into_iter().map(CpuWait::share).reduce(f64::max)?;
        Some(Self { launch: launch.to_owned(), ranks, share })
    }
}

/// The ranks of a launch whose recordings end well before the others'.
#[derive(Clone, Debug)]
pub(crate) struct EarlyEnd {
    pub(crate) ranks: Vec<u32>,
    /// When the first of them ended.
    pub(crate) after_s: f64,
    /// How that one ended, if badly.
    pub(crate) ending: Option<Ending>,
    pub(crate) longest_s: f64,
}

/// The mean rank's. Work that overlaps counts once in each.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct GpuUse {
    pub(crate) busy_s: f64,
    pub(crate) idle_s: f64,
    pub(crate) kernels_s: f64,
    pub(crate) copies_s: f64,
    /// From the start of each of MPI's exchanges to its completion.
    pub(crate) exchanges_s: f64,
    /// The part of that in which a kernel ran.
    pub(crate) hidden_s: f64,
}

/// One kind of work on one stream, for one visit.
#[derive(Debug, Serialize)]
pub(crate) struct StreamWork {
    pub(crate) stream: String,
    pub(crate) name: String,
    pub(crate) visits: u64,
    /// The host's regions that launched it.
    pub(crate) launched_by: Vec<String>,
    pub(crate) launch_s: Option<f64>,
    pub(crate) device_s: f64,
}

/// A region on the host or on one stream, summed over everything else.
#[derive(Debug, Default, Serialize)]
pub(crate) struct RegionTime {
    pub(crate) name: String,
    pub(crate) stream: Option<String>,
    pub(crate) visits: u64,
    /// A recursive region's time counts once.
    pub(crate) inclusive_s: f64,
    pub(crate) exclusive_s: f64,
    pub(crate) bytes: u64,
    /// Inside one of PETSc's events.
    pub(crate) flops: u64,
    #[serde(skip)]
    pub(crate) launched_by: BTreeSet<String>,
    /// The part of `exclusive_s` in each category, by the roles of its call paths.
    #[serde(skip)]
    pub(crate) parts: Parts,
    /// Each launch's part of `inclusive_s`.
    #[serde(skip)]
    pub(crate) launches_s: Vec<f64>,
    /// In the mean launch, by rising rank, and without ranks that left no profile. Empty for the shortest of very many.
    #[serde(skip)]
    pub(crate) by_rank: Vec<RankGroup>,
}

/// A region on one rank, or on several neighbouring ones where there are many.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RankGroup {
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) inclusive: RankSpread,
    pub(crate) exclusive: RankSpread,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RankSpread {
    pub(crate) min_s: f64,
    pub(crate) mean_s: f64,
    pub(crate) max_s: f64,
    pub(crate) max_rank: u32,
}

impl RegionTime {
    /// What most of its own time is spent on.
    pub(crate) fn main_category(&self) -> Category {
        self.parts.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Category::NoRole, |it| it.0)
    }

    pub(crate) fn is_start_up(&self) -> bool {
        self.parts.get(Category::StartUp).is_some()
    }
}

/// A call path. The list is in pre-order; `min_s`, `mean_s` and `max_s` are over ranks.
#[derive(Debug, Serialize)]
pub(crate) struct CallNode {
    pub(crate) depth: usize,
    pub(crate) name: String,
    pub(crate) phase: Option<String>,
    pub(crate) location: Place,
    pub(crate) visits: u64,
    pub(crate) min_s: f64,
    pub(crate) mean_s: f64,
    pub(crate) max_s: f64,
    pub(crate) max_rank: u32,
    pub(crate) mean_exclusive_s: f64,
}

/// Where a call path ran.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    MainThread,
    OtherThreads,
    Stream(String),
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::MainThread => write!(f, "main thread"),
            Self::OtherThreads => write!(f, "other threads"),
            Self::Stream(name) => write!(f, "stream {name}"),
        }
    }
}

impl Serialize for Place {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
