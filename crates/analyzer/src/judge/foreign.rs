//! Runs from PSBLAS's printout and Score-P's profile.

use std::path::Path;

use profile_format::study::{BackendOutcome, Status};

use super::backends::{self, Circumstances};
use super::{answer, recorded, warnings};
use crate::load::{Block, Damage, Foreign};
use crate::merge::Recording;
use crate::model::{LaunchTimes, Note, RoundTimes, Run, Sample, Setting, Source, Timings};

/// One run for each matrix and format in the printout. The profile goes with the first.
pub(super) fn runs(launch: &Foreign, products: Option<u64>) -> anyhow::Result<Vec<Run>> {
    let path = launch.path.display().to_string();
    let blank = || Run {
        name: path.clone(),
        series: path.clone(),
        source: Source::ScoreP,
        ranks: launch.ranks,
        complete: !launch.damage.iter().any(Damage::loses_data),
        emulated: launch.printout.as_ref().is_some_and(|printout| printout.emulated),
        launches: vec![path.clone()],
        setting: Setting(vec![("file", path.clone())]),
        ..Run::default()
    };
    let blocks = launch.printout.as_ref().map_or(&[][..], |printout| &printout.blocks);
    let job = launch.path.ancestors().nth(2).unwrap_or(Path::new(""));
    let subjects = blocks.chunk_by(|a, b| a.subject == b.subject);
    let mut runs: Vec<Run> =
        subjects.map(|blocks| printed_run(blank(), job, blocks, products)).collect();
    if runs.is_empty() {
        runs.push(blank());
    }
    recorded::add_profiles(&mut runs[0], &[Recording { profiles: &launch.profiles, study: None }])?;
    Ok(runs)
}

/// `job` is the folder that holds one `<N>ranks/run.out` for each rank count.
fn printed_run(blank: Run, job: &Path, blocks: &[Block], products: Option<u64>) -> Run {
    let subject = &blocks[0].subject;
    let format = subject.gpu_format.clone().or(subject.cpu_format.clone());
    let device = format.as_ref().map(|_| if subject.gpu_format.is_some() { "cuda" } else { "cpu" });
    let name = ["run.out"].into_iter().chain(subject.matrix.as_deref()).chain(format.as_deref());
    let name = Vec::from_iter(name).join(", ");
    let mut run = Run {
        series: format!("{name} in {}", job.display()),
        name,
        source: Source::Psblas,
        device: device.map(str::to_owned),
        format,
        timings: timings(blocks),
        ..blank
    };
    let mut outcomes: Vec<BackendOutcome> = Vec::new();
    for block in blocks {
        if outcomes.iter().all(|outcome| outcome.name != block.backend) {
            let is_timed = blocks
                .iter()
                .any(|other| other.backend == block.backend && other.product_s.is_some());
            let (status, reason) = if is_timed {
                (Status::Ok, None)
            } else {
                (Status::Failed, Some("it printed no time".into()))
            };
            outcomes.push(BackendOutcome {
                name: block.backend.clone(),
                status,
                reason,
                ..BackendOutcome::default()
            });
        }
    }
    // PSBLAS prints rank 0's sizes as the global ones, so they give no rate.
    let circumstances =
        Circumstances { has_halo: run.ranks != Some(1), is_soak: false, entries: None, products };
    backends::judge(&mut run, outcomes, circumstances);
    answer::for_study(&mut run, circumstances);
    run.warnings.extend(run.emulated.then(warnings::emulated));
    run.warnings.push(Note::new(
        "printout",
        "A run.out has one sample a backend, with no control and no check of the product.",
        "Run spmv-bench with the same flags and --out for verdicts with intervals.",
    ));
    run
}

/// A backend that is printed again begins another launch, appended to the same file.
fn timings(blocks: &[Block]) -> Timings {
    let mut rounds: Vec<RoundTimes> = Vec::new();
    for Block { backend, setup_s, product_s, .. } in blocks {
        let sample = Sample {
            name: backend.clone(),
            setup_s: *setup_s,
            product_s: *product_s,
            ..Sample::default()
        };
        match rounds.last_mut().filter(|round| round.sample(backend).is_none()) {
            Some(round) => round.samples.push(sample),
            None => rounds.push(RoundTimes { samples: vec![sample], ..RoundTimes::default() }),
        }
    }
    let launches = rounds
        .into_iter()
        .map(|round| LaunchTimes { rounds: vec![round], ..LaunchTimes::default() });
    Timings { one_sample_a_launch: true, ..Timings::new(launches) }
}
