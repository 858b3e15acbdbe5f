//! The study: every backend, verified and timed in shuffled rounds. `docs/spmv-bench.md` has the method.

mod allreduce;
mod args;
mod checkpoint;
mod on_matrix;
mod on_pattern;
mod replayed;
mod rounds;
mod soak;
mod subject;
mod summary;
mod trial;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use profile_format::DEFAULT_RESULTS_DIR;
use profile_format::study::{BackendOutcome, Status, Study};
use spmv_core::Backend;
use tracing_regions::Settings;

use crate::calibration::Calibrator;
use crate::placement::Binding;
use crate::results::{self, Results};
use crate::watchdog::{self, Stop};
use crate::world::World;
use crate::{cpu_wait, environment, flags, terminal};
pub(crate) use args::Args;
use checkpoint::Checkpoint;
use on_matrix::VerifiedProducts;
use soak::Soak;
use subject::{Description, Subject};
use summary::Measured;
use trial::TrialRunner;

/// What is to be done with the backends.
enum Task<'a> {
    Time(Box<dyn Subject + 'a>, Option<Calibrator<'a>>),
    Soak(Box<Soak<'a>>, Duration),
}

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags or TIMES", &(args, world.agree(args.times())?))?;
    let wants_gpu = args.format.wants_gpu(&args.device);
    if wants_gpu && args.pattern.is_some() {
        return Err(flags::usage("--pattern replays from host memory, so it takes no --gpu"));
    }
    let settings = results::recording_settings(world)?;
    let binding = Binding::find(world, &args.device, wants_gpu)?;
    let root =
        args.out.as_deref().or(settings.results_dir()).unwrap_or(Path::new(DEFAULT_RESULTS_DIR));
    let results = Results::create(world, root, args.launch.clone())?;
    let (Description { configuration, placement, share, mut conditions, lines }, task) =
        prepare(world, args, &binding)?;

    conditions.is_screening = args.screening;
    let outcome =
        |backend: Backend| BackendOutcome { name: backend.to_string(), ..Default::default() };
    let study = Study {
        origin: results.origin.clone(),
        configuration,
        environment: environment::describe(),
        placement,
        share,
        conditions,
        backends: args.backends().into_iter().map(outcome).collect(),
        ..Study::default()
    };
    terminal::print(world, summary::heading(&study, lines))?;
    let trials = (args.rounds() as usize + 1) * (study.backends.len() + 1);
    let checkpoint = Arc::new(Checkpoint::new(study, results, trials));
    let watched = Arc::clone(&checkpoint);
    let on_stop = watchdog::on_stop(move |stop| watched.stop(stop));
    world.agree(watchdog::catch_signals().map_err(Into::into))?;
    let measured = match task {
        Task::Time(subject, calibrator) => time(world, args, subject, &checkpoint, settings)
            .and_then(|measured| {
                calibrator.map_or(Ok(()), |it| calibrate(world, args, it, &checkpoint))?;
                Ok(measured)
            }),
        Task::Soak(mut soak, length) => {
            let products = soak.run(length, &args.backends(), &checkpoint);
            products.map(|products| (Measured::Soak { products }, Ok(())))
        }
    };
    let (measured, recorded) = measured.inspect_err(|error| {
        // Before the first trial there is nothing to keep.
        if checkpoint.has_begun() {
            checkpoint.stop(&Stop { cause: format!("{error:#}"), backend: None });
        }
    })?;

    // Once all recordings have ended, none can take the space that the last save frees for itself.
    watchdog::preparing("while saving the results");
    let recorded = world.agree(recorded);
    let saved = world.agree(checkpoint.finish());
    drop(on_stop);
    // The times are printed even if they could not be saved.
    terminal::print(world, summary::backends(world, &checkpoint, &measured, saved.is_ok()))?;
    let waited = checkpoint.study().conditions.cpu_wait;
    cpu_wait::warn_if_busy(world, waited);
    saved.and(recorded)?;
    match checkpoint.study().backends.iter().find(|backend| backend.status == Status::Failed) {
        Some(failed) => bail!("{}: {}", failed.name, failed.reason.as_deref().unwrap_or_default()),
        None => Ok(()),
    }
}

/// Collective.
fn prepare<'a>(
    world: &'a World,
    args: &Args,
    binding: &Binding,
) -> Result<(Description, Task<'a>)> {
    if let Some(folder) = &args.pattern {
        let (description, exchange) = on_pattern::load(world, args, binding, folder)?;
        return Ok((description, Task::Time(Box::new(exchange), None)));
    }
    let (description, matrix, operator, calibrator) = on_matrix::load(world, args, binding)?;
    let task = match args.seconds {
        None => Task::Time(Box::new(VerifiedProducts::new(world, &matrix, operator)?), calibrator),
        Some(length) => Task::Soak(Box::new(Soak::new(world, &matrix, operator)?), length),
    };
    Ok((description, task))
}

/// Collective. Runs the rounds. Whether their recording was saved comes second.
fn time(
    world: &World,
    args: &Args,
    subject: Box<dyn Subject + '_>,
    checkpoint: &Checkpoint,
    settings: Settings,
) -> Result<(Measured, Result<()>)> {
    let is_recorded = settings.is_enabled() && !args.screening;
    results::while_recording(checkpoint.results.record(world, settings)?, |recording| {
        results::align_clock(world, recording);
        let mut runner = TrialRunner::new(world, subject, is_recorded.then_some(recording), args)?;
        checkpoint.study().schedule = runner.schedule().clone();
        terminal::print(world, summary::schedule(runner.schedule()))?;
        rounds::run(&mut runner, &args.backends(), checkpoint)?;
        results::align_clock(world, recording);
        Ok(Measured::Rounds)
    })
}

/// Collective. Finishes the calibration with the backends that have worked.
fn calibrate(
    world: &World,
    args: &Args,
    calibrator: Calibrator<'_>,
    checkpoint: &Checkpoint,
) -> Result<()> {
    checkpoint.save(world);
    let verified = Vec::from_iter(checkpoint.study().backends.iter().map(|it| it.verified));
    let backends = args.backends().into_iter().zip(verified).filter(|&(_, verified)| verified);
    let calibration = calibrator.finish(&Vec::from_iter(backends.map(|(backend, _)| backend)))?;
    if world.is_root() {
        checkpoint.study().conditions.calibration = Some(calibration);
    }
    Ok(())
}
