//! The samples that every verdict rests on. Each is the longest time of any rank.

use paired_stats::{Estimate, Pair, RISK, median};
pub(crate) use result_reader::{LaunchTimes, RoundTimes, Sample};

#[derive(Clone, Debug, Default)]
pub(crate) struct Timings {
    /// Only launches that finished a round.
    pub(crate) launches: Vec<LaunchTimes>,
}

/// One of a sample's times.
pub(crate) type Measure = fn(&Sample) -> Option<f64>;
pub(crate) const SETUP: Measure = |sample| sample.setup_s;
pub(crate) const PRODUCT: Measure = |sample| sample.product_s;
pub(crate) const EXCHANGE: Measure = |sample| sample.exchange_s;

impl Timings {
    pub(crate) fn new(launches: impl IntoIterator<Item = LaunchTimes>) -> Self {
        Self { launches: launches.into_iter().filter(|launch| !launch.rounds.is_empty()).collect() }
    }

    pub(crate) fn rounds(&self) -> impl Iterator<Item = &RoundTimes> {
        self.launches.iter().flat_map(|launch| &launch.rounds)
    }

    /// For each launch, `value` in the rounds that have it.
    pub(crate) fn observe<Value>(
        &self,
        value: impl Fn(&RoundTimes) -> Option<Value>,
    ) -> Vec<Vec<Value>> {
        let of_launch = |launch: &LaunchTimes| launch.rounds.iter().filter_map(&value).collect();
        self.launches.iter().map(of_launch).collect()
    }

    /// The median of `value`, with its 95% confidence interval.
    pub(crate) fn estimate(&self, value: impl Fn(&RoundTimes) -> Option<f64>) -> Option<Estimate> {
        Estimate::of_launches(&self.observe(value), RISK)
    }

    pub(crate) fn measure(&self, name: &str, measure: Measure) -> Option<Estimate> {
        self.estimate(|round| measure(round.sample(name)?))
    }

    pub(crate) fn pairs(&self, name: &str, baseline: &str, measure: Measure) -> Vec<Vec<Pair>> {
        self.observe(|round| round.sample(name)?.against(round.sample(baseline)?, measure))
    }

    /// The baseline's second trial of each round against its first.
    pub(crate) fn control_pairs(&self, measure: Measure) -> Vec<Vec<Pair>> {
        self.observe(|round| {
            let control = round.control()?;
            control.against(round.sample(&control.name)?, measure)
        })
    }

    /// With cold set-ups. A launch has only one, so it gives one pair, with its median gain.
    pub(crate) fn cold_pairs(
        &self,
        name: &str,
        baseline: &str,
        measure: Measure,
    ) -> Vec<Vec<Pair>> {
        let of_launch = |(pairs, launch): (Vec<Pair>, &LaunchTimes)| {
            let setups = launch.cold_setup(name).zip(launch.cold_setup(baseline));
            let gain_s = median(pairs.iter().map(|pair| pair.gain_s))?;
            Some(vec![Pair { gain_s, extra_setup_s: setups.map(|(own, base)| own - base) }])
        };
        let warm = self.pairs(name, baseline, measure);
        warm.into_iter().zip(&self.launches).filter_map(of_launch).collect()
    }
}
