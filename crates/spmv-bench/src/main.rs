//! Times and verifies MPI halo backends and sparse formats. `docs/spmv-bench.md` is the manual.

// Unlike the standard one, it does not panic when a reader such as `head` has left.
#[macro_use(eprintln)]
extern crate anstream;

mod check;
mod cli;
mod convert;
mod doctor;
mod engine;
mod environment;
mod flags;
mod formats;
mod input;
mod launcher;
mod placement;
mod ranges;
mod results;
mod study;
mod sweep;
mod terminal;
mod timing;
mod verify;
mod watchdog;
mod world;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use cli::{Cli, Command};
use launcher::Parent;
use world::World;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && Parent::find().is_some() => {
            return World::refuse(usage);
        }
        Err(usage) => usage.exit(),
    };
    match cli.command {
        None => World::run(|world| study::run(world, &cli.study)),
        Some(Command::Check(args)) => World::run(|world| check::run(world, &args)),
        Some(Command::Convert(args)) => World::run(|world| convert::run(world, &args)),
        Some(Command::Formats(args)) => World::run(|world| formats::run(world, &args)),
        Some(Command::Sweep(args)) => world::alone(sweep::run(&args)),
        Some(Command::Doctor(args)) => doctor::main(&args),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spmv-bench", &mut script);
            world::alone(terminal::print_alone(String::from_utf8_lossy(&script)))
        }
    }
}
