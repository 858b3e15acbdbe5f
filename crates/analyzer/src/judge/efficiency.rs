//! How well a run uses its ranks and its memory.

use paired_stats::{mean, ratio};
use serde::Serialize;

use super::backends::{Backend, BackendVerdicts};
use crate::model::{Run, WHOLE_PROGRAM};

const SLOWEST_RANKS: usize = 5;

/// The POP metrics.
#[derive(Debug, Serialize)]
pub(crate) struct Efficiency {
    pub(crate) name: String,
    pub(crate) load_balance: f64,
    pub(crate) communication_efficiency: f64,
    pub(crate) parallel_efficiency: f64,
}

impl Efficiency {
    /// From the mean and the longest own work of a rank, and the run time.
    fn new(name: &str, mean_s: f64, max_s: f64, run_s: f64) -> Option<Self> {
        // Compute alone is timed in blocks of its own, so noise can put it above the run time.
        let load_balance = ratio(mean_s, max_s)?.min(1.0);
        let communication_efficiency = ratio(max_s, run_s)?.min(1.0);
        let parallel_efficiency = load_balance * communication_efficiency;
        let name = name.to_owned();
        Some(Self { name, load_balance, communication_efficiency, parallel_efficiency })
    }
}

/// One row a backend, or one for a whole program. Load balance comes from the same times as the
/// slowest ranks do.
pub(super) fn efficiencies(run: &Run, verdicts: &BackendVerdicts) -> Vec<Efficiency> {
    let ranks = run.rank_times();
    let mean_s = mean(ranks.iter().map(|rank| rank.work_s));
    let Some((mean_s, max_s)) = mean_s.zip(ranks.first().map(|slowest| slowest.work_s)) else {
        return Vec::new();
    };
    if let Some(compute_s) = verdicts.compute_s {
        let of_backend = |backend: &Backend| {
            Efficiency::new(
                &backend.name,
                mean_s / max_s * compute_s,
                compute_s,
                backend.product_s?,
            )
        };
        return verdicts
            .backends
            .iter()
            .filter(|_| run.ranks != Some(1))
            .filter_map(of_backend)
            .collect();
    }
    let profile = run.profile.as_ref().filter(|it| it.flaws.early_end.is_none() && !run.emulated);
    let is_known = profile.is_some_and(|profile| {
        let share = profile.whole_program().and_then(|whole| whole.communication_share());
        share.is_some() || !profile.streams.is_empty()
    });
    let run_s = ranks.iter().map(|rank| rank.total_s).fold(0.0, f64::max);
    Vec::from_iter(Efficiency::new(WHOLE_PROGRAM, mean_s, max_s, run_s).filter(|_| is_known))
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SlowRank {
    pub(crate) rank: u32,
    pub(crate) host: String,
    #[serde(rename = "compute_s")]
    pub(crate) work_s: f64,
    /// How far that is above the mean rank's, as a share.
    pub(crate) above_mean: f64,
}

/// There are none where a rank ended early, which makes every other one look slow.
pub(super) fn slowest_ranks(run: &Run) -> Vec<SlowRank> {
    let ranks = run.rank_times();
    let is_by_profile = run.study.as_ref().is_none_or(|study| study.rank_times.is_empty());
    let ended_early = run.profile.as_ref().is_some_and(|it| it.flaws.early_end.is_some());
    if ranks.len() < 2 || (is_by_profile && (ended_early || run.emulated)) {
        return Vec::new();
    }
    let mean_s = mean(ranks.iter().map(|rank| rank.work_s));
    let slowest = ranks.iter().take(SLOWEST_RANKS).filter_map(|time| {
        Some(SlowRank {
            rank: time.rank,
            host: Vec::from_iter(time.hosts.iter().map(String::as_str)).join(", "),
            work_s: time.work_s,
            above_mean: ratio(time.work_s, mean_s?)? - 1.0,
        })
    });
    slowest.collect()
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Bandwidth {
    pub(crate) bytes_per_s: f64,
    pub(crate) limit_bytes_per_s: Option<f64>,
    pub(crate) share: Option<f64>,
}

impl Bandwidth {
    /// From the bytes of a product over all ranks, its time, and the ranks' measured limit.
    pub(super) fn new(bytes: f64, product_s: f64, limit: Option<f64>) -> Option<Self> {
        let bytes_per_s = ratio(bytes, product_s).filter(|&rate| rate > 0.0)?;
        let share = limit.and_then(|limit| ratio(bytes_per_s, limit));
        Some(Self { bytes_per_s, limit_bytes_per_s: limit, share })
    }

    /// Of compute alone.
    pub(super) fn of_study(run: &Run, verdicts: &BackendVerdicts) -> Option<Self> {
        let places = &run.study.as_ref()?.fullest_setup()?.places;
        let bytes = places.iter().map(|place| place.product_bytes as f64).sum();
        let limit = places.iter().map(|place| place.placement.memory_bandwidth).sum();
        Self::new(bytes, verdicts.compute_s?, limit)
    }
}
