//! The study: every backend, verified and timed in shuffled rounds. `docs/spmv-bench.md` has the method.

mod args;
mod checkpoint;
mod rounds;
mod soak;
mod summary;
mod trial;

use std::path::Path;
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
use crate::watchdog::{self, Stall};
use crate::world::World;
use crate::{environment, input, terminal};
pub(crate) use args::Args;
use checkpoint::Checkpoint;
use soak::Soak;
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
    let checkpoint = Checkpoint::new(study, &results);
    let summary = match args.seconds {
        None => time(world, args, matrix, operator, &checkpoint, settings)?,
        Some(length) => soak(world, args, matrix, operator, &checkpoint, length)?,
    };
    terminal::print(world, summary)?;
    match checkpoint.study().backends.iter().find(|backend| backend.status == Status::Failed) {
        Some(failed) => bail!("{}: {}", failed.name, failed.reason.as_deref().unwrap_or_default()),
        None => Ok(()),
    }
}

/// Collective. Runs the rounds, and sums them up.
fn time(
    world: &World,
    args: &Args,
    matrix: Matrix,
    operator: Operator,
    checkpoint: &Checkpoint<'_>,
    settings: Settings,
) -> Result<String> {
    let workload =
        Workload::new(world, operator, &verify::x_vector(&matrix, 0), matrix.local_rows())?;
    let verifier = Verifier::new(&matrix);
    drop(matrix);

    let (results, is_recorded) = (checkpoint.results, settings.is_enabled());
    let recording = results.record(world, settings)?;
    results::align_clock(world, &recording);
    let rescue = |stall: &Stall| {
        checkpoint.rescue(stall);
        recording.abandon(&stall.message);
    };
    // The watch begins once the slowest rank has its references.
    world.barrier();
    watchdog::watch(world, args.halo.timeout, results.path(), rescue, || {
        let mut runner =
            TrialRunner::new(world, workload, verifier, is_recorded.then_some(&recording), args)?;
        checkpoint.study().schedule = runner.schedule().clone();
        terminal::print(world, summary::schedule(runner.schedule()))?;
        rounds::run(&mut runner, &args.backends(), checkpoint)
    })?;
    results::align_clock(world, &recording);
    world.agree(recording.finish().map_err(Into::into))?;
    let study = checkpoint.study();
    Ok(summary::backends(&study, results, |_, outcome| summary::times(world, &study, outcome)))
}

/// Collective. Soaks the backends, and sums that up.
fn soak(
    world: &World,
    args: &Args,
    matrix: Matrix,
    operator: Operator,
    checkpoint: &Checkpoint<'_>,
    length: Duration,
) -> Result<String> {
    let mut soak = Soak::new(world, &matrix, operator)?;
    drop(matrix);
    let (results, rescue) = (checkpoint.results, |stall: &Stall| checkpoint.rescue(stall));
    let products = watchdog::watch(world, args.halo.timeout, results.path(), rescue, || {
        soak.run(length, &args.backends(), checkpoint)
    })?;
    Ok(summary::backends(&checkpoint.study(), results, |place, _| summary::soaked(products[place])))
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
