//! The study: every backend, verified and timed in shuffled rounds. `docs/spmv-bench.md` has the method.

mod args;
mod checkpoint;
mod rounds;
mod soak;
mod summary;
mod trial;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use profile_format::DEFAULT_RESULTS_DIR;
use profile_format::study::{
    BackendOutcome, Configuration, MatrixSummary, Message, Share, Status, Study,
};
use spmv_core::{Backend, Matrix, Operator};
use tracing_regions::Settings;

use crate::engine::{self, Engine};
use crate::placement::Binding;
use crate::results::{self, Results};
use crate::timing::Workload;
use crate::verify::{self, Verifier};
use crate::watchdog::{self, Stop};
use crate::world::World;
use crate::{cpu_wait, environment, input, memory, terminal};
pub(crate) use args::Args;
use checkpoint::Checkpoint;
use soak::Soak;
use summary::Measured;
use trial::TrialRunner;

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags or TIMES", &(args, world.agree(args.times())?))?;
    let settings = results::recording_settings(world)?;
    let binding = Binding::find(world, &args.device, args.format.wants_gpu(&args.device))?;
    let root =
        args.out.as_deref().or(settings.results_dir()).unwrap_or(Path::new(DEFAULT_RESULTS_DIR));
    let results = Results::create(world, root)?;
    let engine = Engine::start(world, &binding, &args.device, &args.format, &args.halo)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;
    let operator = engine.operator(&matrix, &args.halo)?;

    let placement = engine.survey(world, &binding);
    let outcome =
        |backend: Backend| BackendOutcome { name: backend.to_string(), ..Default::default() };
    let study = Study {
        origin: results.origin.clone(),
        configuration: configuration(
            args,
            summary,
            &engine,
            &operator,
            world.max(placement.threads),
        ),
        environment: environment::describe(),
        placement,
        share: share(&matrix, &operator),
        backends: args.backends().into_iter().map(outcome).collect(),
        ..Study::default()
    };
    terminal::print(world, summary::heading(&study, &engine))?;
    // A soak needs fewer.
    let vectors = [Workload::VECTORS, Verifier::VECTORS_KEPT, Verifier::VECTORS_USED];
    memory::admit_vectors(world, binding.node_ranks, &matrix, &vectors)?;

    let trials = (args.rounds as usize + 1) * (study.backends.len() + 1);
    let checkpoint = Arc::new(Checkpoint::new(study, results, trials));
    let watched = Arc::clone(&checkpoint);
    let on_stop = watchdog::on_stop(move |stop| watched.stop(stop));
    world.agree(watchdog::catch_signals().map_err(Into::into))?;
    watchdog::preparing("while computing the references");
    let measured = match args.seconds {
        None => time(world, args, matrix, operator, &checkpoint, settings),
        Some(length) => soak(world, args, matrix, operator, &checkpoint, length),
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
    cpu_wait::warn_if_busy(world, checkpoint.cpu_wait());
    saved.and(recorded)?;
    match checkpoint.study().backends.iter().find(|backend| backend.status == Status::Failed) {
        Some(failed) => bail!("{}: {}", failed.name, failed.reason.as_deref().unwrap_or_default()),
        None => Ok(()),
    }
}

/// Collective. Runs the rounds. Whether their recording was saved comes second.
fn time(
    world: &World,
    args: &Args,
    matrix: Matrix,
    operator: Operator,
    checkpoint: &Checkpoint,
    settings: Settings,
) -> Result<(Measured, Result<()>)> {
    let workload =
        Workload::new(world, operator, &verify::x_vector(&matrix, 0), matrix.local_rows())?;
    let verifier = Verifier::new(&matrix);
    verifier.warn_of_overflow(world);
    drop(matrix);

    let is_recorded = settings.is_enabled();
    results::while_recording(checkpoint.results.record(world, settings)?, |recording| {
        results::align_clock(world, recording);
        let mut runner =
            TrialRunner::new(world, workload, verifier, is_recorded.then_some(recording), args)?;
        checkpoint.study().schedule = runner.schedule().clone();
        terminal::print(world, summary::schedule(runner.schedule()))?;
        rounds::run(&mut runner, &args.backends(), checkpoint)?;
        results::align_clock(world, recording);
        Ok(Measured::Rounds)
    })
}

/// Collective. Soaks the backends, which records nothing.
fn soak(
    world: &World,
    args: &Args,
    matrix: Matrix,
    operator: Operator,
    checkpoint: &Checkpoint,
    length: Duration,
) -> Result<(Measured, Result<()>)> {
    let mut soak = Soak::new(world, &matrix, operator)?;
    drop(matrix);
    Ok((Measured::Soak { products: soak.run(length, &args.backends(), checkpoint)? }, Ok(())))
}

fn configuration(
    args: &Args,
    matrix: MatrixSummary,
    engine: &Engine,
    operator: &Operator,
    threads: u32,
) -> Configuration {
    Configuration {
        matrix,
        partition: args.matrix.partition.to_string(),
        device: engine.device().to_owned(),
        format: engine.format().to_owned(),
        overlap: !args.halo.no_overlap,
        staging: engine.staging().map(|staging| staging.to_string()),
        window: operator.window().to_string(),
        threads,
    }
}

fn share(matrix: &Matrix, operator: &Operator) -> Share {
    let message = |(peer, bytes)| Message { peer: peer as u32, bytes };
    Share {
        rows: matrix.local_rows() as u64,
        entries: matrix.local_entries() as u64,
        product_bytes: engine::product_bytes(matrix, operator),
        layout: operator.storage().description.clone(),
        sends: operator.traffic().into_iter().map(message).collect(),
    }
}
