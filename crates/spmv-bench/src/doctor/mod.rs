//! `spmv-bench doctor`: what works on this cluster. Each probe is a launch of its own, so that a
//! crash or a hang is a finding.

mod examiner;
mod finding;
mod probe;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;
use profile_format::study::Status;
use spmv_core::Backend;

use crate::flags::{self, DeviceFlags, one_of};
use crate::launcher::{LaunchCommand, Parent};
use crate::world::{self, World};
use crate::{environment, terminal};
use examiner::Examiner;
use finding::Finding;
use probe::{Buffers, Probe, RankPlace};
use report::{BackendFindings, Report};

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
    json: bool,
    /// The backends to probe [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true,
          value_parser = one_of(Backend::ALL, Backend::name))]
    backends: Vec<Backend>,
    /// The ranks of each probe
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(2..))]
    ranks: u32,
    /// 1 makes the probes cross the network [default: as the launcher places them]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    ranks_per_node: Option<u32>,
    /// The launcher, with any flags of its own [default: srun in a Slurm job, else MPI's own]
    #[arg(long, value_name = "COMMAND", env = "MPIEXEC")]
    launcher: Option<LaunchCommand>,
    /// A probe that takes this long has hung
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = flags::seconds)]
    timeout: Duration,
    /// Be one rank of this probe
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<Probe>(json))]
    probe: Option<Probe>,
    #[command(flatten)]
    device: DeviceFlags,
}

pub(crate) fn main(args: &Args) -> ExitCode {
    if let Some(probe) = &args.probe {
        return World::run(|world| probe.run(world, &args.device));
    }
    let Some(parent) = Parent::find() else { return world::alone(examine(args, None)) };
    // The placement of interest is that of the user's own launch. Then its first rank goes on alone.
    let mut places = Vec::new();
    let surveyed = World::run(|world| probe::survey(world, &args.device).map(|all| places = all));
    if surveyed != ExitCode::SUCCESS || places.is_empty() {
        return surveyed;
    }
    world::alone(examine(args, Some((parent, places))))
}

fn examine(args: &Args, launch: Option<(Parent, Vec<RankPlace>)>) -> Result<()> {
    let examiner = Examiner::new(args, launch.as_ref());
    let (launched, probed) = match examiner.ask::<Vec<RankPlace>>(&Probe::Survey) {
        Ok(places) => (Finding::ok(), places),
        Err(cause) => (Finding::failed_launch(cause), Vec::new()),
    };
    let has_gpus = !probed.is_empty() && probed.iter().all(|place| place.gpu.is_some());
    let probe = |backend: Backend, buffers| {
        let outcome = match launched.status {
            Status::Ok => examiner.ask(&Probe::Halo(backend.to_string(), buffers)),
            _ => return Finding::untried(),
        };
        Finding::of_halo(backend, buffers, outcome)
    };
    let findings = |&backend: &Backend| BackendFindings {
        name: backend.name(),
        host: probe(backend, Buffers::Host),
        staged: has_gpus.then(|| probe(backend, Buffers::Staged)),
        device: has_gpus.then(|| probe(backend, Buffers::Device)),
    };
    let backends = flags::each_once(&args.backends);
    let bar = terminal::progress_alone("probing", backends.len() as u64);
    let backends = bar.wrap_iter(backends.iter()).map(findings).collect();
    let report = Report {
        mpi_library: environment::mpi_library(),
        variables: environment::describe().variables,
        launcher: examiner.command_line(),
        warnings: report::warnings(launch.as_ref().map_or(&probed, |(_, all)| all), &probed),
        ranks: launch.map_or(probed, |(_, places)| places),
        launch: launched,
        backends,
    };
    terminal::print_alone(if args.json { serde_json::to_string(&report)? } else { report.text() })?;
    let failures: Vec<_> = report.failures().collect();
    ensure!(failures.is_empty(), "failed: {}", failures.join(", "));
    Ok(())
}
