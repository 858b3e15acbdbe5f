//! A study of backends, from each rank's study file.

use paired_stats::ratio;
use polars::prelude::PolarsResult;
use profile_format::study::{BackendOutcome, Status, Study};

use super::rank_times::{self, Observation};
use super::timings;
use crate::load::Launch;
use crate::model::{BackendStudy, LaunchSetup, RankPlace, RankTime};

/// Every launch has at least one study file.
pub(super) fn of(launches: &[&Launch]) -> PolarsResult<BackendStudy> {
    let studies = || launches.iter().flat_map(|launch| &launch.studies);
    let sends_anything = studies().flat_map(|study| &study.share.sends).any(|send| send.bytes > 0);
    let lacks_a_rank = launches.iter().all(|launch| launch.studies.len() < launch.ranks as usize);
    let lowest = studies().min_by_key(|study| study.origin.rank);
    Ok(BackendStudy {
        timings: timings::of(launches)?,
        outcomes: outcomes(studies()),
        has_halo: sends_anything || lacks_a_rank,
        is_soak: studies().all(|study| study.schedule.rounds == 0),
        setups: launches.iter().map(|launch| setup(launch)).collect(),
        schedules: launches.iter().map(|launch| launch.studies[0].schedule.clone()).collect(),
        layout: lowest.map(|study| (study.origin.rank, study.share.layout.clone())),
        rank_times: compute_alone(studies())?,
    })
}

fn setup(launch: &Launch) -> LaunchSetup {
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
