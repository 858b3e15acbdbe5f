//! What `sweep` and `tune` share: launching studies one after another, from outside MPI.

mod journal;
mod variant;

use std::os::unix::fs::MetadataExt;

use std::env;
use std::process::Command;

use anyhow::Result;
use clap::Parser;
use serde::{Deserialize, Serialize};
use spmv_core::Backend;

use crate::launcher::{LaunchCommand, Parent, RankLayout};
use crate::{flags, study};
pub(crate) use journal::{Attempt, Journal, Point, Status};
pub(crate) use variant::{DeviceFormat, ListFlags, Variant, or_unset};

/// Those that say what to study or to record.
const STUDY_VARIABLES: [&str; 12] = [
    "IDIM",
    "TIMES",
    "OMP_NUM_THREADS",
    "TRACE",
    "TRACE_FILTER",
    "TRACE_MEMORY",
    "SCOREP_ENABLE_PROFILING",
    "SCOREP_ENABLE_TRACING",
    "SCOREP_FILTERING_FILE",
    "SCOREP_TOTAL_MEMORY",
    "SCOREP_CUDA_ENABLE",
    "SCOREP_CUDA_BUFFER",
];

/// All that a study is given, so that a rerun can tell which launches it need not repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inputs {
    pub(crate) flags: Vec<String>,
    /// As `NAME=value`.
    variables: Vec<String>,
    /// When the matrix's file was last written, in seconds since 1970.
    matrix_modified: Option<String>,
}

/// A study with its flags, which can be launched on any layout.
pub(crate) struct Job {
    pub(crate) study: study::Args,
    pub(crate) inputs: Inputs,
}

impl Job {
    /// Refuses now what every launch would refuse.
    pub(crate) fn new(flags: Vec<String>) -> Result<Self> {
        #[derive(Parser)]
        #[command(no_binary_name = true, args_override_self = true)]
        struct Launch {
            #[command(flatten)]
            study: study::Args,
        }

        let study = Launch::try_parse_from(&flags)?.study;
        if study.matrix.matrix.is_none() && study.pattern.is_none() {
            study.matrix.generator()?;
        }
        study.times()?;
        let set = |name: &&str| Some(format!("{name}={}", env::var(name).ok()?));
        let file = study.matrix.matrix.as_ref().and_then(|file| file.metadata().ok());
        let inputs = Inputs {
            flags,
            variables: STUDY_VARIABLES.iter().filter_map(set).collect(),
            matrix_modified: file.map(|it| format!("{}.{:09}", it.mtime(), it.mtime_nsec())),
        };
        Ok(Self { study, inputs })
    }

    /// The backends, with another one first in each `turn`. Only the first meets a cold MPI.
    pub(crate) fn backends_in_turn(&self, turn: usize) -> Vec<Backend> {
        let mut backends = self.study.backends();
        let first = turn % backends.len();
        backends.rotate_left(first);
        backends
    }

    /// The command that runs it under `backends`. Threads that were asked for get cores of their own.
    pub(crate) fn command(
        &self,
        launcher: &LaunchCommand,
        layout: RankLayout,
        backends: &[Backend],
    ) -> Result<Command> {
        let threads = self.study.device.requested_threads()?;
        let mut command = launcher.command(layout, threads, &self.inputs.variables)?;
        // It comes first, so that the user's own `--bind` overrides it.
        if threads.is_some() && self.study.device.cpu_map.is_none() {
            command.arg("--bind=auto");
        }
        // Unlike the other flags, `--backends` adds to an earlier mention.
        let mut flags = self.inputs.flags.iter();
        while let Some(flag) = flags.next() {
            match flag.as_str() {
                "--backends" => drop(flags.next()),
                flag if flag.starts_with("--backends=") => {}
                flag => drop(command.arg(flag)),
            }
        }
        let names = Vec::from_iter(backends.iter().map(|backend| backend.name()));
        command.arg("--backends").arg(names.join(","));
        Ok(command)
    }
}

/// The launcher that the user named, or else the usual one. `command` is ours that needs it.
pub(crate) fn launcher(named: Option<&LaunchCommand>, command: &str) -> Result<LaunchCommand> {
    if Parent::find().is_some_and(Parent::has_others) {
        let advice = format!("{command} starts the launcher itself, so run it without one");
        return Err(flags::usage(advice));
    }
    Ok(named.cloned().unwrap_or_else(LaunchCommand::usual))
}
