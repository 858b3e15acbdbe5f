//! The study: every backend, verified and timed in shuffled rounds. `docs/spmv-bench.md` has the method.

mod ledger;
mod rounds;
mod soak;
mod summary;
mod trial;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::value_parser;
use profile_format::DEFAULT_RESULTS_DIR;
use profile_format::study::{
    BackendOutcome, Configuration, MatrixSummary, Message, Share, Status, Study,
};
use spmv_core::{Backend, Matrix, Operator};
use tracing_regions::Settings;

use crate::engine::{self, Engine};
use crate::flags::{self, DeviceFlags, FormatFlags, HaloFlags, MatrixFlags, one_of};
use crate::placement::Seat;
use crate::results::{self, Results};
use crate::timing::Rig;
use crate::verify::{self, Verifier};
use crate::watchdog::{self, Stall};
use crate::world::World;
use crate::{environment, input, terminal};
use ledger::Ledger;
use soak::Soak;
use trial::Bench;

const MOST_ROUNDS: i64 = 100_000;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The backends to study, in the order of their first opening [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true,
          value_parser = one_of(Backend::ALL, Backend::name))]
    backends: Vec<Backend>,
    /// Products in a timed block [default: TIMES, else about 10 ms of them]
    #[arg(long, visible_alias = "iters", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    times: Option<u32>,
    /// Rounds, each of which times every backend once
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=MOST_ROUNDS))]
    rounds: u32,
    /// Seeds the order within each round
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Soak: time nothing, but repeat products for this long, and check every halo and result
    #[arg(long, value_name = "N", value_parser = flags::seconds)]
    pub(crate) seconds: Option<Duration>,
    /// Results go to a new folder under DIR/<N>ranks/ [default: TRACE_DIR, else haloscope-results]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) matrix: MatrixFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    halo: HaloFlags,
}

impl Args {
    pub(crate) fn backends(&self) -> Vec<Backend> {
        flags::each_once(&self.backends)
    }

    /// The block length that the flag or `TIMES` ask for. The other commands never read it.
    pub(crate) fn times(&self) -> Result<Option<u32>> {
        let variable = std::env::var("TIMES").unwrap_or_default();
        match (self.times, variable.trim()) {
            (None, text) if !text.is_empty() => match text.parse() {
                Ok(times @ 1..) => Ok(Some(times)),
                _ => Err(flags::usage(format!("TIMES={variable} is no number of products"))),
            },
            (flag, _) => Ok(flag),
        }
    }
}

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags or TIMES", &(args, world.agree(args.times())?))?;
    let settings = results::recording_settings(world)?;
    let seat = Seat::find(world, &args.device, args.format.wants_gpu(&args.device))?;
    let root =
        args.out.as_deref().or(settings.results_dir()).unwrap_or(Path::new(DEFAULT_RESULTS_DIR));
    let results = Results::create(world, root)?;
    let engine = Engine::start(world, &seat, &args.device, &args.format, &args.halo)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;
    let operator = engine.operator(&matrix, &args.halo)?;

    let placement = engine.survey(world, &seat);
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
    let ledger = Ledger::new(study, &results);
    let summary = match args.seconds {
        None => time(world, args, matrix, operator, &ledger, settings)?,
        Some(length) => soak(world, args, matrix, operator, &ledger, length)?,
    };
    terminal::print(world, summary)?;
    match ledger.study().backends.iter().find(|backend| backend.status == Status::Failed) {
        Some(failed) => bail!("{}: {}", failed.name, failed.reason.as_deref().unwrap_or_default()),
        None => Ok(()),
    }
}

/// Collective. Plays the rounds, and sums them up.
fn time(
    world: &World,
    args: &Args,
    matrix: Matrix,
    operator: Operator,
    ledger: &Ledger<'_>,
    settings: Settings,
) -> Result<String> {
    let rig = Rig::new(world, operator, &verify::x_vector(&matrix, 0), matrix.local_rows())?;
    let verifier = Verifier::new(&matrix);
    drop(matrix);

    let (results, is_recorded) = (ledger.results, settings.is_enabled());
    let recording = results.record(world, settings)?;
    results::align_clock(world, &recording);
    let rescue = |stall: &Stall| {
        ledger.rescue(stall);
        recording.abandon(&stall.message);
    };
    // The watch begins once the slowest rank has its references.
    world.barrier();
    watchdog::watch(world, args.halo.timeout, results.path(), rescue, || {
        let mut bench = Bench::new(world, rig, verifier, is_recorded.then_some(&recording), args)?;
        ledger.study().schedule = bench.schedule().clone();
        terminal::print(world, summary::schedule(bench.schedule()))?;
        rounds::run(&mut bench, &args.backends(), ledger)
    })?;
    results::align_clock(world, &recording);
    world.agree(recording.finish().map_err(Into::into))?;
    let study = ledger.study();
    Ok(summary::backends(&study, results, |_, outcome| summary::times(world, &study, outcome)))
}

/// Collective. Soaks the backends, and sums that up.
fn soak(
    world: &World,
    args: &Args,
    matrix: Matrix,
    operator: Operator,
    ledger: &Ledger<'_>,
    length: Duration,
) -> Result<String> {
    let mut soak = Soak::new(world, &matrix, operator)?;
    drop(matrix);
    let (results, rescue) = (ledger.results, |stall: &Stall| ledger.rescue(stall));
    let products = watchdog::watch(world, args.halo.timeout, results.path(), rescue, || {
        soak.run(length, &args.backends(), ledger)
    })?;
    Ok(summary::backends(&ledger.study(), results, |place, _| summary::soaked(products[place])))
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
