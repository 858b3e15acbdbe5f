//! The flags of `spmv-bench formats`.

use std::path::PathBuf;

use clap::value_parser;

use crate::flags::{DeviceFlags, FormatFlags, LimitFlags, MatrixFlags};

const EXAMPLES: &str = "\
Examples:
  spmv-bench formats --matrix bcsstk16.mtx.gz
  spmv-bench formats --generate fem3:80 --gpu=TRUE --out results
  spmv-bench formats < dfs.inp";

#[derive(clap::Args, Clone, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The input file of PSBLAS's d_file_spmv [default: standard input, if no matrix is named]
    #[arg(value_name = "INPUT", conflicts_with_all = ["matrix", "dim", "generate"])]
    pub(super) input: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    pub(super) json: bool,
    /// Products in a timed block [default: about 10 ms of them]
    #[arg(long, visible_alias = "iters", env = "TIMES", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(super) times: Option<u32>,
    /// Rounds, each of which times every format once
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=100_000))]
    pub(super) rounds: u32,
    /// Conversions to time for each format
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=1000))]
    pub(super) conversions: u32,
    /// Keep the numbers for `analyzer report`, in a new folder under DIR/<N>ranks/ [default: TRACE_DIR]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) matrix: MatrixFlags,
    #[command(flatten)]
    pub(super) device: DeviceFlags,
    #[command(flatten)]
    pub(super) format: FormatFlags,
    #[command(flatten)]
    pub(crate) limit: LimitFlags,
}
