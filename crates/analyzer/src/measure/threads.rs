//! Splits one rank's elapsed time by category, whichever of its threads did the work.
//!
//! Each thread gets a weight: 1 if the threads took turns, and less if several ran side by side.
//! The weighted times then have to fit the clock, and what is left of it lies outside any region.

use profile_format::profile::{Location, Profile};

use super::call_paths::categorised;
use crate::model::{Category, NoShare, Parts};

/// Ways to combine threads that agree within this share of the whole are as good as each other.
const TOLERANCE: f64 = 0.02;

pub(super) struct RankSplit {
    /// Adds up to the rank's elapsed time.
    pub(super) whole: Parts,
    /// By place in the profile's phases.
    pub(super) phases: Vec<Parts>,
    pub(super) no_share: Option<NoShare>,
}

struct Thread<'a> {
    name: &'a str,
    whole: Parts,
    phases: Vec<Parts>,
}

impl<'a> Thread<'a> {
    fn new(profile: &'a Profile, location: &'a Location) -> Self {
        let (mut whole, mut phases) =
            (Parts::default(), vec![Parts::default(); profile.phases.len()]);
        for (path, category) in categorised(profile, location) {
            whole.add(category, path.exclusive_s);
            if let Some(phase) = path.phase {
                phases[phase as usize].add(category, path.exclusive_s);
            }
        }
        Self { name: &location.name, whole, phases }
    }

    fn communication_s(&self) -> f64 {
        self.whole.communication_s().unwrap_or(0.0)
    }
}

pub(super) fn split(profile: &Profile) -> RankSplit {
    let on_host = profile.locations.iter().filter(|location| location.device.is_none());
    let threads = Vec::from_iter(on_host.map(|location| Thread::new(profile, location)));
    let longest = |time: fn(&Parts) -> Option<f64>| {
        threads.iter().filter_map(|thread| time(&thread.whole)).reduce(f64::max)
    };
    let start_up_s = longest(|parts| parts.get(Category::StartUp));
    let recorded_s = longest(|parts| Some(parts.total_s())).unwrap_or(0.0);
    let whole_s = recorded_s.max(profile.elapsed_s - start_up_s.unwrap_or(0.0));

    let (weights, no_share) = weights(&threads, whole_s);
    let mut whole = combined(threads.iter().map(|thread| &thread.whole), &weights, whole_s);
    let outside_s = whole_s - whole.total_s();
    // Anything less is rounding.
    if outside_s > 1e-9 * whole_s {
        whole.add(Category::OutsideRegions, outside_s);
    }
    start_up_s.into_iter().for_each(|seconds| whole.add(Category::StartUp, seconds));
    let phase =
        |phase| combined(threads.iter().map(|thread| &thread.phases[phase]), &weights, whole_s);
    RankSplit {
        no_share: no_share.or_else(|| communication_thread(&threads, &whole)),
        phases: (0..profile.phases.len()).map(phase).collect(),
        whole,
    }
}

fn weights(threads: &[Thread], whole_s: f64) -> (Vec<f64>, Option<NoShare>) {
    let communicating = || threads.iter().filter(|thread| thread.communication_s() > 0.0);
    let sum_s: f64 = communicating().map(Thread::communication_s).sum();
    let max_s = communicating().map(Thread::communication_s).fold(0.0, f64::max);
    if sum_s - max_s <= TOLERANCE * whole_s {
        return (vec![1.0; threads.len()], None);
    }
    let count = communicating().count();
    let side_by_side = communicating().all(|thread| thread.whole.total_s() >= 0.8 * whole_s)
        && max_s - sum_s / count as f64 <= 5.0 * TOLERANCE * whole_s;
    let weight =
        |thread: &Thread| if thread.communication_s() > 0.0 { 1.0 / count as f64 } else { 1.0 };
    let (low, high) = (max_s / whole_s, (sum_s / whole_s).min(1.0));
    let no_share = (!side_by_side).then_some(NoShare::SeveralThreads { threads: count, low, high });
    (threads.iter().map(weight).collect(), no_share)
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
    for category in [Category::NoRole, Category::Compute].into_iter().chain(Category::WHOLE) {
        if let Some(seconds) = sum.get(category).filter(|_| excess_s > 0.0) {
            sum.add(category, -seconds.min(excess_s));
            excess_s -= seconds;
        }
    }
    sum
}

/// Communication that runs beside another thread's compute takes none of the rank's time, or some.
fn communication_thread(threads: &[Thread], whole: &Parts) -> Option<NoShare> {
    let room_s = (1.0 + TOLERANCE) * whole.total_s() - whole.communication_s()?;
    let computing = threads.iter().find(|thread| {
        thread.communication_s() <= TOLERANCE * whole.total_s()
            && thread.whole.get(Category::Compute).is_some_and(|compute_s| compute_s > room_s)
    })?;
    let communicating =
        threads.iter().max_by(|a, b| a.communication_s().total_cmp(&b.communication_s()))?;
    Some(NoShare::CommunicationThread {
        communicating: communicating.name.to_owned(),
        computing: computing.name.to_owned(),
    })
}
