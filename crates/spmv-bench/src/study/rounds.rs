//! The order of the trials, and saving them as they come.

use std::time::{Duration, Instant};

use anyhow::Result;
use profile_format::study::{Round, Status, Trial};
use spmv_core::Backend;

use super::ledger::{Ledger, rule_out};
use super::trial::{Bench, Tried};
use crate::{terminal, verify, watchdog};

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
pub(super) fn run(bench: &mut Bench<'_>, backends: &[Backend], ledger: &Ledger<'_>) -> Result<()> {
    let (world, schedule) = (bench.world, bench.schedule().clone());
    ledger.save(world)?;

    watchdog::reach("in its first trial");
    let mut turns = vec![Turn::ComputeAlone];
    for (place, &backend) in backends.iter().enumerate() {
        let trial = attempt(bench, place, backend, true, ledger)?;
        ledger.study().cold.extend(trial);
        turns.push(Turn::Backend(place, backend));
        turns.extend((backend == Backend::P2p).then_some(Turn::Control(place, backend)));
    }

    let bar = terminal::progress(world, "timing", schedule.rounds.into());
    let (mut order, mut saved) = (fastrand::Rng::with_seed(schedule.seed), None::<Instant>);
    for number in 1..=schedule.rounds {
        watchdog::reach(format!("in round {number}"));
        order.shuffle(&mut turns);
        let is_last = number == schedule.rounds;
        let round = play(bench, &turns, is_last, ledger)?;
        ledger.study().rounds.push(round);
        ledger.study().complete = is_last;
        let is_due = is_last || saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY);
        if world.max(u32::from(is_due)) == 1 {
            ledger.save(world)?;
            saved = Some(Instant::now());
        }
        bar.inc(1);
    }
    Ok(())
}

fn play(bench: &mut Bench<'_>, turns: &[Turn], verify: bool, ledger: &Ledger<'_>) -> Result<Round> {
    let mut round = Round::default();
    for &turn in turns {
        match turn {
            Turn::ComputeAlone => round.compute_s = bench.compute_alone()?,
            Turn::Control(place, backend) => {
                let trial = attempt(bench, place, backend, false, ledger)?;
                round.trials.extend(trial.map(|trial| Trial { control: true, ..trial }));
            }
            Turn::Backend(place, backend) => {
                if let Some(trial) = attempt(bench, place, backend, verify, ledger)? {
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
    place: usize,
    backend: Backend,
    verify: bool,
    ledger: &Ledger<'_>,
) -> Result<Option<Trial>> {
    if ledger.study().backends[place].status != Status::Ok {
        return Ok(None);
    }
    let tried = bench.trial(backend, verify)?;
    let outcome = &mut ledger.study().backends[place];
    let (status, reason) = match tried {
        Tried::Timed(trial, None) => return Ok(Some(trial)),
        Tried::Timed(trial, Some(difference)) => {
            outcome.error = Some(difference.max(outcome.error.unwrap_or(0.0)));
            let Some(objection) = verify::objection(difference) else {
                outcome.verified = true;
                return Ok(Some(trial));
            };
            (Status::Failed, objection)
        }
        Tried::Unsupported(reason) => (Status::Unsupported, reason),
    };
    terminal::warn(bench.world, format_args!("{backend} is left out: {reason}"));
    rule_out(outcome, status, reason);
    Ok(None)
}
