//! Medians and their confidence intervals, from order statistics alone. Infinite values are welcome.

use serde::Serialize;

/// The chance of a false verdict that a whole family of comparisons may have.
pub const RISK: f64 = 0.05;

/// A confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// A median, and how well the samples pin it down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The median of the samples.
    pub median: f64,
    /// Nothing if there are too few samples.
    pub interval: Option<Interval>,
}

impl Estimate {
    /// From independent samples. The interval misses the true median with a chance of at most `risk`.
    pub fn of(mut samples: Vec<f64>, risk: f64) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let last = samples.len().checked_sub(1)?;
        let median = f64::midpoint(samples[last / 2], samples[last.div_ceil(2)]);
        let interval = trimmed(samples.len(), risk)
            .map(|outside| Interval { low: samples[outside], high: samples[last - outside] });
        Some(Self { median, interval })
    }

    /// From the rounds of each launch. With enough launches for an interval, each launch's median is
    /// one sample. With fewer the rounds are the samples, and the interval speaks for these
    /// launches alone.
    pub fn of_launches(launches: &[Vec<f64>], risk: f64) -> Option<Self> {
        let medians = launches.iter().filter_map(|rounds| median(rounds.iter().copied()));
        Self::of(medians.collect(), risk)
            .filter(|estimate| estimate.interval.is_some())
            .or_else(|| Self::of(launches.concat(), risk))
    }

    /// Whether the whole interval lies above `limit`.
    pub fn surely_above(&self, limit: f64) -> bool {
        self.interval.is_some_and(|interval| interval.low > limit)
    }

    /// Whether the whole interval lies below `limit`.
    pub fn surely_below(&self, limit: f64) -> bool {
        self.interval.is_some_and(|interval| interval.high < limit)
    }
}

/// The median, unless there are no samples.
pub fn median(samples: impl IntoIterator<Item = f64>) -> Option<f64> {
    Estimate::of(samples.into_iter().collect(), RISK).map(|estimate| estimate.median)
}

/// The mean, unless there are no samples.
pub fn mean(samples: impl IntoIterator<Item = f64>) -> Option<f64> {
    let add = |(sum, count), sample| (sum + sample, count + 1.0);
    let (sum, count) = samples.into_iter().fold((0.0, 0.0), add);
    ratio(sum, count)
}

/// `part / whole`, unless there is no whole.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    Some(part / whole).filter(|ratio| ratio.is_finite())
}

/// The fewest samples that give an interval.
pub fn samples_needed(risk: f64) -> usize {
    (2.0 / risk).log2().ceil() as usize
}

/// How many of `count` sorted samples lie outside the interval at each end. The number of samples
/// below the true median is binomial, so this is where its tail reaches half the risk.
fn trimmed(count: usize, risk: f64) -> Option<usize> {
    // In logarithms, because 2 to the minus `count` underflows past a thousand samples.
    let mut log_chance = -(count as f64) * 2f64.ln();
    let mut tail = 0.0;
    let within_risk = |&below: &usize| {
        tail += log_chance.exp();
        log_chance += ((count - below) as f64 / (below + 1) as f64).ln();
        2.0 * tail <= risk
    };
    (0..count).take_while(within_risk).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(count: u32, risk: f64) -> Option<(f64, f64)> {
        let estimate = Estimate::of((1..=count).rev().map(f64::from).collect(), risk)?;
        estimate.interval.map(|Interval { low, high }| (low, high))
    }

    #[test]
    fn intervals_are_the_textbook_order_statistics() {
        assert_eq!(places(20, RISK), Some((6.0, 15.0)));
        assert_eq!(places(20, RISK / 4.0), Some((5.0, 16.0)));
        assert_eq!(places(100, RISK), Some((40.0, 61.0)));
        assert_eq!(places(2000, RISK), Some((956.0, 1045.0)));
    }

    #[test]
    fn the_samples_needed_are_just_enough() {
        for comparisons in 1..20 {
            let risk = RISK / f64::from(comparisons);
            let needed = samples_needed(risk) as u32;
            assert_eq!(places(needed, risk), Some((1.0, f64::from(needed))));
            assert_eq!(places(needed - 1, risk), None);
        }
    }

    #[test]
    fn launches_become_the_samples_once_they_give_an_interval() {
        let interval = |launches: u32| {
            let rounds = |launch| (0..20).map(|round| f64::from(100 * launch + round)).collect();
            let launches = Vec::from_iter((0..launches).map(rounds));
            Estimate::of_launches(&launches, RISK).unwrap().interval.unwrap()
        };
        assert_eq!(interval(2), Interval { low: 13.0, high: 106.0 });
        assert_eq!(interval(6), Interval { low: 9.5, high: 509.5 });
    }

    #[test]
    fn infinity_is_an_ordinary_sample() {
        assert_eq!(median([1.0, f64::INFINITY, 3.0]), Some(3.0));
        assert_eq!(median([1.0, f64::INFINITY]), Some(f64::INFINITY));
        assert_eq!(median([]), None);
    }
}
