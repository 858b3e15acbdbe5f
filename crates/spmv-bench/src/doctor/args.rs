//! The flags of `spmv-bench doctor`.

use std::time::Duration;

use clap::value_parser;
use spmv_core::Backend;

use super::probe::Probe;
use crate::flags::{self, DeviceFlags, one_of};
use crate::launcher::LaunchCommand;

const EXAMPLES: &str = "\
Examples:
  spmv-bench doctor
  spmv-bench doctor --ranks-per-node 1 --json
  srun -n 8 spmv-bench doctor --bind auto";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Print one JSON document
    #[arg(long)]
    pub(super) json: bool,
    /// The backends to probe [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true,
          value_parser = one_of(Backend::ALL, Backend::name))]
    pub(super) backends: Vec<Backend>,
    /// The ranks of each probe
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(2..))]
    pub(super) ranks: u32,
    /// 1 makes the probes cross the network [default: as the launcher places them]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(super) ranks_per_node: Option<u32>,
    /// The launcher, with any flags of its own [default: flux run or srun in their jobs, else MPI's own]
    #[arg(long, value_name = "COMMAND", env = "MPIEXEC")]
    pub(super) launcher: Option<LaunchCommand>,
    /// A probe that takes this long has hung
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = flags::seconds)]
    pub(super) timeout: Duration,
    /// Be one rank of this probe
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<Probe>(json))]
    pub(super) probe: Option<Probe>,
    #[command(flatten)]
    pub(super) device: DeviceFlags,
}
