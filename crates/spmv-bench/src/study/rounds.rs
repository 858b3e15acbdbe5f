//! The order of the trials, and saving them as they come.

use std::time::{Duration, Instant};

use anyhow::Result;
use profile_format::study::{Round, Status, Trial};
use spmv_core::Backend;

use super::checkpoint::{Checkpoint, exclude};
use super::trial::{TrialOutcome, TrialRunner};
use crate::{terminal, verify, watchdog};

/// Often enough that a killed job loses little, and seldom enough to spare a shared file system.
const SAVE_EVERY: Duration = Duration::from_secs(1);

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
    checkpoint: &Checkpoint<'_>,
) -> Result<()> {
    let (world, schedule) = (runner.world, runner.schedule().clone());
    checkpoint.save(world)?;

    watchdog::reach("in its first trial");
    let mut steps = vec![Step::ComputeAlone];
    for (place, &backend) in backends.iter().enumerate() {
        let trial = attempt(runner, place, backend, true, checkpoint)?;
        checkpoint.study().cold.extend(trial);
        steps.push(Step::Backend(place, backend));
        steps.extend((backend == Backend::P2p).then_some(Step::Control(place, backend)));
    }

    let bar = terminal::progress(world, "timing", schedule.rounds.into());
    let (mut order, mut saved) = (fastrand::Rng::with_seed(schedule.seed), None::<Instant>);
    for number in 1..=schedule.rounds {
        watchdog::reach(format!("in round {number}"));
        order.shuffle(&mut steps);
        let is_last = number == schedule.rounds;
        let round = run_round(runner, &steps, is_last, checkpoint)?;
        checkpoint.study().rounds.push(round);
        checkpoint.study().complete = is_last;
        let is_due = is_last || saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY);
        if world.max(u32::from(is_due)) == 1 {
            checkpoint.save(world)?;
            saved = Some(Instant::now());
        }
        bar.inc(1);
    }
    Ok(())
}

fn run_round(
    runner: &mut TrialRunner<'_>,
    steps: &[Step],
    verify: bool,
    checkpoint: &Checkpoint<'_>,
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
                    round
                        .trials
                        .push(Trial { recorded_s: runner.recorded_block(backend)?, ..trial });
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
    checkpoint: &Checkpoint<'_>,
) -> Result<Option<Trial>> {
    if checkpoint.study().backends[place].status != Status::Ok {
        return Ok(None);
    }
    let tried = runner.trial(backend, verify)?;
    let outcome = &mut checkpoint.study().backends[place];
    let (status, reason) = match tried {
        TrialOutcome::Timed(trial, None) => return Ok(Some(trial)),
        TrialOutcome::Timed(trial, Some(difference)) => {
            outcome.error = Some(difference.max(outcome.error.unwrap_or(0.0)));
            let Some(mismatch) = verify::mismatch(difference) else {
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
