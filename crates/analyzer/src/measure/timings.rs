//! From each rank's clock to samples: a sample is the longest block of any rank.

use paired_stats::ratio;
use polars::prelude::{PolarsResult, col};
use profile_format::study::{Schedule, Trial};

use crate::group_by::GroupBy;
use crate::load::Launch;
use crate::model::{LaunchTimes, RoundTimes, Sample, Timings};

/// Stands for a block that was not timed. It loses to any time in a maximum.
const UNTIMED: f64 = f64::NEG_INFINITY;
const TRIAL_COLUMNS: [&str; 4] = ["setup", "product", "exchange", "recorded"];

/// What makes the trials of different ranks the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TrialKey<'a> {
    launch: usize,
    /// Nothing for a cold trial.
    round: Option<usize>,
    backend: &'a str,
    control: bool,
}

/// Of each launch, only the rounds that every rank at hand has saved count.
pub(super) fn of(launches: &[&Launch]) -> PolarsResult<Timings> {
    let mut compute = GroupBy::new(["compute", "allreduce"]);
    let mut trials = GroupBy::new(TRIAL_COLUMNS);
    for (launch, Launch { studies, allreduces_s, .. }) in launches.iter().enumerate() {
        let finished = studies.iter().map(|study| study.rounds.len()).min().unwrap_or(0);
        for study in studies {
            let mut push = |round, trial| {
                let Trial { backend, control, .. }: &Trial = trial;
                let key = TrialKey { launch, round, backend, control: *control };
                trials.push(key, per_product(trial, &study.schedule));
            };
            study.cold.iter().for_each(|trial| push(None, trial));
            for (place, round) in study.rounds[..finished].iter().enumerate() {
                round.trials.iter().for_each(|trial| push(Some(place), trial));
                let compute_s = each(round.compute_s, study.schedule.block_products);
                let allreduce_s = allreduces_s.get(&study.origin.rank).and_then(|it| it.get(place));
                compute.push((launch, place), [compute_s, *allreduce_s.unwrap_or(&UNTIMED)]);
            }
        }
    }

    let blank =
        |it: &&Launch| LaunchTimes { preparation_s: it.preparation_s, ..Default::default() };
    let mut times = Vec::from_iter(launches.iter().map(blank));
    for ((launch, _), longest) in compute.reduce([col("compute").max(), col("allreduce").max()])? {
        let [compute_s, allreduce_s] = longest.map(measured);
        times[launch].rounds.push(RoundTimes { compute_s, allreduce_s, samples: Vec::new() });
    }
    for (key, longest) in trials.reduce(TRIAL_COLUMNS.map(|name| col(name).max()))? {
        let [setup_s, product_s, exchange_s, recorded_s] = longest.map(measured);
        let (launch, name, control) = (&mut times[key.launch], key.backend.to_owned(), key.control);
        match key.round {
            Some(round) => {
                let sample = Sample { name, control, setup_s, product_s, exchange_s, recorded_s };
                launch.rounds[round].samples.push(sample);
            }
            None => launch.cold_setups.extend(setup_s.map(|time| (name, time))),
        }
    }
    Ok(Timings::new(times))
}

fn measured(time: f64) -> Option<f64> {
    (time >= 0.0).then_some(time)
}

fn each(block_s: f64, count: u32) -> f64 {
    ratio(block_s, count.into()).unwrap_or(UNTIMED)
}

/// The [`TRIAL_COLUMNS`], for one product or one exchange.
fn per_product(trial: &Trial, schedule: &Schedule) -> [f64; 4] {
    [
        trial.setup_s(schedule),
        each(trial.products_s, schedule.block_products),
        each(trial.exchanges_s, schedule.block_exchanges),
        each(trial.recorded_s.unwrap_or(UNTIMED), schedule.block_products),
    ]
}
