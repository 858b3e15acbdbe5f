//! Turns Haloscope, PSBLAS and Score-P results into verdicts, charts and exports.
//!
//! Data goes one way: `load` reads files, `measure` reduces them over ranks to the `model`, `judge`
//! draws verdicts from that, `wording` puts them into sentences, and `render` writes each output.

// Unlike the standard one, it does not panic when a reader such as `head` has left.
#[macro_use(eprintln)]
extern crate anstream;

mod analysis;
mod diff;
mod draft;
mod export;
mod filter;
mod group_by;
mod judge;
mod load;
mod measure;
mod message_ids;
mod model;
mod render;
mod report;
mod score;
mod wording;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use result_reader::display;

const EXAMPLES: &str = "\
Examples:
  analyzer report results                    Where the time goes, or which backend to use
  analyzer report results --products 500     The best backend for a solve of 500 products
  analyzer report profile.cubex              A Score-P profile, with no Cube installed
  analyzer diff before after --threshold 5   Fail if products got more than 5% slower";

/// Says where a solver's time goes, and what would make it less.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Arguments),
    Diff(diff::Arguments),
    Export(export::Arguments),
    Score(score::Arguments),
    #[command(subcommand)]
    Filter(filter::Command),
    /// Prints a completion script for a shell
    #[command(after_help = "Example:\n  source <(analyzer completions bash)")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Report(arguments) => report::run(&arguments),
            Self::Diff(arguments) => diff::run(&arguments),
            Self::Export(arguments) => export::run(&arguments),
            Self::Score(arguments) => score::run(&arguments),
            Self::Filter(command) => filter::run(&command),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "analyzer", &mut script);
                Ok(io::Write::write_all(&mut io::stdout(), &script)?)
            }
        }
    }
}

fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if reader_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let lines = Vec::from_iter(format!("{error:#}").lines().map(display::printable));
            eprintln!("error: {}", lines.join("\n"));
            ExitCode::FAILURE
        }
    }
}

/// Whether standard output went to something like `head`, which has seen enough.
fn reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
