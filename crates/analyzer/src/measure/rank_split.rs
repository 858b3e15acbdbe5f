//! Splits one rank's elapsed time by category, whichever of its threads did the work.
//!
//! The threads' times are weighted so that those which ran side by side count as their mean. The
//! sum then has to fit the clock, and what is left of the clock lies outside any region.

use profile_format::profile::Profile;

use super::concurrency::{self, Thread};
use crate::model::{Category, NoShare, Parts};

pub(super) struct RankSplit {
    /// Adds up to the rank's elapsed time.
    pub(super) whole: Parts,
    /// By place in the profile's phases.
    pub(super) phases: Vec<Parts>,
    pub(super) no_share: Option<NoShare>,
}

pub(super) fn split(full: &Profile) -> RankSplit {
    let threads = Thread::all_of(full);
    let longest = |time: fn(&Parts) -> Option<f64>| {
        threads.iter().filter_map(|thread| time(&thread.whole)).reduce(f64::max)
    };
    let in_mpi_init_s = longest(|parts| parts.get(Category::StartUp));
    let start_up_s = Some(full.startup_s + full.shutdown_s).filter(|&time_s| time_s > 0.0);
    // Score-P gives no elapsed time, but its root region spans the run.
    let whole_s = full.running_s().max(longest(|parts| Some(parts.total_s())).unwrap_or(0.0));

    let (weights, no_share) = concurrency::weights(&threads, whole_s, full.communication_chain_s);
    let mut whole = combined(threads.iter().map(|thread| &thread.whole), &weights, whole_s);
    let outside_s = whole_s - whole.total_s();
    // Anything less is rounding.
    if outside_s > 1e-9 * whole_s {
        whole.add(Category::OutsideRegions, outside_s);
    }
    start_up_s.into_iter().for_each(|seconds| whole.add(Category::StartUp, seconds));
    if in_mpi_init_s.is_some() && whole.communication_s().is_none() {
        // Where MPI's calls are recorded, none is a measurement.
        whole.add(Category::OtherCommunication, 0.0);
    }
    let phase = |phase| combined(threads.iter().map(|it| &it.phases[phase]), &weights, whole_s);
    RankSplit {
        no_share: no_share.or_else(|| concurrency::communication_thread(&threads, &whole)),
        phases: (0..full.phases.len()).map(phase).collect(),
        whole,
    }
}

/// The weighted sum of the threads' `parts`, in at most `limit_s`.
fn combined<'a>(parts: impl Iterator<Item = &'a Parts>, weights: &[f64], limit_s: f64) -> Parts {
    let (mut sum, mut first_unmarked_s, mut others_s) = (Parts::default(), 0.0, 0.0);
    for (place, (parts, weight)) in parts.zip(weights).enumerate() {
        let in_whole = parts.iter().filter(|&(category, _)| category != Category::StartUp);
        in_whole.for_each(|(category, seconds)| sum.add(category, weight * seconds));
        match place {
            0 => first_unmarked_s = weight * parts.unmarked_s().unwrap_or(0.0),
            _ => others_s += weight * parts.total_s(),
        }
    }
    // The first thread waits for the others in a region without a role, or outside any.
    let mut excess_s = first_unmarked_s.min(others_s).max(sum.total_s() - limit_s);
    let least_sure_first = [Category::NoRole, Category::Compute, Category::DeviceWait];
    for category in least_sure_first.into_iter().chain(Category::WHOLE) {
        if let Some(seconds) = sum.get(category).filter(|_| excess_s > 0.0) {
            sum.add(category, -seconds.min(excess_s));
            excess_s -= seconds;
        }
    }
    sum
}
