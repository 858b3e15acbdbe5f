//! What a search has found.

use anyhow::Result;
use paired_stats::{Entry, Interval, RISK, Ranking, Slowdown, Standing, samples_needed};
use spmv_core::Backend;

use super::launches::Launches;
use super::paste::Paste;
use super::search::{DEFAULTS, Outcome, Search, counted};
use crate::batch::Variant;
use crate::flags::without_repeats;

pub(super) struct Answer {
    /// The length of the solve that all times are for. Without one, they are a product's.
    pub(super) products: Option<u64>,
    /// The fastest first, each under its best backend.
    pub(super) finalists: Vec<Timed>,
    /// The winner's configuration under the backends that are not surely slower.
    pub(super) tied_backends: Vec<Timed>,
    pub(super) defaults: Option<Timed>,
    /// Those that the screening could not rule out, and that had no seat in the final.
    pub(super) unsettled: Vec<Variant>,
    /// What failed or hung, and how.
    pub(super) troubles: Vec<(Variant, String)>,
    pub(super) paste: Paste,
    pub(super) effort: Effort,
    pub(super) has_partition_file: bool,
    pub(super) is_busy: bool,
    pub(super) is_emulated: bool,
}

/// A configuration under one backend.
pub(super) struct Timed {
    pub(super) variant: Variant,
    pub(super) backend: Backend,
    pub(super) time_s: f64,
    /// Only where the final had launches enough to be its samples.
    pub(super) interval_s: Option<Interval>,
    /// Those of the final.
    pub(super) launches: usize,
    /// Nothing for the winner itself.
    pub(super) against_best: Option<Slowdown>,
}

impl Timed {
    pub(super) fn standing(&self) -> Standing {
        self.against_best.map_or(Standing::Fastest, |slowdown| slowdown.standing())
    }
}

#[derive(serde::Serialize)]
pub(super) struct Effort {
    pub(super) configurations: usize,
    pub(super) tried: usize,
    /// Whether the budget ended the screening while it had promising ones left.
    pub(super) cut_short: bool,
    pub(super) launches: usize,
    pub(super) spent_s: f64,
}

impl Answer {
    pub(super) fn of(search: &Search, launches: &Launches, products: Option<u64>) -> Result<Self> {
        let (screening, (screened, finals)) = (search.screening(), search.stages());
        let finalists = search.finalists();
        // A budget that leaves no time for the final still gets the screening's leader.
        let has_final = finals.iter().any(|launch| launch.times().is_some());
        let evidence = if has_final { finals } else { screened };
        let ranking = search.ranking(&finalists, evidence);
        let order = ranking.order();
        let Some(&(best, _)) = order.first() else { return Err(no_answer(search, launches)) };

        let timed = |entry: Entry| {
            let (time, candidate) = (ranking.time(entry)?, finalists[entry.configuration]);
            let fresh = if has_final { ranking.launches(entry).len() } else { 0 };
            let mut against_best = ranking.slowdown(entry, best).filter(|_| entry != best);
            against_best.iter_mut().for_each(|it| it.interval = it.interval.filter(|_| has_final));
            Some(Timed {
                variant: search.candidates[candidate],
                backend: launches.backends[entry.backend],
                time_s: time.median,
                interval_s: time.interval.filter(|_| fresh >= samples_needed(RISK)),
                launches: fresh,
                against_best,
            })
        };
        let defaults = finalists.iter().position(|&candidate| candidate == DEFAULTS);
        let has_time = |candidate: &usize| {
            order.iter().any(|(entry, _)| finalists[entry.configuration] == *candidate)
        };
        let unsettled = screening.contenders().into_iter().filter(|it| !has_time(it));
        let counted = Vec::from_iter(finalists.iter().flat_map(|&it| counted(evidence, it)));
        let (variant, backend) =
            (search.candidates[finalists[best.configuration]], launches.backends[best.backend]);
        Ok(Self {
            products,
            finalists: order.iter().filter_map(|&(entry, _)| timed(entry)).collect(),
            tied_backends: ranking.tied_backends(best).filter_map(timed).collect(),
            defaults: defaults.and_then(|configuration| timed(Ranking::baseline(configuration))),
            unsettled: unsettled.map(|candidate| search.candidates[candidate]).collect(),
            troubles: Vec::from_iter(
                launches.troubles.iter().map(|(&it, how)| (search.candidates[it], how.clone())),
            ),
            paste: Paste::of(
                &launches.command(&variant, &[backend])?,
                &variant,
                backend,
                &launches.job.study,
            ),
            effort: Effort {
                configurations: search.candidates.len(),
                tried: without_repeats(search.launches.iter().map(|it| it.candidate)).len(),
                cut_short: screening.is_cut_short(),
                launches: search.launches.len(),
                spent_s: search.spent_s(),
            },
            has_partition_file: launches.job.study.matrix.partition_file.is_some(),
            is_busy: counted.iter().any(|(times, _)| times.is_busy),
            is_emulated: counted.iter().any(|(times, _)| times.is_emulated),
        })
    }

    pub(super) fn best(&self) -> &Timed {
        &self.finalists[0]
    }
}

fn no_answer(search: &Search, launches: &Launches) -> anyhow::Error {
    let has_hung = search.launches.iter().any(|launch| matches!(launch.outcome, Outcome::Hung));
    let advice = if has_hung { ". If it was only slow, raise --budget or --timeout" } else { "" };
    let trouble = launches.troubles.values().next().map_or("", String::as_str);
    anyhow::anyhow!("no configuration could be timed; the first {trouble}{advice}")
}
