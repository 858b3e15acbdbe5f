//! The commands. Each declares its own flags.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};

use crate::batch::ListFlags;
use crate::{check, convert, doctor, formats, plan, study, sweep, tune};

const EXAMPLES: &str = "\
Examples:
  spmv-bench tune --matrix Geo_1438.mtx --budget 300 --out results
  mpirun -np 2 spmv-bench --dim 60 --out results
  TRACE=profile srun spmv-bench --matrix Geo_1438.mtx --gpu=TRUE --gpu_fmt=HLG --times=50
  mpirun -np 8 spmv-bench --pattern haloscope-results --out results
  spmv-bench check --matrix bcsstk16.mtx.gz --json
  spmv-bench formats --generate fem3:40
  spmv-bench sweep --ranks 1,2 --out results -- --dim 60
  spmv-bench plan --dim 60 --ranks 64,512 --out results
  spmv-bench doctor
  srun spmv-bench --dim 200 --bind auto --seconds 3600

Then: analyzer report results";

/// Times and verifies MPI halo backends and sparse formats on your matrix and your cluster.
///
/// Without a command it runs the study: every backend, verified and timed in shuffled rounds.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, args_override_self = true, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) study: study::Args,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Finds the fastest ranks, threads, partition, format and backend within a budget of time
    Tune(tune::Args),
    /// One verified product with x_j = 1 + j/cols, and the sums of y
    Check(check::Args),
    /// Saves a matrix in the binary form, which loads fastest, or as .mtx
    Convert(convert::Args),
    /// Compares formats: conversion, memory, speed, and when the conversion pays
    Formats(formats::Args),
    /// Launches the study with every combination of the listed settings, and resumes where it left off
    Sweep(sweep::Args),
    /// The halo at rank counts that are not launched, from one process, for the report's forecasts
    Plan(plan::Args),
    /// Finds out which backends work on this cluster, and what would mend the others
    Doctor(doctor::Args),
    /// Prints a completion script for a shell
    #[command(after_help = "Example:\n  source <(spmv-bench completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    /// Parses this process's arguments.
    pub(crate) fn read() -> Result<Self, clap::Error> {
        Self::try_parse_from(env::args_os().map(with_lower_case_name)).map_err(explain)
    }
}

/// PSBLAS takes the names of its flags in any case.
fn with_lower_case_name(argument: OsString) -> OsString {
    let mut bytes = argument.into_vec();
    if bytes.starts_with(b"--") {
        bytes.iter_mut().take_while(|byte| **byte != b'=').for_each(u8::make_ascii_lowercase);
    }
    OsString::from_vec(bytes)
}

/// Replaces tips that would mislead.
pub(crate) fn explain(usage: clap::Error) -> clap::Error {
    explain_list(explain_flag(usage))
}

/// A list is no misspelling of its first value.
fn explain_list(mut usage: clap::Error) -> clap::Error {
    let text = |kind| usage.get(kind).map(ToString::to_string).unwrap_or_default();
    let (flag, value) = (text(ContextKind::InvalidArg), text(ContextKind::InvalidValue));
    let lists = <ListFlags as clap::Args>::augment_args(clap::Command::new("lists"));
    let name = flag.trim_start_matches('-').split(' ').next();
    if value.contains(',') && lists.get_arguments().any(|it| it.get_long() == name) {
        let tip = "only tune and sweep take a list here, and sweep before its '--'";
        usage.remove(ContextKind::SuggestedValue);
        usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    usage
}

/// A flag of another command is no misspelling, so the tip names the commands that take it.
fn explain_flag(mut usage: clap::Error) -> clap::Error {
    let (ErrorKind::UnknownArgument, Some(ContextValue::String(flag))) =
        (usage.kind(), usage.get(ContextKind::InvalidArg))
    else {
        return usage;
    };
    let (name, root) = (flag.trim_start_matches('-'), Cli::command());
    let takes_it =
        |command: &&clap::Command| command.get_arguments().any(|it| it.get_long() == Some(name));
    let commands = root.get_subcommands().filter(takes_it).map(clap::Command::get_name);
    let study = Some(&root).filter(takes_it).map(|_| "the study");
    let commands: Vec<_> = study.into_iter().chain(commands).collect();
    if commands.is_empty() {
        return usage;
    }
    let mut tips = vec![format!("'{flag}' is a flag of {}", commands.join(", ")).into()];
    if name == "json" {
        tips.push("for a study as JSON, run 'analyzer report DIR --json' on its results".into());
    }
    // The line of usage would show the flag that it was taken for.
    usage.remove(ContextKind::Usage);
    usage.remove(ContextKind::SuggestedArg);
    usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
    usage
}
