//! Decides which configuration to launch next. It follows from the launches so far and from
//! nothing else, so a search resumes by reading them back. `docs/tuning.md` has the method.

mod screening;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use paired_stats::{RISK, Ranking, mean, samples_needed};

use super::times::LaunchTimes;
use crate::batch::Variant;
use crate::flags::without_repeats;
use screening::Screening;

/// The place of the defaults among the candidates.
pub(super) const DEFAULTS: usize = 0;
const SCREENING_SHARE: f64 = 0.5;
/// With the defaults.
const MOST_FINALISTS: usize = 4;
/// More would hardly narrow an interval.
const MOST_FINAL_LAUNCHES: usize = 30;
/// How much longer a final launch takes than one that screens.
const FINAL_COST: f64 = 1.5;
/// If so many launches fail before any succeeds, the cause is no configuration.
const MOST_FRUITLESS_LAUNCHES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    /// Short launches, which choose the finalists and count for nothing else.
    Screening,
    Final,
}

pub(super) struct Launch {
    pub(super) candidate: usize,
    pub(super) stage: Stage,
    pub(super) seconds: f64,
    pub(super) outcome: Outcome,
}

pub(super) enum Outcome {
    /// With the time of its fastest backend.
    Timed(LaunchTimes, f64),
    Failed,
    Hung,
}

impl Launch {
    pub(super) fn times(&self) -> Option<&LaunchTimes> {
        if let Outcome::Timed(times, _) = &self.outcome { Some(times) } else { None }
    }
}

pub(super) struct Search {
    pub(super) candidates: Vec<Variant>,
    pub(super) budget_s: f64,
    pub(super) launches: Vec<Launch>,
}

impl Search {
    /// The candidate to launch now, unless the search is over.
    pub(super) fn next(&self) -> Option<(usize, Stage)> {
        let left_s = self.budget_s - self.spent_s();
        if !self.launches.iter().any(|launch| launch.times().is_some()) {
            let has_hope = self.launches.len() < MOST_FRUITLESS_LAUNCHES && left_s > 0.0;
            return Some((self.first_to_try().filter(|_| has_hope)?, Stage::Screening));
        }
        let screening = self.screening();
        let screening_left_s = SCREENING_SHARE * self.budget_s - self.spent_s();
        let affordable = screening_left_s / self.cost_s(None);
        if affordable >= 1.0
            && let Some(candidate) = screening.next(self.seats(), affordable)
        {
            return Some((candidate, Stage::Screening));
        }
        let candidate = self.next_finalist()?;
        (self.cost_s(Some(candidate)) <= left_s).then_some((candidate, Stage::Final))
    }

    pub(super) fn spent_s(&self) -> f64 {
        self.launches.iter().map(|launch| launch.seconds).sum()
    }

    /// The launches that chose the present finalists, and those since.
    pub(super) fn stages(&self) -> (&[Launch], &[Launch]) {
        let last = self.launches.iter().rposition(|launch| launch.stage == Stage::Screening);
        self.launches.split_at(last.map_or(0, |last| last + 1))
    }

    pub(super) fn screening(&self) -> Screening<'_> {
        Screening::of(&self.candidates, self.stages().0)
    }

    /// The leader of the screening first, and then the defaults.
    pub(super) fn finalists(&self) -> Vec<usize> {
        let finals = self.stages().1;
        let launched = without_repeats(finals.iter().map(|launch| launch.candidate));
        // Once they have begun to take turns, a larger budget lets no other join.
        if launched.len() < finals.len() {
            return launched;
        }
        let screening = self.screening();
        let mut finalists = screening.contenders();
        if screening.time_s(DEFAULTS).is_some() {
            finalists.insert(finalists.len().min(1), DEFAULTS);
        }
        finalists.extend(screening.reserves());
        without_repeats(finalists).into_iter().take(self.seats()).collect()
    }

    /// `candidates` as `launches` timed them. Launches that had their cores displace busy ones.
    pub(super) fn ranking(&self, candidates: &[usize], launches: &[Launch]) -> Ranking {
        let mut ranking = Ranking::default();
        for &candidate in candidates {
            let counted = counted(launches, candidate);
            let own = self.launches.iter().filter(|launch| launch.candidate == candidate);
            let failed = Vec::from_iter(own.filter_map(Launch::times).flat_map(|it| &it.failed));
            let backend = |place| match failed.contains(&&place) {
                true => Vec::new(),
                false => counted.iter().map(|(it, _)| it.backends[place].clone()).collect(),
            };
            let backends = (0..counted.first().map_or(0, |(it, _)| it.backends.len())).map(backend);
            ranking
                .add(backends.collect(), counted.iter().map(|it| it.0.control.clone()).collect());
        }
        ranking
    }

    /// The defaults. After a failure another rank count, which is what launchers refuse.
    fn first_to_try(&self) -> Option<usize> {
        let screening = self.screening();
        let failures_like = |&candidate: &usize| {
            let ranks = |candidate: usize| self.candidates[candidate].layout.ranks;
            let alike = self.launches.iter().filter(|it| ranks(it.candidate) == ranks(candidate));
            (alike.clone().count(), alike.filter(|it| it.candidate == candidate).count())
        };
        (0..self.candidates.len()).filter(|&it| !screening.is_out(it)).min_by_key(failures_like)
    }

    /// As many finalists as the budget gives an interval each.
    fn seats(&self) -> usize {
        let screened_s: f64 = self.stages().0.iter().map(|launch| launch.seconds).sum();
        let final_s = (self.budget_s - screened_s).min((1.0 - SCREENING_SHARE) * self.budget_s);
        let timed = self.stages().0.iter().filter(|launch| launch.times().is_some());
        let launch_s = FINAL_COST * mean(timed.map(|launch| launch.seconds)).unwrap_or(final_s);
        ((final_s / launch_s) as usize / samples_needed(RISK)).clamp(2, MOST_FINALISTS)
    }

    /// How long a launch of `candidate`, or of any, is likely to take at most.
    fn cost_s(&self, candidate: Option<usize>) -> f64 {
        let timed = self.launches.iter().filter(|launch| launch.times().is_some());
        let Some(candidate) = candidate else {
            return mean(timed.map(|launch| launch.seconds)).unwrap_or(0.0);
        };
        let own = timed.filter(|launch| launch.candidate == candidate);
        own.map(|launch| launch.seconds).fold(0.0, f64::max)
    }

    /// Each has one launch before any has another, in a new order each time.
    fn next_finalist(&self) -> Option<usize> {
        let finals = self.stages().1;
        let turn = |(seat, candidate): (usize, usize)| {
            let own = finals.iter().filter(|launch| launch.candidate == candidate);
            let (launches, timed) = (own.clone().count(), own.filter_map(Launch::times).count());
            let lot = fastrand::Rng::with_seed((launches * MOST_FINALISTS + seat) as u64).usize(..);
            let order = if launches == 0 { usize::MAX - seat } else { lot };
            (launches < MOST_FINAL_LAUNCHES && launches - timed < 2 + timed / 4).then_some((
                launches,
                Reverse(order),
                candidate,
            ))
        };
        self.finalists().into_iter().enumerate().filter_map(turn).min().map(|(.., it)| it)
    }
}

/// The launches of `candidate` whose times count, each with its fastest backend's.
pub(super) fn counted(launches: &[Launch], candidate: usize) -> Vec<(&LaunchTimes, f64)> {
    let own = launches.iter().filter(|launch| launch.candidate == candidate);
    let mut timed = Vec::from_iter(own.filter_map(|launch| match &launch.outcome {
        Outcome::Timed(times, best_s) => Some((times, *best_s)),
        _ => None,
    }));
    if timed.iter().any(|(times, _)| !times.is_busy) {
        timed.retain(|(times, _)| !times.is_busy);
    }
    timed
}
