//! The commands. Each declares its own flags.

use clap::{Parser, Subcommand};

use crate::{check, convert, doctor, formats, study, sweep};

const EXAMPLES: &str = "\
Examples:
  mpirun -np 2 spmv-bench --dim 60 --out results
  TRACE=profile srun spmv-bench --matrix Geo_1438.mtx --gpu=TRUE --gpu_fmt=HLG --times=50
  spmv-bench check --matrix bcsstk16.mtx.gz --json
  spmv-bench formats --generate fem3:40
  spmv-bench sweep --ranks 1,2 --out results -- --dim 60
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
    /// One verified product with x_j = 1 + j/cols, and the sums of y
    Check(check::Args),
    /// Saves a matrix in the binary form, which loads fastest, or as .mtx
    Convert(convert::Args),
    /// Compares formats: conversion, memory, speed, and when the conversion pays
    Formats(formats::Args),
    /// Launches the study at several rank counts, and resumes where it left off
    Sweep(sweep::Args),
    /// Finds out which backends work on this cluster, and what would mend the others
    Doctor(doctor::Args),
    /// Prints a completion script for a shell
    #[command(after_help = "Example:\n  source <(spmv-bench completions bash)")]
    Completions { shell: clap_complete::Shell },
}
