//! Ranks the configurations in which one matrix was studied, however they were launched.

use std::collections::BTreeMap;

use paired_stats::{BackendTimes, Estimate, Interval, Ranking, Standing};

use super::verdicts::Verdicts;
use super::warning::Distortion;
use crate::model::{LaunchTimes, Run, Timings};

#[derive(Debug)]
pub(crate) struct MatrixRanking {
    /// The length of the solve that the times are for. Without one, they are a product's.
    pub(crate) products: Option<u64>,
    /// Whether a solve includes partitioning and conversion, which the first release did not store.
    pub(crate) counts_preparation: bool,
    /// The fastest first. Those that are set aside follow the others.
    pub(crate) rows: Vec<RankedRun>,
    /// The launches of each configuration that it takes to tell them apart.
    pub(crate) launches_needed: usize,
    /// Of those that compete, which is only ever the case if all are distorted.
    pub(crate) distortion: Option<Distortion>,
    pub(crate) is_complete: bool,
    /// Whether the runs that can be compared differ in their rank counts alone.
    pub(crate) is_scaling: bool,
}

/// A run under the backend that it recommends.
#[derive(Debug)]
pub(crate) struct RankedRun {
    /// Its place in the report.
    pub(crate) run: usize,
    pub(crate) backend: String,
    pub(crate) time: Estimate,
    pub(crate) launches: usize,
    /// How many times as long as the fastest it takes, unless their times cannot be compared.
    pub(crate) times_best: Option<f64>,
    pub(crate) times_best_interval: Option<Interval>,
    pub(crate) standing: Result<Standing, SetAside>,
}

/// Why a run does not compete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SetAside {
    /// `tune` dropped it after a few short launches.
    Screened,
    Distorted(Distortion),
}

/// A timed study.
struct Entrant<'a> {
    place: usize,
    run: &'a Run,
    backend: &'a str,
    timings: &'a Timings,
    flaw: Option<SetAside>,
}

/// One for each matrix that was timed in several configurations.
pub(crate) fn rankings<'a>(
    runs: impl Iterator<Item = (&'a Run, &'a Verdicts)>,
    products: Option<u64>,
) -> Vec<MatrixRanking> {
    let mut matrices: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (place, (run, verdicts)) in runs.enumerate() {
        // A replay has no matrix. A converted copy of one has another name, but the same checksum.
        let matrix = run.configuration().map(|it| &it.matrix).filter(|matrix| matrix.rows > 0);
        let (Some(matrix), Some(study), Some(backend)) = (matrix, &run.study, verdicts.chosen())
        else {
            continue;
        };
        let distorted = verdicts.distortion().map(SetAside::Distorted);
        let flaw = distorted.or(study.is_screening.then_some(SetAside::Screened));
        let entrant = Entrant { place, run, backend: &backend.name, timings: &study.timings, flaw };
        matrices.entry((&matrix.checksum, matrix.rows, matrix.entries)).or_default().push(entrant);
    }
    let several = matrices.into_values().filter(|entrants| entrants.len() > 1);
    several.filter_map(|entrants| rank(&entrants, products)).collect()
}

fn rank(entrants: &[Entrant], products: Option<u64>) -> Option<MatrixRanking> {
    let mut launches = entrants.iter().flat_map(|it| &it.timings.launches);
    let counts_preparation = launches.all(|launch| launch.preparation_s.is_some());
    let times = |entrant: &Entrant| times(entrant, products, counts_preparation);
    // A finalist's times stand above the screening's, even if both were distorted.
    let weakness = |it: &Entrant| (it.flaw, it.run.is_screening());
    let least = entrants.iter().map(weakness).min()?;
    let (competing, others): (Vec<_>, Vec<_>) =
        entrants.iter().partition(|it| weakness(it) == least);

    let mut ranking = Ranking::default();
    competing.iter().for_each(|entrant| ranking.add(vec![times(entrant)], Vec::new()));
    let order = ranking.order();
    let &(best, Estimate { median: best_s, .. }) = order.first()?;
    let row = |entrant: &Entrant, time: Estimate, standing| RankedRun {
        run: entrant.place,
        backend: entrant.backend.to_owned(),
        time,
        launches: entrant.timings.launches.len(),
        times_best: Some(time.median / best_s)
            .filter(|_| !matches!(standing, Err(SetAside::Distorted(_)))),
        times_best_interval: None,
        standing,
    };
    let mut rows = Vec::from_iter(order.iter().map(|&(entry, time)| {
        let slowdown = ranking.slowdown(entry, best).filter(|_| entry != best);
        let standing = slowdown.map_or(Standing::Fastest, |it| it.standing());
        let times_best_interval = slowdown.and_then(|it| Some(it.interval?.0));
        RankedRun { times_best_interval, ..row(competing[entry.configuration], time, Ok(standing)) }
    }));
    let mut set_aside = Vec::from_iter(others.iter().filter_map(|entrant| {
        let time = Estimate::of_launches(&times(entrant), paired_stats::RISK)?;
        let reason = entrant.flaw.filter(|_| entrant.flaw != least.0).unwrap_or(SetAside::Screened);
        // The rounds of a short launch say little of the next launch.
        Some(row(entrant, Estimate { interval: None, ..time }, Err(reason)))
    }));
    set_aside.sort_by(|a, b| {
        a.standing.err().cmp(&b.standing.err()).then(a.time.median.total_cmp(&b.time.median))
    });
    rows.extend(set_aside);

    // The only run whose times count has beaten nothing.
    if rows.iter().skip(1).all(|row| row.times_best.is_none()) {
        (rows[0].standing, rows[0].times_best) = (Ok(Standing::Unchecked), None);
    }

    let comparable = entrants.iter().filter(|it| it.flaw <= least.0.max(Some(SetAside::Screened)));
    let first = competing[0].run;
    let is_own_size = |it: &Entrant| {
        let same_ranks = comparable.clone().filter(|other| other.run.ranks == it.run.ranks);
        it.run.series() == first.series() && same_ranks.count() == 1 && !it.run.is_screening()
    };
    Some(MatrixRanking {
        products,
        counts_preparation,
        rows,
        launches_needed: Ranking::launches_needed(competing.len()),
        distortion: if let Some(SetAside::Distorted(it)) = least.0 { Some(it) } else { None },
        is_complete: competing.iter().all(|it| it.run.complete),
        is_scaling: comparable.clone().all(is_own_size),
    })
}

fn times(entrant: &Entrant, products: Option<u64>, counts_preparation: bool) -> BackendTimes {
    let of_launch = |launch: &LaunchTimes| {
        let preparation_s = launch.preparation_s.filter(|_| counts_preparation).unwrap_or(0.0);
        let samples = launch.rounds.iter().filter_map(|round| round.sample(entrant.backend));
        let times = samples.filter_map(|sample| match products {
            Some(count) => Some(preparation_s + sample.setup_s? + count as f64 * sample.product_s?),
            None => sample.product_s,
        });
        times.filter(|&time_s| time_s > 0.0).collect()
    };
    entrant.timings.launches.iter().map(of_launch).collect()
}
