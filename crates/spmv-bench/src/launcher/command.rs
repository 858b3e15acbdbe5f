//! The command that starts a launch, in each launcher's own flags.

use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::{env, iter};

use anyhow::{Context, Result};
use job_env::Launcher;

use crate::environment;

/// A launcher with the user's own flags for it.
#[derive(Clone, Debug)]
pub(crate) struct LaunchCommand {
    program: String,
    flags: Vec<String>,
}

/// How many ranks, and where.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RankLayout {
    pub(crate) ranks: u32,
    pub(crate) per_node: Option<u32>,
}

impl FromStr for LaunchCommand {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = shlex::split(text).ok_or("a quote is not closed")?.into_iter();
        Ok(Self { program: words.next().ok_or("it names no program")?, flags: words.collect() })
    }
}

impl LaunchCommand {
    /// `flux run` in a Flux instance, `srun` in a Slurm job, else [MPI's own](Self::of_mpi).
    pub(crate) fn usual() -> Self {
        // Flux may itself run in a Slurm job.
        if env::var_os("FLUX_URI").is_some() {
            return Self::named("flux").with_flag("run");
        }
        match (env::var_os("SLURM_JOB_ID"), env::var_os("SLURM_STEP_ID")) {
            (None, _) => Self::of_mpi(),
            (Some(_), None) => Self::named("srun"),
            // The shell of `srun --pty` holds the job's CPUs, and a plain step would wait for them.
            (Some(_), Some(_)) => Self::named("srun").with_flag("--overlap"),
        }
    }

    /// Where several MPIs are installed, `mpirun` may be any one's.
    pub(crate) fn of_mpi() -> Self {
        let own = if environment::is_open_mpi() { "mpirun" } else { "mpiexec.hydra" };
        let is_usable = !is_pals("mpiexec") && which::which(own).is_ok();
        Self::named(if is_usable { own } else { "mpiexec" })
    }

    pub(crate) fn named(program: &str) -> Self {
        Self { program: program.to_owned(), flags: Vec::new() }
    }

    pub(crate) fn with_flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Whose flags it takes. The launcher may stand after a wrapper such as `timeout`.
    pub(crate) fn kind(&self) -> Launcher {
        let by_name = |word: &String| match Path::new(word).file_name()?.to_str()? {
            "srun" => Some(Launcher::Slurm),
            "flux" => Some(Launcher::Flux),
            "mpiexec" | "mpirun" if is_pals(word) => Some(Launcher::Pals),
            _ => None,
        };
        let of_mpi =
            || if environment::is_open_mpi() { Launcher::OpenMpi } else { Launcher::Hydra };
        iter::once(&self.program).chain(&self.flags).find_map(by_name).unwrap_or_else(of_mpi)
    }

    /// The command that starts this program on the ranks of `layout`, with these variables, and
    /// with cores for each rank's `threads`.
    pub(crate) fn command(
        &self,
        layout: RankLayout,
        threads: Option<u32>,
        variables: &[String],
    ) -> Result<Command> {
        let (mut command, kind) = (Command::new(&self.program), self.kind());
        command.args(&self.flags).arg("-n").arg(layout.ranks.to_string());
        if let Some(per_node) = layout.per_node.map(|per_node| per_node.min(layout.ranks)) {
            let nodes = format!("--nodes={}", layout.ranks.div_ceil(per_node));
            command.args(match kind {
                Launcher::Slurm => vec![nodes, format!("--ntasks-per-node={per_node}")],
                // Flux refuses `--tasks-per-node` beside `-n`, and shares the tasks out evenly.
                Launcher::Flux => vec![nodes],
                Launcher::OpenMpi => vec!["--map-by".to_owned(), format!("ppr:{per_node}:node")],
                _ => vec!["-ppn".to_owned(), per_node.to_string()],
            });
        }
        command.args(
            threads.filter(|&threads| threads > 1).map_or(Vec::new(), |it| self.core_flags(it)),
        );
        // Unlike other launchers, `srun` by itself would wait for a frozen rank when the rest have failed.
        if kind == Launcher::Slurm && env::var_os("SLURM_KILL_BAD_EXIT").is_none() {
            command.env("SLURM_KILL_BAD_EXIT", "1");
        }
        // Open MPI passes no variables to other nodes, and each launcher has its own flag for it.
        if !variables.is_empty() {
            command.arg("env").args(variables);
        }
        command.arg(env::current_exe().context("cannot find this program's own file")?);
        Ok(command)
    }

    /// What gives a rank this many cores, unless the user's own flags see to that. Under Open MPI
    /// and Hydra, `--bind auto` can take them itself.
    fn core_flags(&self, cores: u32) -> Vec<String> {
        let (short, long, more) = match self.kind() {
            Launcher::Slurm => ("-c", "--cpus-per-task", None),
            Launcher::Flux => ("-c", "--cores-per-task", None),
            Launcher::Pals => ("-d", "--depth", Some("--cpu-bind=depth".to_owned())),
            _ => return Vec::new(),
        };
        match self.flags.iter().any(|flag| flag.starts_with(short) || flag.starts_with(long)) {
            true => Vec::new(),
            false => iter::once(format!("{long}={cores}")).chain(more).collect(),
        }
    }
}

/// PALS calls its launcher `mpiexec` and `mpirun` too, and is installed as in `/opt/cray/pe/pals/1.2`.
fn is_pals(program: &str) -> bool {
    let file = which::which(program).ok().and_then(|file| file.canonicalize().ok());
    file.is_some_and(|file| file.iter().any(|part| part == "pals" || part == "cray-pals"))
}
