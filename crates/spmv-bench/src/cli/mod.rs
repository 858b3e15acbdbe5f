//! The command line. Flags that PSBLAS has keep its spelling.

mod flags;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

pub(crate) use flags::{DeviceFlags, FormatFlags, HaloFlags, MatrixFlags};

use crate::{check, convert, formats, study};

const EXAMPLES: &str = "\
Examples:
  mpirun -np 2 spmv-bench --dim 60 --out results
  TRACE=profile srun spmv-bench --matrix Geo_1438.mtx --gpu=TRUE --gpu_fmt=HLG --times=50
  spmv-bench check --matrix bcsstk16.mtx.gz --json
  spmv-bench formats --generate fem3:40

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
    /// Prints a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Wrong usage that only shows once the flags are taken together. It ends with exit code 2.
pub(crate) fn usage(message: impl std::fmt::Display) -> anyhow::Error {
    Cli::command().error(ErrorKind::ArgumentConflict, message).into()
}

/// Parses one of `all` by its name, so that help and completions list them.
pub(crate) fn one_of<T>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err = spmv_core::Error> + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|text| text.parse::<T>())
}
