//! `spmv-bench doctor`: what works on this cluster. Each probe is a launch of its own, so that a
//! crash or a hang is a finding.

mod args;
mod finding;
mod probe;
mod prober;
mod report;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use profile_format::study::Status;
use spmv_core::Backend;

use crate::flags;
use crate::launcher::Parent;
use crate::world::{self, World};
use crate::{environment, terminal};
pub(crate) use args::Args;
use finding::Finding;
use probe::{Buffers, Probe, RankPlace};
use prober::Prober;
use report::{BackendFindings, Report};

pub(crate) fn main(args: &Args) -> ExitCode {
    if let Some(probe) = &args.probe {
        return World::run(None, |world| probe.run(world, &args.device));
    }
    let Some(parent) = Parent::find() else { return world::alone(diagnose(args, None)) };
    // The placement of interest is that of the user's own launch. Then its first rank goes on alone.
    let mut places = Vec::new();
    let surveyed = World::run(Some(args.timeout), |world| {
        probe::survey(world, &args.device).map(|all| places = all)
    });
    if surveyed != ExitCode::SUCCESS || places.is_empty() {
        return surveyed;
    }
    world::alone(diagnose(args, Some((parent, places))))
}

fn diagnose(args: &Args, launch: Option<(Parent, Vec<RankPlace>)>) -> Result<()> {
    let prober = Prober::new(args, launch.as_ref());
    let (launched, probed) = match prober.ask::<Vec<RankPlace>>(&Probe::Survey) {
        Ok(places) => (Finding::ok(), places),
        Err(cause) => match spmv_core::load_cray_gtl() {
            Ok(()) => (Finding::failed_launch(cause), Vec::new()),
            Err(missing) => (Finding::broken((&missing).into()), Vec::new()),
        },
    };
    let has_gpus = !probed.is_empty() && probed.iter().all(|place| place.gpu.is_some());
    let unusable_gpu = probed.iter().find_map(|place| place.unusable_gpu.clone());
    let probe = |backend: Backend, buffers| {
        let outcome = match launched.status {
            Status::Ok => prober.ask(&Probe::Halo(backend.to_string(), buffers)),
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
        launcher: prober.command_line(),
        warnings: report::warnings(launch.as_ref().map_or(&probed, |(_, all)| all), &probed),
        ranks: launch.map_or(probed, |(_, places)| places),
        launch: launched,
        gpu: unusable_gpu.map(Finding::broken).or(has_gpus.then(Finding::ok)),
        backends,
    };
    terminal::print_alone(if args.json { serde_json::to_string(&report)? } else { report.text() })?;
    let failures: Vec<_> = report.failures().collect();
    ensure!(failures.is_empty(), "failed: {}", failures.join(", "));
    Ok(())
}
