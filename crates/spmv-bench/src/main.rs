//! Times and verifies MPI halo backends and sparse formats. `docs/spmv-bench.md` is the manual.

// Unlike the standard one, it does not panic when a reader such as `head` has left.
#[macro_use(eprintln)]
extern crate anstream;

mod allocator;
mod batch;
mod calibration;
mod check;
mod cli;
mod convert;
mod cpu_wait;
mod doctor;
mod engine;
mod environment;
mod flags;
mod formats;
mod input;
mod launcher;
mod memory;
mod placement;
mod plan;
mod products;
mod ranges;
mod recorded;
mod results;
mod shell;
mod study;
mod sweep;
mod terminal;
mod timing;
mod tune;
mod verify;
mod watchdog;
mod world;

use std::process::ExitCode;

use clap::CommandFactory;

use cli::{Cli, Command};
use launcher::Parent;
use world::World;

fn main() -> ExitCode {
    allocator::report_exhaustion();
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(usage) if Parent::find().is_some() => return World::refuse(usage),
        Err(usage) => return world::alone(Err(usage.into())),
    };
    match cli.command {
        None => World::run(cli.study.limit.timeout, |world| study::run(world, &cli.study)),
        Some(Command::Check(args)) => {
            World::run(args.limit.timeout, |world| check::run(world, &args))
        }
        Some(Command::Convert(args)) => {
            World::run(args.limit.timeout, |world| convert::run(world, &args))
        }
        Some(Command::Formats(args)) => {
            World::run(args.limit.timeout, |world| formats::run(world, &args))
        }
        Some(Command::Tune(args)) => world::alone(tune::run(&args)),
        Some(Command::Sweep(args)) => world::alone(sweep::run(&args).map_err(|error| {
            error.downcast().map_or_else(|other| other, |usage| cli::explain(usage).into())
        })),
        Some(Command::Plan(args)) => {
            World::run(args.limit.timeout, |world| plan::run(world, &args))
        }
        Some(Command::Doctor(args)) => doctor::main(&args),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spmv-bench", &mut script);
            world::alone(terminal::print_alone(String::from_utf8_lossy(&script)))
        }
    }
}
