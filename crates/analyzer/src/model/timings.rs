//! The samples that every verdict rests on. Each is the slowest rank's time.

use crate::stats::{Estimate, RISK, median};

#[derive(Clone, Debug, Default)]
pub(crate) struct Timings {
    /// Only launches that finished a round.
    pub(crate) launches: Vec<LaunchTimes>,
    /// Whether a launch is one sample even when it is the only one.
    pub(crate) one_sample_a_launch: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LaunchTimes {
    /// Each backend's first set-up, in the order that they were opened.
    pub(crate) cold_setups: Vec<(String, f64)>,
    pub(crate) rounds: Vec<RoundTimes>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RoundTimes {
    /// A product with no exchange.
    pub(crate) compute_s: Option<f64>,
    /// The same on the mean rank.
    pub(crate) mean_compute_s: Option<f64>,
    pub(crate) samples: Vec<Sample>,
}

/// One trial. Times are for one product or one exchange.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub(crate) name: String,
    pub(crate) control: bool,
    pub(crate) setup_s: Option<f64>,
    pub(crate) product_s: Option<f64>,
    pub(crate) exchange_s: Option<f64>,
    pub(crate) recorded_s: Option<f64>,
}

/// One of a sample's times.
pub(crate) type Measure = fn(&Sample) -> Option<f64>;
pub(crate) const SETUP: Measure = |sample| sample.setup_s;
pub(crate) const PRODUCT: Measure = |sample| sample.product_s;
pub(crate) const EXCHANGE: Measure = |sample| sample.exchange_s;

impl RoundTimes {
    pub(crate) fn sample(&self, name: &str) -> Option<&Sample> {
        self.samples.iter().find(|sample| sample.name == name && !sample.control)
    }

    pub(crate) fn control(&self) -> Option<&Sample> {
        self.samples.iter().find(|sample| sample.control)
    }
}

impl LaunchTimes {
    pub(crate) fn cold_setup(&self, name: &str) -> Option<f64> {
        self.cold_setups.iter().find(|(backend, _)| backend == name).map(|&(_, time)| time)
    }
}

impl Timings {
    pub(crate) fn new(launches: impl IntoIterator<Item = LaunchTimes>) -> Self {
        let launches = launches.into_iter().filter(|launch| !launch.rounds.is_empty()).collect();
        Self { launches, one_sample_a_launch: false }
    }

    /// Whether the independent samples are launches. Otherwise they are the one launch's rounds.
    pub(crate) fn across_launches(&self) -> bool {
        self.one_sample_a_launch || self.launches.len() > 1
    }

    pub(crate) fn rounds(&self) -> impl Iterator<Item = &RoundTimes> {
        self.launches.iter().flat_map(|launch| &launch.rounds)
    }

    /// The independent samples of `value`: one a round, or each launch's median.
    pub(crate) fn observe(&self, value: impl Fn(&RoundTimes) -> Option<f64>) -> Vec<f64> {
        if self.across_launches() {
            let reduce = |launch: &LaunchTimes| median(launch.rounds.iter().filter_map(&value));
            self.launches.iter().filter_map(reduce).collect()
        } else {
            self.rounds().filter_map(value).collect()
        }
    }

    /// The median of `value`, with its 95% interval.
    pub(crate) fn estimate(&self, value: impl Fn(&RoundTimes) -> Option<f64>) -> Option<Estimate> {
        Estimate::of(self.observe(value), RISK)
    }

    pub(crate) fn measure(&self, name: &str, measure: Measure) -> Option<Estimate> {
        self.estimate(|round| measure(round.sample(name)?))
    }

    /// The same products with each launch's cold set-up, of which a launch has only one.
    pub(crate) fn cold(&self) -> Self {
        let mut launches = self.launches.clone();
        for (launch, original) in launches.iter_mut().zip(&self.launches) {
            for sample in launch.rounds.iter_mut().flat_map(|round| &mut round.samples) {
                sample.setup_s = original.cold_setup(&sample.name);
            }
        }
        Self { launches, one_sample_a_launch: true }
    }
}
