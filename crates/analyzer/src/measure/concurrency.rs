//! Whether the threads of a rank took turns or ran side by side, as far as its profile can tell.

use paired_stats::ratio;
use profile_format::profile::Lifetime;
use profile_format::profile::Profile;

use super::call_paths::categorised;
use crate::model::{Category, NoShare, Parts};

/// Times that differ by less than this share of the whole are as good as equal.
const TOLERANCE: f64 = 0.005;
/// The same where less is known, as in a profile of the first release.
const SLACK: f64 = 0.02;
/// A thread that is in regions for this share of its life is at work throughout.
const AT_WORK: f64 = 0.8;
/// A thread that communicates for this share of its life does nothing else.
const LISTENING: f64 = 0.95;
/// Threads whose communication is within this share of the whole of their mean are alike.
const ALIKE: f64 = 0.1;

pub(super) struct Thread<'a> {
    name: &'a str,
    lifetime: Option<Lifetime>,
    pub(super) whole: Parts,
    pub(super) phases: Vec<Parts>,
}

impl<'a> Thread<'a> {
    /// The first is the one that began the recording.
    pub(super) fn all_of(full: &'a Profile) -> Vec<Self> {
        let threads = full.locations.iter().filter(|it| it.device.is_none()).map(|location| {
            let mut whole = Parts::default();
            let mut phases = vec![whole; full.phases.len()];
            for (path, category) in categorised(full, location) {
                whole.add(category, path.exclusive_s);
                if let Some(phase) = path.phase {
                    phases[phase as usize].add(category, path.exclusive_s);
                }
            }
            Self { name: &location.name, lifetime: location.lifetime, whole, phases }
        });
        let mut threads = Vec::from_iter(threads);
        // While the first thread keeps its core busy, it does not wait for one that only listens.
        if full.mpi.is_some()
            && let Some((wait, cpu_s)) = full.cpu_wait.zip(full.cpu_s)
            && cpu_s + wait.waited_s > AT_WORK * wait.elapsed_s
            && threads.first().is_some_and(|first| !first.only_listens())
        {
            threads.retain(|thread| !thread.only_listens());
        }
        threads
    }

    /// Whether it is in calls that communicate for nearly all its life, with no more than moments between.
    fn only_listens(&self) -> bool {
        self.lifetime.is_some_and(|it| self.communication_s() > LISTENING * it.alive_s)
    }

    fn communication_s(&self) -> f64 {
        self.whole.communication_s().unwrap_or(0.0)
    }

    /// Its time in regions with a role. In the others it may only be waiting for another thread.
    fn marked_s(&self) -> f64 {
        self.whole.total_s() - self.whole.unmarked_s().unwrap_or(0.0)
    }
}

/// Some threads of a rank. One whose lifetime is not known may have lived for all of `whole_s`.
struct Group<'a> {
    threads: Vec<&'a Thread<'a>>,
    whole_s: f64,
}

impl<'a> Group<'a> {
    fn sum(&self, time: impl Fn(&Thread<'a>) -> f64) -> f64 {
        self.threads.iter().map(|thread| time(thread)).sum()
    }

    fn most_communication_s(&self) -> f64 {
        self.threads.iter().map(|thread| thread.communication_s()).fold(0.0, f64::max)
    }

    fn alive_s(&self) -> f64 {
        self.sum(|thread| thread.lifetime.map_or(self.whole_s, |it| it.alive_s.min(self.whole_s)))
    }

    /// The time in which any of them was alive.
    fn covered_s(&self) -> f64 {
        let span =
            |it: &&Thread| it.lifetime.map_or((0.0, self.whole_s), |it| (it.first_s, it.last_s));
        let mut spans = Vec::from_iter(self.threads.iter().map(span));
        spans.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut covered_s, mut reached_s) = (0.0, 0.0_f64);
        for (first_s, last_s) in spans {
            covered_s += (last_s - first_s.max(reached_s)).max(0.0);
            reached_s = reached_s.max(last_s);
        }
        covered_s.min(self.alive_s()).min(self.whole_s)
    }

    /// The time in regions of their mean thread.
    fn mean_recorded_s(&self) -> f64 {
        ratio(self.sum(|thread| thread.whole.total_s()) * self.covered_s(), self.alive_s())
            .unwrap_or(0.0)
    }

    /// Whether their work is more than one thread after another could have done.
    fn must_overlap(&self) -> bool {
        self.sum(Thread::marked_s) > self.covered_s() + TOLERANCE * self.whole_s
    }

    /// The weight that makes them count as their mean, if they ran side by side and alike.
    /// `in_turns_s` is the most of their communication that can be put end to end.
    fn mean_weight(&self, in_turns_s: f64) -> Option<f64> {
        let weight = ratio(self.covered_s(), self.alive_s())?;
        let mean_s = weight * self.sum(Thread::communication_s);
        let are_at_work = self.mean_recorded_s() >= AT_WORK * self.covered_s();
        let are_in_step = in_turns_s - mean_s <= SLACK * self.whole_s;
        let are_alike = self.most_communication_s() - mean_s <= ALIKE * self.whole_s;
        ((are_at_work || are_in_step) && are_alike).then_some(weight)
    }
}

/// How much each thread's times count. `chain_s` is the most of all their communication that lies
/// end to end in time, which a profile of the first release does not say.
pub(super) fn weights(
    threads: &[Thread],
    whole_s: f64,
    chain_s: Option<f64>,
) -> (Vec<f64>, Option<NoShare>) {
    let communicates = |thread: &Thread| thread.communication_s() > 0.0;
    let group = |skipped: usize, communicating: bool| {
        let members = threads.iter().skip(skipped).filter(|it| communicates(it) == communicating);
        Group { threads: members.collect(), whole_s }
    };
    let (all, workers, helpers) = (group(0, true), group(1, true), group(1, false));
    let (sum_s, most_s) = (all.sum(Thread::communication_s), all.most_communication_s());
    // The chain leaves out copies.
    let copies_s = all.sum(|thread| thread.whole.get(Category::Copy).unwrap_or(0.0));
    let in_turns_s =
        chain_s.map_or(sum_s, |chain_s| (chain_s + copies_s).clamp(most_s, sum_s.max(most_s)));

    let took_turns = sum_s - in_turns_s <= TOLERANCE * whole_s
        && chain_s.is_some()
        && !all.must_overlap()
        && !workers.must_overlap();
    let (first_s, first_marked_s) =
        threads.first().map_or((0.0, 0.0), |it| (it.communication_s(), it.marked_s()));
    let first_has_room = first_marked_s + workers.mean_recorded_s() <= (1.0 + TOLERANCE) * whole_s;
    let first_is_apart =
        in_turns_s >= first_s + workers.most_communication_s() - TOLERANCE * whole_s;
    let tolerance = if chain_s.is_some() { TOLERANCE } else { SLACK };
    // The weights of the first thread and of the other communicating ones.
    let found = if took_turns || sum_s - most_s <= tolerance * whole_s {
        Some((1.0, 1.0))
    } else if first_s > 0.0 && first_has_room && chain_s.is_none() {
        None
    } else if first_s == 0.0 || (first_has_room && first_is_apart) {
        // The first thread waited while the others worked.
        workers.mean_weight(in_turns_s - first_s).map(|weight| (1.0, weight))
    } else {
        all.mean_weight(in_turns_s).map(|weight| (weight, weight))
    };

    let (first, worker) = found.unwrap_or((1.0, 1.0));
    let helper = (helpers.covered_s() / helpers.sum(|thread| thread.whole.total_s())).min(1.0);
    let weight = |(place, thread)| match place {
        0 => first,
        _ if communicates(thread) => worker,
        _ => helper,
    };
    let no_share = found.is_none().then(|| NoShare::SeveralThreads {
        threads: all.threads.len(),
        low: most_s / whole_s,
        high: (sum_s / whole_s).min(1.0),
    });
    (threads.iter().enumerate().map(weight).collect(), no_share)
}

/// Communication beside another thread's compute may take none of the rank's time, or all of it.
pub(super) fn communication_thread(threads: &[Thread], whole: &Parts) -> Option<NoShare> {
    let slack_s = SLACK * whole.total_s();
    let room_s = whole.total_s() + slack_s - whole.communication_s()?;
    let computing = threads.iter().find(|thread| {
        thread.communication_s() <= slack_s
            && thread.whole.get(Category::Compute).is_some_and(|compute_s| compute_s > room_s)
    })?;
    let communicating =
        threads.iter().max_by(|a, b| a.communication_s().total_cmp(&b.communication_s()))?;
    Some(NoShare::CommunicationThread {
        communicating: communicating.name.to_owned(),
        computing: computing.name.to_owned(),
    })
}
