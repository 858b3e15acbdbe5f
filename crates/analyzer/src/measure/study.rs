//! A study of backends, from each rank's study file.

use paired_stats::ratio;
use polars::prelude::PolarsResult;
use profile_format::study::{BackendOutcome, Status, Study};

use super::rank_times::{self, Observation};
use super::{replay, timings};
use crate::load::Launch;
use crate::model::{BackendStudy, LaunchSetup, RankPlace, RankTime};

/// Every launch has at least one study file.
pub(super) fn of(launches: &[&Launch]) -> PolarsResult<BackendStudy> {
    let studies = || launches.iter().flat_map(|launch| &launch.studies);
    let sends_anything = studies().flat_map(|study| &study.share.sends).any(|send| send.bytes > 0);
    let lacks_a_rank = launches.iter().all(|launch| launch.studies.len() < launch.ranks as usize);
    let lowest = studies().min_by_key(|study| study.origin.rank);
    let has_quiet_launch = has_quiet_launch(launches);
    let is_set_aside = |launch: &Launch| has_quiet_launch && is_busy(launch);
    let (set_aside, judged): (Vec<_>, Vec<_>) = launches.iter().partition(|it| is_set_aside(it));
    Ok(BackendStudy {
        timings: timings::of(&judged)?,
        set_aside: timings::of(&set_aside)?,
        outcomes: outcomes(studies()),
        has_halo: sends_anything || lacks_a_rank,
        is_soak: studies().all(|study| study.schedule.rounds == 0),
        is_screening: launches.iter().all(|launch| launch.is_screening),
        setups: launches.iter().map(|launch| setup(launch, is_set_aside(launch))).collect(),
        schedules: launches.iter().map(|launch| launch.studies[0].schedule.clone()).collect(),
        layout: lowest.map(|study| (study.origin.rank, study.share.layout.clone())),
        rank_times: compute_alone(judged.iter().flat_map(|launch| &launch.studies))?,
        replay: replay::of(launches),
    })
}

fn is_busy(launch: &Launch) -> bool {
    launch.cpu_waits.values().any(|wait| wait.is_busy())
}

/// Whether some launch had its cores and was not cut short, and so can speak for the run.
fn has_quiet_launch(launches: &[&Launch]) -> bool {
    let finished = |study: &Study| study.complete && !study.rounds.is_empty();
    launches.iter().any(|launch| !is_busy(launch) && launch.studies.iter().all(finished))
}

fn setup(launch: &Launch, is_set_aside: bool) -> LaunchSetup {
    let place = |study: &Study| RankPlace {
        rank: study.origin.rank,
        host: study.origin.host.clone(),
        placement: study.placement.clone(),
        cpu_wait: launch.cpu_waits.get(&study.origin.rank).copied(),
        product_bytes: study.share.product_bytes,
    };
    LaunchSetup {
        launch: launch.name.clone(),
        ranks: launch.ranks,
        environment: launch.studies[0].environment.clone(),
        is_set_aside,
        matrix_warnings: launch.matrix_warnings.clone(),
        places: launch.studies.iter().map(place).collect(),
    }
}

/// Each backend's outcome over all ranks and launches: a failure anywhere is a failure.
fn outcomes<'a>(studies: impl Iterator<Item = &'a Study>) -> Vec<BackendOutcome> {
    let gravity = |outcome: &BackendOutcome| match outcome.status {
        Status::Unsupported => 0,
        Status::Ok if !outcome.verified => 1,
        Status::Ok => 2,
        Status::Failed => 3,
    };
    let mut merged: Vec<BackendOutcome> = Vec::new();
    for outcome in studies.flat_map(|study| study.backends.iter().cloned()) {
        let Some(known) = merged.iter_mut().find(|known| known.name == outcome.name) else {
            merged.push(outcome);
            continue;
        };
        let error = known.error.into_iter().chain(outcome.error).reduce(f64::max);
        if gravity(&outcome) > gravity(known) {
            *known = outcome;
        }
        known.error = error;
    }
    merged
}

fn compute_alone<'a>(studies: impl Iterator<Item = &'a Study>) -> PolarsResult<Vec<RankTime>> {
    rank_times::medians(studies.flat_map(|study| {
        study.rounds.iter().filter_map(|round| {
            let work_s = ratio(round.compute_s, study.schedule.block_products.into())?;
            Some(Observation { origin: &study.origin, work_s, total_s: work_s })
        })
    }))
}
