//! The study's flags.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::value_parser;
use spmv_core::Backend;

use crate::flags::{self, DeviceFlags, FormatFlags, HaloFlags, LimitFlags, MatrixFlags, one_of};

const USUAL_ROUNDS: u32 = 20;
const MOST_ROUNDS: i64 = 100_000;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The backends to study, in the order of their first opening [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true,
          value_parser = one_of(Backend::ALL, Backend::name))]
    pub(super) backends: Vec<Backend>,
    /// Products in a timed block [default: TIMES, else about 10 ms of them]
    #[arg(long, visible_alias = "iters", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(super) times: Option<u32>,
    /// Rounds, each of which times every backend once [default: 20, or fewer where a replay would take over a minute]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_ROUNDS))]
    pub(super) rounds: Option<u32>,
    /// Seeds the order within each round
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) seed: u64,
    /// Soak: time nothing, but repeat products for this long, and check every halo and result
    #[arg(long, value_name = "N", value_parser = flags::seconds)]
    pub(crate) seconds: Option<Duration>,
    /// In place of a matrix, replay the exchanges from what mpi-record has recorded under DIR
    #[arg(long, value_name = "DIR",
          conflicts_with_all = ["MatrixFlags", "FormatFlags", "seconds", "threads", "gpu_map", "staging"])]
    pub(crate) pattern: Option<PathBuf>,
    /// One exchange alone, as the report numbers them [default: those with 95% of the time]
    #[arg(long, value_name = "N", requires = "pattern", value_parser = value_parser!(u32).range(1..))]
    pub(super) exchange: Option<u32>,
    /// Whether to time messages by size and smaller blocks too, which forecasts rest on [default: TRUE]
    #[arg(long, value_name = "TRUE|FALSE", value_parser = BoolishValueParser::new(),
          hide_possible_values = true)]
    pub(super) calibrate: Option<bool>,
    /// Results go to a new folder under DIR/<N>ranks/ [default: TRACE_DIR, else haloscope-results]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// The launch's name, by which `tune` finds its results
    #[arg(long, hide = true)]
    pub(super) launch: Option<String>,
    /// A launch by which `tune` chooses its finalists, and that measures nothing but the backends
    #[arg(long, hide = true)]
    pub(super) screening: bool,
    #[command(flatten)]
    pub(crate) matrix: MatrixFlags,
    #[command(flatten)]
    pub(crate) device: DeviceFlags,
    #[command(flatten)]
    pub(super) format: FormatFlags,
    #[command(flatten)]
    pub(crate) halo: HaloFlags,
    #[command(flatten)]
    pub(crate) limit: LimitFlags,
}

impl Args {
    pub(crate) fn backends(&self) -> Vec<Backend> {
        flags::each_once(&self.backends)
    }

    pub(super) fn rounds(&self) -> u32 {
        self.rounds.unwrap_or(USUAL_ROUNDS)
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
