//! Launches probes, also from within a launch.

use std::env;
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use job_env::Launcher;
use serde::de::DeserializeOwned;

use super::args::Args;
use super::probe::{ANSWER, Probe, RankPlace};
use crate::launcher::{self, Ending, LaunchCommand, Parent, RankLayout};
use crate::{environment, shell};

/// Probes are not timed, so they may crowd one core.
const OVERSUBSCRIBE: [(&str, &str); 2] = [
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
];

/// How the variables start that tie a process to the launch that it is part of.
const MEMBERSHIP: [&str; 8] =
    ["OMPI_", "PMI_", "PMIX_", "PRTE_", "HYDI_", "MPI_LOCAL", "MPIR_CVAR_CH3_INTERFACE", "PALS_"];
/// Likewise for those that describe the present Slurm step, which `srun` would take for wishes.
const STEP: [&str; 5] =
    ["SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_NTASKS_PER", "SLURM_DISTRIBUTION", "SLURM_STEP"];

pub(super) struct Prober {
    launcher: LaunchCommand,
    layout: RankLayout,
    limit: Duration,
    parent: Option<Parent>,
    arguments: Vec<OsString>,
}

impl Prober {
    /// `launch` is the one that this process is part of.
    pub(super) fn new(args: &Args, launch: Option<&(Parent, Vec<RankPlace>)>) -> Self {
        let mut layout = RankLayout { ranks: args.ranks, per_node: args.ranks_per_node };
        let parent = launch.map(|&(parent, _)| parent);
        let mut launcher = args.launcher.clone().unwrap_or_else(|| match parent {
            None => LaunchCommand::usual(),
            Some(Parent { kind: Launcher::Slurm, .. }) => srun_like_the_present(),
            Some(Parent { kind: Launcher::Flux, .. }) => LaunchCommand::usual(),
            Some(_) => LaunchCommand::of_mpi(),
        });
        if let Some((_, places)) = launch {
            let (first, last) = (&places[0].host, &places[places.len() - 1].host);
            let crosses = first != last && layout.ranks == 2 && layout.per_node.is_none();
            if crosses {
                layout.per_node = Some(1);
            }
            if launcher.kind() == Launcher::Slurm {
                launcher = launcher.with_flag("--overlap").with_flag("--overcommit");
            } else if crosses && args.launcher.is_none() && launcher.kind() != Launcher::Flux {
                let flag = if launcher.kind() == Launcher::Pals { "--hosts" } else { "-host" };
                launcher = launcher.with_flag(flag).with_flag(format!("{first},{last}"));
            }
        }
        // Flags that place ranks are meant for the user's own launch, where there is one.
        let gpu = args.device.gpu.map(|gpu| format!("--gpu={gpu}").into());
        let arguments = match parent {
            None => env::args_os().skip(1).collect(),
            Some(_) => ["doctor".into()].into_iter().chain(gpu).collect(),
        };
        Self { launcher, layout, limit: args.timeout, parent, arguments }
    }

    /// How probes start, for people.
    pub(super) fn command_line(&self) -> String {
        self.launcher
            .command(self.layout, None, &[])
            .map(|it| shell::command_line(&it))
            .unwrap_or_default()
    }

    /// The probe's answer, or what became of it.
    pub(super) fn ask<T: DeserializeOwned>(&self, probe: &Probe) -> Result<T> {
        let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
        let ending = launcher::run(&mut self.command(probe)?, &log, self.limit)?;
        let mut output = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut output))?;
        let output = String::from_utf8_lossy(&output);
        let answer = output.lines().find_map(|line| line.split_once(ANSWER));
        match (ending, answer) {
            (Ending::Hung, _) => bail!("it hung, and was stopped after {:?}", self.limit),
            (Ending::Exited(status), Some((_, json))) if status.success() => {
                Ok(serde_json::from_str(json)?)
            }
            (Ending::Exited(status), _) => {
                let cause = launcher::cause_in(&output);
                bail!(
                    "it crashed or failed ({status}): {}",
                    cause.as_deref().unwrap_or("no output")
                )
            }
        }
    }

    fn command(&self, probe: &Probe) -> Result<Command> {
        let mut command = self.launcher.command(self.layout, None, &[])?;
        command.args(&self.arguments).arg("--probe").arg(serde_json::to_string(probe)?);
        if self.parent.is_some() {
            let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            names.filter(|name| ties_to_launch(name)).for_each(|name| _ = command.env_remove(name));
        }
        // Whoever got Open MPI to start this process, as root or not, has said so with its flag.
        if self.parent.is_some_and(|parent| parent.kind == Launcher::OpenMpi) {
            command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        }
        command.envs(OVERSUBSCRIBE.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        Ok(command)
    }
}

fn ties_to_launch(name: &str) -> bool {
    let starts_like = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_users = environment::is_tuning(name) || name.starts_with("OMPI_ALLOW_");
    starts_like(&STEP) || (starts_like(&MEMBERSHIP) && !is_users)
}

/// With the same `--mpi`, which shows in the variables that it sets.
fn srun_like_the_present() -> LaunchCommand {
    let srun = LaunchCommand::named("srun");
    match (env::var_os("PMIX_RANK"), env::var_os("PMI_FD")) {
        (Some(_), _) => srun.with_flag("--mpi=pmix"),
        (None, Some(_)) => srun.with_flag("--mpi=pmi2"),
        (None, None) => srun,
    }
}
