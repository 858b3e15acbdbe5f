//! Where the time goes.

use profile_format::profile::Role;
use serde::{Serialize, Serializer};

/// What a stretch of host time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Category {
    Compute,
    Pack,
    Start,
    Wait,
    Communication,
    Copy,
    DeviceWait,
    Other,
}

impl Category {
    pub(crate) const ALL: [Self; 8] = [
        Self::Compute,
        Self::Pack,
        Self::Start,
        Self::Wait,
        Self::Communication,
        Self::Copy,
        Self::DeviceWait,
        Self::Other,
    ];

    pub(crate) fn of(role: Option<Role>) -> Self {
        match role {
            Some(Role::Compute) => Self::Compute,
            Some(Role::Pack) => Self::Pack,
            Some(Role::Start) => Self::Start,
            Some(Role::Wait) => Self::Wait,
            Some(Role::Communication) => Self::Communication,
            Some(Role::Copy) => Self::Copy,
            Some(Role::DeviceWait) => Self::DeviceWait,
            _ => Self::Other,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Pack => "pack",
            Self::Start => "start",
            Self::Wait => "wait",
            Self::Communication => "communication",
            Self::Copy => "copies",
            Self::DeviceWait => "device wait",
            Self::Other => "other",
        }
    }

    pub(crate) fn is_communication(self) -> bool {
        !matches!(self, Self::Compute | Self::DeviceWait | Self::Other)
    }
}

/// Seconds in each [`Category`] that any region was recorded for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts(pub(crate) [Option<f64>; Category::ALL.len()]);

impl Parts {
    pub(crate) fn get(&self, category: Category) -> Option<f64> {
        self.0[category as usize]
    }

    pub(crate) fn add(&mut self, category: Category, seconds: f64) {
        *self.0[category as usize].get_or_insert(0.0) += seconds;
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.iter().flatten().sum()
    }

    /// The share of communication, if any region was marked as such.
    pub(crate) fn communication_share(&self) -> Option<f64> {
        let parts = Category::ALL.into_iter().filter(|category| category.is_communication());
        let seconds = parts.filter_map(|category| self.get(category)).reduce(|a, b| a + b)?;
        crate::stats::ratio(seconds, self.total())
    }
}

impl Serialize for Parts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let key = |category: Category| format!("{}_s", category.name().replace(' ', "_"));
        let parts = Category::ALL.map(|category| (key(category), self.get(category)));
        let sums =
            [("total_s", Some(self.total())), ("communication_share", self.communication_share())];
        serializer
            .collect_map(parts.into_iter().chain(sums.map(|(key, sum)| (key.to_owned(), sum))))
    }
}

/// The name of the [`Breakdown`] and the [`Efficiency`] of a whole program.
pub(crate) const WHOLE_PROGRAM: &str = "whole program";

/// The first thread's time in one product of a backend, or in a phase of a program.
#[derive(Debug, Serialize)]
pub(crate) struct Breakdown {
    pub(crate) name: String,
    pub(crate) mean: Parts,
    pub(crate) slowest_rank: u32,
    pub(crate) slowest: Parts,
}

/// The POP metrics.
#[derive(Debug, Serialize)]
pub(crate) struct Efficiency {
    pub(crate) name: String,
    pub(crate) load_balance: f64,
    pub(crate) communication_efficiency: f64,
    pub(crate) parallel_efficiency: f64,
}

impl Efficiency {
    /// From the mean and the longest compute time of a rank, and the run time.
    pub(crate) fn new(name: &str, mean_s: f64, max_s: f64, run_s: f64) -> Option<Self> {
        // Compute alone is timed in blocks of its own, so noise can put it above the run time.
        let load_balance = crate::stats::ratio(mean_s, max_s)?.min(1.0);
        let communication_efficiency = crate::stats::ratio(max_s, run_s)?.min(1.0);
        let parallel_efficiency = load_balance * communication_efficiency;
        Some(Self {
            name: name.to_owned(),
            load_balance,
            communication_efficiency,
            parallel_efficiency,
        })
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Bandwidth {
    pub(crate) bytes_per_s: f64,
    pub(crate) limit_bytes_per_s: Option<f64>,
    pub(crate) share: Option<f64>,
}

impl Bandwidth {
    /// From each rank's bytes a product and measured limit, and the time of a product.
    pub(crate) fn new(
        ranks: impl Iterator<Item = (u64, Option<f64>)> + Clone,
        product_s: f64,
    ) -> Option<Self> {
        let bytes = ranks.clone().map(|(bytes, _)| bytes as f64).sum();
        let bytes_per_s = crate::stats::ratio(bytes, product_s).filter(|&rate| rate > 0.0)?;
        let limit: Option<f64> = ranks.map(|(_, limit)| limit).sum();
        let share = limit.and_then(|limit| crate::stats::ratio(bytes_per_s, limit));
        Some(Self { bytes_per_s, limit_bytes_per_s: limit, share })
    }
}

/// The mean wait of one phase, split by a timeline.
#[derive(Debug, Serialize)]
pub(crate) struct Waiting {
    pub(crate) name: String,
    pub(crate) waits: u64,
    /// Before the last neighbour had sent.
    pub(crate) late_s: f64,
    /// After that.
    pub(crate) transfer_s: f64,
    /// The part of the start before it in which the last neighbour had not sent either.
    pub(crate) late_in_start_s: f64,
    /// The rank that was waited for longest.
    pub(crate) latest_rank: Option<u32>,
    pub(crate) clock_uncertainty_s: Option<f64>,
}

/// One kind of work on one stream, for one visit.
#[derive(Debug, Serialize)]
pub(crate) struct StreamWork {
    pub(crate) stream: String,
    pub(crate) name: String,
    pub(crate) visits: u64,
    pub(crate) launch_s: Option<f64>,
    pub(crate) device_s: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct SlowRank {
    pub(crate) rank: u32,
    pub(crate) host: String,
    pub(crate) compute_s: f64,
    /// How far that is above the mean rank's, as a share.
    pub(crate) above_mean: f64,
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
    /// Each launch's part of `inclusive_s`.
    #[serde(skip)]
    pub(crate) launches_s: Vec<f64>,
}

/// A call path. The list is in pre-order; `min_s`, `mean_s` and `max_s` are over ranks.
#[derive(Debug, Serialize)]
pub(crate) struct CallNode {
    pub(crate) depth: usize,
    pub(crate) name: String,
    pub(crate) phase: Option<String>,
    pub(crate) location: String,
    pub(crate) visits: u64,
    pub(crate) min_s: f64,
    pub(crate) mean_s: f64,
    pub(crate) max_s: f64,
    pub(crate) max_rank: u32,
    pub(crate) mean_exclusive_s: f64,
}

/// A short, typical stretch of a timeline. Times count from its start.
#[derive(Debug, Default)]
pub(crate) struct Excerpt {
    pub(crate) phase: Option<String>,
    pub(crate) length_s: f64,
    pub(crate) lanes: Vec<Lane>,
    /// The lane and the time of each message's send, and of its receive.
    pub(crate) messages: Vec<[(usize, f64); 2]>,
}

/// One rank's first thread, or one of its streams.
#[derive(Debug)]
pub(crate) struct Lane {
    pub(crate) label: String,
    pub(crate) spans: Vec<Span>,
}

#[derive(Debug)]
pub(crate) struct Span {
    pub(crate) name: String,
    pub(crate) category: Category,
    pub(crate) depth: usize,
    pub(crate) begin_s: f64,
    pub(crate) end_s: f64,
}
