//! The order of the trials, and saving them as they come.

use std::time::{Duration, Instant};

use anyhow::Result;
use profile_format::study::{BackendOutcome, Round, Status, Study, Trial};
use spmv_core::Backend;

use super::trial::{Bench, Tried};
use crate::results::Results;
use crate::{terminal, verify};

/// Often enough that a killed job loses little, and seldom enough to spare a shared file system.
const SAVE_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Turn {
    /// With the backend's place among the outcomes.
    Backend(usize, Backend),
    /// The baseline once more, to show how much identical work differs.
    Control(usize, Backend),
    ComputeAlone,
}

/// Collective. Fills in the study's outcomes, cold trials and rounds.
pub(super) fn run(
    bench: &mut Bench<'_>,
    backends: &[Backend],
    study: &mut Study,
    results: &Results,
) -> Result<()> {
    let world = bench.world;
    let outcome =
        |backend: &Backend| BackendOutcome { name: backend.to_string(), ..Default::default() };
    study.backends = backends.iter().map(outcome).collect();
    world.agree(results.save(study))?;

    let mut turns = vec![Turn::ComputeAlone];
    for (place, &backend) in backends.iter().enumerate() {
        study.cold.extend(attempt(bench, backend, true, &mut study.backends[place])?);
        turns.push(Turn::Backend(place, backend));
        turns.extend((backend == Backend::P2p).then_some(Turn::Control(place, backend)));
    }

    let rounds = study.schedule.rounds;
    let bar = terminal::progress(world, "timing", rounds.into());
    let (mut order, mut saved) = (fastrand::Rng::with_seed(study.schedule.seed), None::<Instant>);
    for number in 1..=rounds {
        order.shuffle(&mut turns);
        study.complete = number == rounds;
        let round = play(bench, &turns, study.complete, &mut study.backends)?;
        study.rounds.push(round);
        let is_due = study.complete || saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY);
        if world.max(u32::from(is_due)) == 1 {
            world.agree(results.save(study))?;
            saved = Some(Instant::now());
        }
        bar.inc(1);
    }
    Ok(())
}

fn play(
    bench: &mut Bench<'_>,
    turns: &[Turn],
    verify: bool,
    outcomes: &mut [BackendOutcome],
) -> Result<Round> {
    let mut round = Round::default();
    for &turn in turns {
        match turn {
            Turn::ComputeAlone => round.compute_s = bench.compute_alone()?,
            Turn::Control(place, backend) => {
                let trial = attempt(bench, backend, false, &mut outcomes[place])?;
                round.trials.extend(trial.map(|trial| Trial { control: true, ..trial }));
            }
            Turn::Backend(place, backend) => {
                if let Some(trial) = attempt(bench, backend, verify, &mut outcomes[place])? {
                    round
                        .trials
                        .push(Trial { recorded_s: bench.recorded_block(backend)?, ..trial });
                }
            }
        }
    }
    Ok(round)
}

/// A trial, unless the backend is or turns out to be unusable.
fn attempt(
    bench: &mut Bench<'_>,
    backend: Backend,
    verify: bool,
    outcome: &mut BackendOutcome,
) -> Result<Option<Trial>> {
    if outcome.status != Status::Ok {
        return Ok(None);
    }
    let (status, reason) = match bench.trial(backend, verify)? {
        Tried::Timed(trial, None) => return Ok(Some(trial)),
        Tried::Timed(trial, Some(difference)) => {
            outcome.error = Some(difference.max(outcome.error.unwrap_or(0.0)));
            let Some(objection) = verify::objection(difference) else {
                outcome.verified = true;
                return Ok(Some(trial));
            };
            (Status::Failed, objection)
        }
        // One that has opened before is not unsupported.
        Tried::Unsupported(reason) if outcome.verified => (Status::Failed, reason),
        Tried::Unsupported(reason) => (Status::Unsupported, reason),
    };
    terminal::warn(bench.world, format_args!("{backend} is left out: {reason}"));
    (outcome.status, outcome.reason, outcome.verified) = (status, Some(reason), false);
    Ok(None)
}
