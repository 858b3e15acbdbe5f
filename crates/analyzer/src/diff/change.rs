//! How one time changed, and whether the samples can tell.

use paired_stats::{Estimate, Interval, RISK, ratio};
use serde::{Serialize, Serializer};

/// With this many samples a side, all of one side lie beyond all of the other by chance less than
/// 3 times in 100 (2 of the 70 ways to order them).
pub(super) const FEWEST_SAMPLES: usize = 4;
/// Launches of the very same study can differ by this share, though the rounds of each agree.
pub(super) const LAUNCH_SPREAD: f64 = 0.15;

#[derive(Serialize)]
pub(super) struct Change {
    /// A backend, a format, a region or a function.
    pub(super) name: String,
    pub(super) measure: Quantity,
    pub(super) before_s: Option<f64>,
    pub(super) after_s: Option<f64>,
    /// After over before, less one.
    pub(super) change: Option<f64>,
    pub(super) interval: Option<Interval>,
    pub(super) verdict: Direction,
    /// Whether it is unresolved although a change that matters is possible.
    pub(super) too_noisy: bool,
    /// A region's, in the mean launch.
    pub(super) visits_before: Option<f64>,
    pub(super) visits_after: Option<f64>,
    /// Whether the threshold applies to it.
    #[serde(skip)]
    pub(super) guarded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantity {
    Product,
    Exchange,
    Setup,
    Elapsed,
    Inclusive,
    Sampled,
    Device,
}

impl Quantity {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Product => "product",
            Self::Exchange => "exchange",
            Self::Setup => "set-up",
            Self::Elapsed => "elapsed",
            Self::Inclusive => "inclusive",
            Self::Sampled => "sampled",
            Self::Device => "device",
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Slower,
    Faster,
    Unresolved,
    New,
    Gone,
}

impl Direction {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Unresolved => "unresolved",
            Self::New => "new",
            Self::Gone => "gone",
        }
    }
}

impl Serialize for Direction {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// How far the samples of a pair of runs can be trusted.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    /// The change that the whole interval has to clear.
    pub(super) margin: f64,
    /// The least change that the user cares about.
    pub(super) matters: f64,
}

impl Change {
    /// Nothing if neither side has a sample.
    pub(super) fn new(
        name: &str,
        measure: Quantity,
        samples: [Vec<f64>; 2],
        standard: Standard,
    ) -> Option<Self> {
        let [before, after] = samples.map(bounded_median);
        let relative = |after: f64, before: f64| Some(ratio(after, before)? - 1.0);
        let between = || {
            let (before, after) = (before?.interval?, after?.interval?);
            let (low, high) =
                (relative(after.low, before.high)?, relative(after.high, before.low)?);
            Some(Interval { low, high })
        };
        let interval = between();
        let verdict = match (before, after, interval) {
            (None, None, _) => return None,
            (None, ..) => Direction::New,
            (_, None, _) => Direction::Gone,
            (.., Some(it)) if it.low > standard.margin => Direction::Slower,
            (.., Some(it)) if (1.0 + it.high) * (1.0 + standard.margin) < 1.0 => Direction::Faster,
            _ => Direction::Unresolved,
        };
        let is_narrow = interval.is_some_and(|it| it.high.max(-it.low) <= standard.matters);
        let [before_s, after_s] = [before, after].map(|estimate| Some(estimate?.median));
        Some(Self {
            name: name.to_owned(),
            measure,
            before_s,
            after_s,
            change: after_s.zip(before_s).and_then(|(after, before)| relative(after, before)),
            interval,
            verdict,
            too_noisy: verdict == Direction::Unresolved && !is_narrow,
            visits_before: None,
            visits_after: None,
            guarded: matches!(measure, Quantity::Product | Quantity::Elapsed),
        })
    }

    pub(super) fn is_surely_slower_than(&self, threshold: f64) -> bool {
        self.verdict == Direction::Slower && self.interval.is_some_and(|it| it.low > threshold)
    }
}

/// Each side gets half the risk, so the interval between their far ends holds at 95% or more. Where
/// the samples are too few for that, their whole range stands in.
fn bounded_median(samples: Vec<f64>) -> Option<Estimate> {
    let [low, high] = [f64::min, f64::max].map(|pick| samples.iter().copied().reduce(pick));
    let range = (samples.len() >= FEWEST_SAMPLES).then_some(Interval { low: low?, high: high? });
    Estimate::of(samples, RISK / 2.0).map(|it| Estimate { interval: it.interval.or(range), ..it })
}
