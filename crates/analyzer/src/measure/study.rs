//! A study of backends, from each rank's study file.

use crate::model::Timings;
use paired_stats::ratio;
use paired_stats::{mean, median};
use polars::prelude::PolarsResult;
use profile_format::study::{BackendOutcome, Status, Study};

use super::rank_times::{self, Observation};
use super::replay;
use crate::load::Launch;
use crate::model::{BackendStudy, LaunchSetup, RankPlace, RankTime};

/// Every launch has at least one study file.
pub(super) fn of(launches: &[&Launch]) -> PolarsResult<BackendStudy> {
    let studies = || launches.iter().flat_map(|launch| &launch.studies);
    let sends_anything = studies().flat_map(|study| &study.share.sends).any(|send| send.bytes > 0);
    let lacks_a_rank = launches.iter().all(|launch| launch.studies.len() < launch.ranks as usize);
    let lowest = studies().min_by_key(|study| study.origin.rank);
    let has_quiet_launch = has_quiet_launch(launches);
    let is_set_aside = |launch: &Launch| has_quiet_launch && launch.is_busy();
    let (set_aside, judged): (Vec<&Launch>, Vec<&Launch>) =
        launches.iter().partition(|it| is_set_aside(it));
    Ok(BackendStudy {
        timings: Timings::new(judged.iter().map(|launch| launch.times())),
        set_aside: Timings::new(set_aside.iter().map(|launch| launch.times())),
        outcomes: outcomes(studies()),
        has_halo: sends_anything || lacks_a_rank,
        is_soak: studies().all(|study| study.schedule.rounds == 0),
        is_screening: launches.iter().all(|launch| launch.is_screening()),
        setups: launches.iter().map(|launch| setup(launch, is_set_aside(launch))).collect(),
        schedules: launches.iter().map(|launch| launch.studies[0].schedule.clone()).collect(),
        layout: lowest.map(|study| (study.origin.rank, study.share.layout.clone())),
        rank_times: compute_alone(&judged)?,
        replay: replay::of(launches),
    })
}

/// Whether some launch had its cores and was not cut short, and so can speak for the run.
fn has_quiet_launch(launches: &[&Launch]) -> bool {
    let finished = |study: &Study| study.complete && !study.rounds.is_empty();
    launches.iter().any(|launch| !launch.is_busy() && launch.studies.iter().all(finished))
}

fn setup(launch: &Launch, is_set_aside: bool) -> LaunchSetup {
    let place = |study: &Study| RankPlace {
        rank: study.origin.rank,
        host: study.origin.host.clone(),
        placement: study.placement.clone(),
        cpu_wait: study.conditions.cpu_wait,
        product_bytes: study.share.product_bytes,
    };
    LaunchSetup {
        launch: launch.name.clone(),
        ranks: launch.ranks,
        environment: launch.studies[0].environment.clone(),
        is_set_aside,
        matrix_warnings: launch.studies[0].conditions.matrix_warnings.clone(),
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

/// Ranks are compared round by round, since the machine's speed varies between rounds.
fn compute_alone(launches: &[&Launch]) -> PolarsResult<Vec<RankTime>> {
    let mut observations = Vec::new();
    for Launch { studies, .. } in launches {
        let rounds = studies.iter().map(|study| study.rounds.len()).min().unwrap_or(0);
        let time_s = |study: &Study, round: usize| {
            study.rounds[round].compute_s / f64::from(study.schedule.block_products.max(1))
        };
        let means_s = Vec::from_iter(
            (0..rounds).filter_map(|round| mean(studies.iter().map(|study| time_s(study, round)))),
        );
        let usual_s = median(means_s.iter().copied()).unwrap_or(0.0);
        for study in studies {
            for (round, &mean_s) in means_s.iter().enumerate() {
                let Some(work_s) = ratio(usual_s * time_s(study, round), mean_s) else { continue };
                observations.push(Observation { origin: &study.origin, work_s, total_s: work_s });
            }
        }
    }
    rank_times::medians(observations.into_iter())
}
