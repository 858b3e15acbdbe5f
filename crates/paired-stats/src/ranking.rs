//! Which of several configurations is the fastest, and which cannot be told apart from it.
//!
//! Configurations run in launches of their own, so launches are their samples. The backends of one
//! configuration share its rounds, and are compared in pairs.

use serde::Serialize;

use crate::break_even::Reach;
use crate::comparison::{Pair, PairedComparison};
use crate::estimate::{Estimate, Interval, RISK, median};
use crate::rank_sum;

/// One backend's time in each round of each launch. A launch that left it out has no rounds.
pub type BackendTimes = Vec<Vec<f64>>;

/// A configuration under one of its backends, by their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Among the configurations.
    pub configuration: usize,
    /// Among its backends, where 0 is the baseline.
    pub backend: usize,
}

/// How many times as long one entry takes as another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Slowdown {
    /// Above 1 if it is the slower one.
    pub ratio: f64,
    /// Its confidence interval and what that speaks for, given samples enough.
    pub interval: Option<(Interval, Reach)>,
}

impl Slowdown {
    /// What it says of the first entry, if the other is the fastest.
    pub fn standing(&self) -> Standing {
        match self.interval {
            Some((interval, _)) if interval.low > 1.0 => Standing::Slower,
            Some(_) => Standing::Tied,
            None => Standing::Unchecked,
        }
    }
}

/// How an entry compares with the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// It has the least time.
    Fastest,
    /// It cannot be told apart from the fastest.
    Tied,
    /// It is surely slower.
    Slower,
    /// Its launches or the fastest's are too few for a confidence interval.
    Unchecked,
}

/// Configurations, each with the times of its backends.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    backends: Vec<Vec<BackendTimes>>,
    controls: Vec<BackendTimes>,
}

impl Ranking {
    /// Adds a configuration. Its first backend is the baseline, which `control` timed once more.
    pub fn add(&mut self, backends: Vec<BackendTimes>, control: BackendTimes) {
        self.backends.push(backends);
        self.controls.push(control);
    }

    /// A configuration under its first backend.
    pub fn baseline(configuration: usize) -> Entry {
        Entry { configuration, backend: 0 }
    }

    /// Each configuration that has a time, the fastest first. It keeps its baseline unless another
    /// backend is surely faster.
    pub fn order(&self) -> Vec<(Entry, Estimate)> {
        let best =
            (0..self.backends.len()).filter_map(|configuration| self.best_backend(configuration));
        let mut order = Vec::from_iter(best.filter_map(|entry| Some((entry, self.time(entry)?))));
        order.sort_by(|(_, a), (_, b)| a.median.total_cmp(&b.median));
        order
    }

    /// The entry's median time, with its confidence interval.
    pub fn time(&self, entry: Entry) -> Option<Estimate> {
        Estimate::of_launches(self.times(entry), RISK)
    }

    /// The median of each launch that timed the entry.
    pub fn launches(&self, entry: Entry) -> Vec<f64> {
        self.times(entry).iter().filter_map(|rounds| median(rounds.iter().copied())).collect()
    }

    /// `entry` against `other`. All rivals of the fastest share the [`RISK`] of a false verdict
    /// (Bonferroni), which allows for its having been picked as the best of them.
    pub fn slowdown(&self, entry: Entry, other: Entry) -> Option<Slowdown> {
        if entry.configuration == other.configuration {
            return self.paired(entry, other);
        }
        let ratio = self.time(entry)?.median / self.time(other)?.median;
        let (own, others) = (self.launches(entry), self.launches(other));
        let around =
            |Interval { low, high }| Interval { low: low.min(ratio), high: high.max(ratio) };
        let interval =
            rank_sum::ratio_interval(&own, &others, risk(self.backends.len())).map(around);
        Some(Slowdown { ratio, interval: interval.map(|it| (it, Reach::AnyLaunch)) })
    }

    /// The other backends of the entry's configuration that are not surely slower.
    pub fn tied_backends(&self, entry: Entry) -> impl Iterator<Item = Entry> {
        let is_tied = move |&other: &Entry| {
            other != entry
                && self.paired(other, entry).is_some_and(|it| it.standing() != Standing::Slower)
        };
        self.timed(entry.configuration).filter(is_tied)
    }

    /// The fewest launches of each of this many configurations that can tell them apart.
    pub fn launches_needed(configurations: usize) -> usize {
        rank_sum::launches_needed(risk(configurations))
    }

    fn times(&self, entry: Entry) -> &BackendTimes {
        &self.backends[entry.configuration][entry.backend]
    }

    /// Those that have a time.
    fn timed(&self, configuration: usize) -> impl Iterator<Item = Entry> {
        let all = (0..self.backends[configuration].len())
            .map(move |backend| Entry { configuration, backend });
        all.filter(|&entry| self.times(entry).iter().any(|rounds| !rounds.is_empty()))
    }

    fn best_backend(&self, configuration: usize) -> Option<Entry> {
        let mut backends = self.timed(configuration);
        let baseline = backends.next()?;
        let leads = backends.filter_map(|entry| Some((entry, self.paired(baseline, entry)?)));
        let sure = leads.filter(|(_, lead)| lead.standing() == Standing::Slower);
        let best = sure.max_by(|(_, a), (_, b)| a.ratio.total_cmp(&b.ratio));
        Some(best.map_or(baseline, |(entry, _)| entry))
    }

    fn paired(&self, entry: Entry, other: Entry) -> Option<Slowdown> {
        let Entry { configuration, .. } = entry;
        let control =
            pairs(self.times(Self::baseline(configuration)), &self.controls[configuration]);
        let rivals = self.timed(configuration).count().saturating_sub(1);
        let comparison = PairedComparison::new(pairs(self.times(entry), self.times(other)), rivals);
        let verdict = comparison.with_control(control).break_even();
        let (other_s, lag_s) = (self.time(other)?.median, verdict.gain_s?);
        // Rounds may leave out zero although launches disagree, or the control differs as much.
        let is_sure = verdict.reason.is_none();
        let as_ratio = |Interval { low, high }| Interval {
            low: 1.0 + if is_sure { low } else { low.min(0.0) } / other_s,
            high: 1.0 + if is_sure { high } else { high.max(0.0) } / other_s,
        };
        let interval = verdict.gain_interval_s.map(as_ratio).zip(verdict.reach);
        Some(Slowdown { ratio: 1.0 + lag_s / other_s, interval })
    }
}

/// Any set-up is already part of the times.
fn pairs(slow: &BackendTimes, fast: &BackendTimes) -> Vec<Vec<Pair>> {
    let pair =
        |(slow_s, fast_s): (&f64, &f64)| Pair { gain_s: slow_s - fast_s, extra_setup_s: Some(0.0) };
    let launch = |(slow, fast): (&Vec<f64>, &Vec<f64>)| slow.iter().zip(fast).map(pair).collect();
    slow.iter().zip(fast).map(launch).collect()
}

fn risk(configurations: usize) -> f64 {
    RISK / configurations.saturating_sub(1).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Launches that differ by up to 10%, and rounds that differ by up to 1%.
    fn configuration(seed: u64, launches: usize, times: &[f64]) -> Vec<BackendTimes> {
        let mut random = fastrand::Rng::with_seed(seed);
        let luck = Vec::from_iter((0..launches).map(|_| 1.0 + 0.1 * random.f64()));
        let mut rounds = |time| Vec::from_iter((0..5).map(|_| time * (1.0 + 0.01 * random.f64())));
        times.iter().map(|time| luck.iter().map(|luck| rounds(time * luck)).collect()).collect()
    }

    fn ranking(configurations: impl IntoIterator<Item = Vec<BackendTimes>>) -> Ranking {
        let mut ranking = Ranking::default();
        configurations.into_iter().for_each(|backends| ranking.add(backends, Vec::new()));
        ranking
    }

    #[test]
    fn backends_are_told_apart_within_launches_and_configurations_only_across_them() {
        let ranking = ranking([
            configuration(1, 8, &[1.5, 1.499]),
            configuration(2, 8, &[1.03, 1.0, 1.001]),
            configuration(3, 8, &[1.03]),
            configuration(4, 1, &[3.0]),
            vec![vec![]],
        ]);
        let order = Vec::from_iter(ranking.order().into_iter().map(|(entry, _)| entry));
        assert_eq!(Vec::from_iter(order.iter().map(|it| it.configuration)), [1, 2, 0, 3]);
        assert_eq!((order[0].backend > 0, order[2].backend), (true, 0));
        let standing = |entry| ranking.slowdown(entry, order[0]).unwrap().standing();
        assert_eq!(standing(Ranking::baseline(1)), Standing::Slower);
        assert!(ranking.tied_backends(order[0]).map(|it| it.backend).eq([3 - order[0].backend]));
        let standings = Vec::from_iter(order[1..].iter().copied().map(standing));
        assert_eq!(standings, [Standing::Tied, Standing::Slower, Standing::Unchecked]);
    }

    #[test]
    fn the_luckiest_of_equal_configurations_is_seldom_surely_ahead_of_a_given_one() {
        let is_flattered = |&search: &u64| {
            let equals = (0..4).map(|place| configuration(4 * search + place, 8, &[1.0]));
            let ranking = ranking(equals);
            let slowdown = ranking.slowdown(Ranking::baseline(0), ranking.order()[0].0);
            slowdown.unwrap().standing() == Standing::Slower
        };
        assert!((0..1000).filter(is_flattered).count() <= 50);
    }
}
