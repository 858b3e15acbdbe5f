//! Medians and their intervals, from order statistics alone. Infinite values are welcome.

use serde::Serialize;

/// The chance of a false verdict that a whole family of comparisons may have.
pub(crate) const RISK: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Interval {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) median: f64,
    /// Nothing if there are too few samples.
    pub(crate) interval: Option<Interval>,
}

impl Estimate {
    /// The interval misses the true median with a chance of at most `risk`.
    pub(crate) fn of(mut samples: Vec<f64>, risk: f64) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let last = samples.len().checked_sub(1)?;
        let median = f64::midpoint(samples[last / 2], samples[last.div_ceil(2)]);
        let interval = trimmed(samples.len(), risk)
            .map(|outside| Interval { low: samples[outside], high: samples[last - outside] });
        Some(Self { median, interval })
    }

    pub(crate) fn surely_above(&self, limit: f64) -> bool {
        self.interval.is_some_and(|interval| interval.low > limit)
    }

    pub(crate) fn surely_below(&self, limit: f64) -> bool {
        self.interval.is_some_and(|interval| interval.high < limit)
    }
}

pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> Option<f64> {
    Estimate::of(samples.into_iter().collect(), RISK).map(|estimate| estimate.median)
}

/// `part / whole`, unless there is no whole.
pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    Some(part / whole).filter(|ratio| ratio.is_finite())
}

/// The fewest samples that give an interval.
pub(crate) fn samples_needed(risk: f64) -> usize {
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
    fn infinity_is_an_ordinary_sample() {
        assert_eq!(median([1.0, f64::INFINITY, 3.0]), Some(3.0));
        assert_eq!(median([1.0, f64::INFINITY]), Some(f64::INFINITY));
        assert_eq!(median([]), None);
    }
}
