//! The order of the trials, and saving them as they come.

use std::time::Instant;

use anyhow::Result;
use profile_format::study::{Round, Status, Trial};
use spmv_core::Backend;

use super::allreduce::Allreduces;
use super::checkpoint::{Checkpoint, exclude};
use super::subject::Verification;
use super::trial::{TrialOutcome, TrialRunner};
use crate::cpu_wait::Meter;
use crate::{terminal, watchdog};

#[derive(Clone, Copy)]
enum Step {
    /// With the backend's place among the outcomes.
    Backend(usize, Backend),
    /// The baseline once more, to show how much identical work differs.
    Control(usize, Backend),
    ComputeAlone,
}

/// Collective. Fills in the study's outcomes, cold trials and rounds.
pub(super) fn run(
    runner: &mut TrialRunner<'_>,
    backends: &[Backend],
    checkpoint: &Checkpoint,
) -> Result<()> {
    let world = runner.world;
    checkpoint.save(world);

    watchdog::multiplying("in its first trial");
    let (mut steps, began) = (vec![Step::ComputeAlone], Instant::now());
    for (place, &backend) in backends.iter().enumerate() {
        let trial = attempt(runner, place, backend, true, checkpoint)?;
        checkpoint.study().cold.extend(trial);
        steps.push(Step::Backend(place, backend));
        steps.extend((backend == Backend::P2p).then_some(Step::Control(place, backend)));
    }

    runner.fit_rounds(began.elapsed().as_secs_f64() * steps.len() as f64 / backends.len() as f64);
    let schedule = runner.schedule().clone();
    checkpoint.study().schedule = schedule.clone();
    watchdog::using(None);
    let allreduces = Allreduces::sized(world)?;
    let bar = terminal::progress(world, "timing", schedule.rounds.into());
    let (mut order, meter) = (fastrand::Rng::with_seed(schedule.seed), Meter::start());
    for number in 1..=schedule.rounds {
        watchdog::multiplying(format!("in round {number}"));
        order.shuffle(&mut steps);
        let is_last = number == schedule.rounds;
        let round = run_round(runner, &steps, is_last, checkpoint)?;
        checkpoint.add_round(round, allreduces.time(world), meter.read());
        runner.subject.add_details(&mut checkpoint.study().conditions);
        checkpoint.study().complete = is_last;
        // The first round is saved at once, so that even a launch that is killed early has one.
        match number {
            _ if is_last => {}
            1 => checkpoint.save(world),
            _ => checkpoint.save_if_due(world),
        }
        bar.inc(1);
    }
    Ok(())
}

fn run_round(
    runner: &mut TrialRunner<'_>,
    steps: &[Step],
    verify: bool,
    checkpoint: &Checkpoint,
) -> Result<Round> {
    let mut round = Round::default();
    for &step in steps {
        match step {
            Step::ComputeAlone => round.compute_s = runner.compute_alone()?,
            Step::Control(place, backend) => {
                let trial = attempt(runner, place, backend, false, checkpoint)?;
                round.trials.extend(trial.map(|trial| Trial { control: true, ..trial }));
            }
            Step::Backend(place, backend) => {
                if let Some(trial) = attempt(runner, place, backend, verify, checkpoint)? {
                    let recorded = runner.recorded_block(backend);
                    let recorded_s =
                        recorded.inspect_err(|error| checkpoint.blame(place, error))?;
                    round.trials.push(Trial { recorded_s, ..trial });
                }
            }
        }
    }
    Ok(round)
}

/// A trial, unless the backend is or turns out to be unusable.
fn attempt(
    runner: &mut TrialRunner<'_>,
    place: usize,
    backend: Backend,
    verify: bool,
    checkpoint: &Checkpoint,
) -> Result<Option<Trial>> {
    if checkpoint.study().backends[place].status != Status::Ok {
        return Ok(None);
    }
    let tried =
        runner.trial(backend, verify).inspect_err(|error| checkpoint.blame(place, error))?;
    let outcome = &mut checkpoint.study().backends[place];
    let (status, reason) = match tried {
        TrialOutcome::Timed(trial, None) => return Ok(Some(trial)),
        TrialOutcome::Timed(trial, Some(Verification { difference, mismatch })) => {
            outcome.error = Some(difference.max(outcome.error.unwrap_or(0.0)));
            let Some(mismatch) = mismatch else {
                outcome.verified = true;
                return Ok(Some(trial));
            };
            (Status::Failed, mismatch)
        }
        TrialOutcome::Unsupported(reason) => (Status::Unsupported, reason),
    };
    terminal::warn(runner.world, format_args!("{backend} is left out: {reason}"));
    exclude(outcome, status, reason);
    Ok(None)
}
