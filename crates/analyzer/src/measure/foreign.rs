//! Runs from PSBLAS's printout and Score-P's profile.

use indexmap::IndexMap;
use std::path::Path;

use polars::prelude::PolarsResult;
use profile_format::study::{BackendOutcome, Status};

use super::profile::{self, ProfiledLaunch};
use crate::load::{Block, Damage, Foreign};
use crate::model::{
    BackendStudy, LaunchTimes, MergedTimeline, RoundTimes, Run, Sample, Subject, Timings,
};

/// One run for each configuration in the printout. The profile goes with the first.
pub(super) fn runs(launch: &Foreign) -> PolarsResult<Vec<Run>> {
    let Foreign { path, ranks, printout, profiles, damage } = launch;
    let profiled = ProfiledLaunch { ranks: profiles.len() as u32, profiles, study: None };
    let mut profile = profile::merged([profiled], None)?;
    let run = |subject, study, profile| Run {
        subject,
        ranks: *ranks,
        launches: vec![path.display().to_string()],
        complete: !damage.iter().any(Damage::loses_data),
        emulated: printout.as_ref().is_some_and(|printout| printout.emulated),
        study,
        profile,
        mpi: None,
        sampled: None,
        timeline: MergedTimeline::default(),
        traffic: Vec::new(),
    };
    let Some(printout) = printout else {
        return Ok(vec![run(Subject::ScoreP(path.clone()), None, profile)]);
    };
    let job = path.ancestors().nth(2).unwrap_or(Path::new(""));
    let groups = by_configuration(&printout.blocks);
    let printed = |blocks: &Vec<&Block>| {
        let (configuration, ranks) = (blocks[0].configuration.clone(), blocks[0].ranks.or(*ranks));
        let study = BackendStudy {
            timings: timings(blocks),
            outcomes: outcomes(blocks),
            has_halo: ranks != Some(1),
            ..BackendStudy::default()
        };
        let subject = Subject::Psblas { job: job.to_owned(), configuration };
        let mut run = Run { ranks, ..run(subject, Some(study), profile.take()) };
        if groups.len() > 1 {
            run.launches[0] += &format!(":{}", blocks[0].line);
        }
        run
    };
    Ok(groups.iter().map(printed).collect())
}

/// The blocks that measured the same thing on as many ranks, wherever they stand in the file.
fn by_configuration(blocks: &[Block]) -> Vec<Vec<&Block>> {
    let mut groups: IndexMap<_, Vec<&Block>> = IndexMap::new();
    for block in blocks {
        groups.entry((&block.configuration, block.ranks, block.rows)).or_default().push(block);
    }
    groups.into_values().collect()
}

fn outcomes(blocks: &[&Block]) -> Vec<BackendOutcome> {
    let mut outcomes: Vec<BackendOutcome> = Vec::new();
    for Block { backend, .. } in blocks {
        if outcomes.iter().all(|outcome| outcome.name != *backend) {
            let is_timed = blocks.iter().any(|it| it.backend == *backend && it.product_s.is_some());
            outcomes.push(BackendOutcome {
                name: backend.clone(),
                status: if is_timed { Status::Ok } else { Status::Failed },
                reason: (!is_timed).then(|| "it printed no time".into()),
                ..BackendOutcome::default()
            });
        }
    }
    outcomes
}

/// A backend that is printed again begins another launch, appended to the same file.
fn timings(blocks: &[&Block]) -> Timings {
    let mut rounds: Vec<RoundTimes> = Vec::new();
    for &&Block { ref backend, setup_s, product_s, .. } in blocks {
        let sample = Sample { name: backend.clone(), setup_s, product_s, ..Sample::default() };
        match rounds.last_mut().filter(|round| round.sample(backend).is_none()) {
            Some(round) => round.samples.push(sample),
            None => rounds.push(RoundTimes { samples: vec![sample], ..RoundTimes::default() }),
        }
    }
    let launch = |round| LaunchTimes { rounds: vec![round], ..LaunchTimes::default() };
    Timings::new(rounds.into_iter().map(launch))
}
