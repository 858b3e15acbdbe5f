//! From each rank's clock to samples: a sample is the slowest rank's block.

use polars::prelude::{PolarsResult, col};
use profile_format::formats::Comparison;
use profile_format::study::{Schedule, Study, Trial};

use super::names::Numbering;
use super::table::RankTable;
use crate::model::{LaunchTimes, RoundTimes, Sample};
use crate::stats::ratio;

/// One launch's samples. Only the rounds that every rank at hand has saved count.
pub(crate) fn study_times(ranks: &[Study]) -> PolarsResult<LaunchTimes> {
    let finished = ranks.iter().map(|study| study.rounds.len()).min().unwrap_or(0);
    let mut times =
        LaunchTimes { rounds: compute_times(ranks, finished)?, cold_setups: Vec::new() };

    let mut trials = Numbering::new();
    let mut table = RankTable::new(["setup", "product", "exchange", "recorded"]);
    for study in ranks {
        let cold = study.cold.iter().map(|trial| (None, trial));
        let rounds = study.rounds[..finished].iter().enumerate();
        let warm = rounds
            .flat_map(|(place, round)| round.trials.iter().map(move |trial| (Some(place), trial)));
        for (round, trial) in cold.chain(warm) {
            let key = trials.number((round, trial.backend.as_str(), trial.control));
            table.push(key, study.origin.rank, per_product(trial, &study.schedule));
        }
    }
    let slowest = ["setup", "product", "exchange", "recorded"].map(|name| col(name).max());
    for (key, maxima) in table.merge(slowest)? {
        let [setup_s, product_s, exchange_s, recorded_s] = maxima.map(measured);
        match trials.keys[key] {
            (Some(round), name, control) => {
                let sample = Sample {
                    name: name.to_owned(),
                    control,
                    setup_s,
                    product_s,
                    exchange_s,
                    recorded_s,
                };
                times.rounds[round].samples.push(sample);
            }
            (None, name, _) => {
                times.cold_setups.extend(setup_s.map(|time| (name.to_owned(), time)))
            }
        }
    }
    Ok(times)
}

/// Stands for a block that was not timed. It loses to any time in a maximum.
const UNTIMED: f64 = f64::NEG_INFINITY;

fn measured(time: f64) -> Option<f64> {
    (time >= 0.0).then_some(time)
}

/// A trial's set-up, and its time for one product, one exchange and one recorded product.
fn per_product(trial: &Trial, schedule: &Schedule) -> [f64; 4] {
    let each = |total, count: u32| ratio(total, count.into()).unwrap_or(UNTIMED);
    [
        trial.setup_s(schedule),
        each(trial.products_s, schedule.block_products),
        each(trial.exchanges_s, schedule.block_exchanges),
        each(trial.recorded_s.unwrap_or(UNTIMED), schedule.block_products),
    ]
}

fn compute_times(ranks: &[Study], finished: usize) -> PolarsResult<Vec<RoundTimes>> {
    let mut table = RankTable::new(["compute"]);
    for study in ranks {
        for (place, round) in study.rounds[..finished].iter().enumerate() {
            let each = ratio(round.compute_s, study.schedule.block_products.into());
            table.push(place, study.origin.rank, [each.unwrap_or(UNTIMED)]);
        }
    }
    let merged = table.merge([col("compute").max(), col("compute").mean()])?;
    let round = |[max, mean]: [f64; 2]| RoundTimes {
        compute_s: measured(max),
        mean_compute_s: measured(mean),
        samples: Vec::new(),
    };
    Ok(merged.into_values().map(round).collect())
}

/// One format's series of times, each the slowest rank's.
#[derive(Clone, Default)]
pub(crate) struct FormatTimes {
    pub(crate) conversions_s: Vec<f64>,
    pub(crate) products_s: Vec<f64>,
    pub(crate) host_x_products_s: Vec<f64>,
}

/// The times of each format of the first rank's list.
pub(crate) fn format_times(ranks: &[Comparison]) -> PolarsResult<Vec<FormatTimes>> {
    let mut formats =
        vec![FormatTimes::default(); ranks.first().map_or(0, |first| first.formats.len())];
    let mut samples = Numbering::new();
    let mut table = RankTable::new(["time"]);
    for comparison in ranks {
        for (format, trial) in comparison.formats.iter().take(formats.len()).enumerate() {
            let all = [&trial.conversions_s, &trial.products_s, &trial.host_x_products_s];
            for (series, times) in all.into_iter().enumerate() {
                for (round, &time) in times.iter().enumerate() {
                    table.push(
                        samples.number((format, series, round)),
                        comparison.origin.rank,
                        [time],
                    );
                }
            }
        }
    }
    for (key, [slowest]) in table.merge([col("time").max()])? {
        let (format, series, _) = samples.keys[key];
        let FormatTimes { conversions_s, products_s, host_x_products_s } = &mut formats[format];
        [conversions_s, products_s, host_x_products_s][series].push(slowest);
    }
    Ok(formats)
}
