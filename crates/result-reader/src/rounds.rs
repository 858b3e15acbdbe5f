//! From each rank's clock to the samples of a study: a sample is the longest block of any rank.

use paired_stats::{Pair, ratio};
use profile_format::study::{Schedule, Trial};

use crate::Launch;

#[derive(Clone, Debug, Default)]
pub struct LaunchTimes {
    /// Each backend's first set-up, in the order that they were opened.
    pub cold_setups: Vec<(String, f64)>,
    /// Partitioning and conversion.
    pub preparation_s: Option<f64>,
    pub rounds: Vec<RoundTimes>,
}

#[derive(Clone, Debug, Default)]
pub struct RoundTimes {
    /// A product with no exchange.
    pub compute_s: Option<f64>,
    /// One `MPI_Allreduce` of one double.
    pub allreduce_s: Option<f64>,
    pub samples: Vec<Sample>,
}

/// One trial. Times are for one product or one exchange.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub name: String,
    pub control: bool,
    pub setup_s: Option<f64>,
    pub product_s: Option<f64>,
    pub exchange_s: Option<f64>,
    pub recorded_s: Option<f64>,
}

impl RoundTimes {
    pub fn sample(&self, name: &str) -> Option<&Sample> {
        self.samples.iter().find(|sample| sample.name == name && !sample.control)
    }

    pub fn control(&self) -> Option<&Sample> {
        self.samples.iter().find(|sample| sample.control)
    }
}

impl Sample {
    /// This trial against the `baseline`'s of the same round.
    pub fn against(&self, baseline: &Self, measure: fn(&Self) -> Option<f64>) -> Option<Pair> {
        let extra_setup_s = self.setup_s.zip(baseline.setup_s).map(|(own, base)| own - base);
        Some(Pair { gain_s: measure(baseline)? - measure(self)?, extra_setup_s })
    }
}

impl LaunchTimes {
    pub fn cold_setup(&self, name: &str) -> Option<f64> {
        self.cold_setups.iter().find(|(backend, _)| backend == name).map(|&(_, time)| time)
    }
}

impl Launch {
    /// Only the rounds that every rank at hand has saved count.
    pub fn times(&self) -> LaunchTimes {
        let finished = self.studies.iter().map(|study| study.rounds.len()).min().unwrap_or(0);
        let mut rounds = vec![RoundTimes::default(); finished];
        let mut cold = Vec::new();
        for study in &self.studies {
            let schedule = &study.schedule;
            add_trials(&mut cold, &study.cold, schedule);
            for (place, (times, round)) in rounds.iter_mut().zip(&study.rounds).enumerate() {
                lengthen(
                    &mut times.compute_s,
                    ratio(round.compute_s, schedule.block_products.into()),
                );
                lengthen(&mut times.allreduce_s, study.conditions.allreduces_s.get(place).copied());
                add_trials(&mut times.samples, &round.trials, schedule);
            }
        }
        let cold_setups = cold.into_iter().filter_map(|it| Some((it.name, it.setup_s?))).collect();
        LaunchTimes { cold_setups, preparation_s: self.preparation_s(), rounds }
    }
}

fn add_trials(samples: &mut Vec<Sample>, trials: &[Trial], schedule: &Schedule) {
    let a_product = |block_s| ratio(block_s, schedule.block_products.into());
    for trial in trials {
        let known =
            samples.iter().position(|it| trial.backend == it.name && it.control == trial.control);
        let place = known.unwrap_or_else(|| {
            samples.push(Sample {
                name: trial.backend.to_string(),
                control: trial.control,
                ..Sample::default()
            });
            samples.len() - 1
        });
        let sample = &mut samples[place];
        lengthen(&mut sample.setup_s, Some(trial.setup_s(schedule)));
        lengthen(&mut sample.product_s, a_product(trial.products_s));
        lengthen(&mut sample.exchange_s, ratio(trial.exchanges_s, schedule.block_exchanges.into()));
        lengthen(&mut sample.recorded_s, trial.recorded_s.and_then(a_product));
    }
}

fn lengthen(longest_s: &mut Option<f64>, time_s: Option<f64>) {
    if let Some(time_s) = time_s.filter(|&time_s| time_s >= 0.0) {
        *longest_s = Some(time_s.max(longest_s.unwrap_or(0.0)));
    }
}
