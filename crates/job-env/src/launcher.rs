//! The launcher that started this process, known by the variables that it sets.

use std::collections::BTreeSet;
use std::{env, fs, process};

use crate::procfs;

/// A program that starts the ranks of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// Open MPI's `mpirun`.
    OpenMpi,
    /// The `mpiexec` of MPICH, Intel MPI and MVAPICH.
    Hydra,
    /// `flux run`.
    Flux,
    /// `srun`, whichever protocol it offers to MPI.
    Slurm,
    /// The `mpiexec` of HPE Cray systems under PBS.
    Pals,
    /// Any other that speaks PMI 1 or 2.
    Pmi,
    /// Any other that speaks PMIx, such as `prterun` or `jsrun`.
    Pmix,
    /// `pbsdsh`, whose tasks are not joined by MPI.
    Pbs,
}

/// A launcher's variable that should hold a whole number, and does not.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}={value:?} is no whole number")]
pub struct BadVariable {
    /// The variable.
    pub name: &'static str,
    /// What it holds.
    pub value: String,
}

impl Launcher {
    /// The innermost launcher of this process. A batch script and an interactive job's shell have
    /// a rank too, but what they start without a launcher is on its own, and has none.
    pub fn detect() -> Option<Self> {
        Variables(&of_process).launcher()
    }

    /// A short name in lower case.
    pub fn name(self) -> &'static str {
        self.variables().name
    }

    /// This process's rank, from 0.
    pub fn rank(self) -> Result<u32, BadVariable> {
        Ok(Variables(&of_process).number(&[self.variables().rank])?.unwrap_or(0))
    }

    /// How many ranks the launch has. PMIx never says, and PALS across nodes may not.
    pub fn ranks(self) -> Result<Option<u32>, BadVariable> {
        Variables(&of_process).ranks(self)
    }

    /// This process's place among the launch's ranks on its node, where the launcher says.
    pub fn local_rank(self) -> Option<u32> {
        let name = match self {
            Self::OpenMpi => "OMPI_COMM_WORLD_LOCAL_RANK",
            Self::Hydra => "MPI_LOCALRANKID",
            Self::Flux => "FLUX_TASK_LOCAL_ID",
            Self::Slurm => "SLURM_LOCALID",
            Self::Pals => "PALS_LOCAL_RANKID",
            Self::Pmi | Self::Pmix | Self::Pbs => return None,
        };
        of_process(name)?.trim().parse().ok()
    }

    /// Bytes that agree on all ranks of a launch and tell it from others, or none where the
    /// launcher gives nothing of the kind. They may hold a job's key, so hash them before storing.
    pub fn launch_identity(self) -> Vec<u8> {
        let is_pmi = matches!(self, Self::Hydra | Self::Pmi);
        let port = is_pmi.then(hydra_control_port).flatten();
        port.unwrap_or_else(|| Variables(&of_process).identity(self))
    }

    fn variables(self) -> Names {
        const PMI_IDENTITY: &[&str] = &["PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID", "PBS_JOBID"];
        let names = |name, rank, ranks, identity| Names { name, rank, ranks, identity };
        match self {
            Self::OpenMpi => names(
                "openmpi",
                "OMPI_COMM_WORLD_RANK",
                &["OMPI_COMM_WORLD_SIZE"],
                &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
            ),
            Self::Hydra | Self::Pmi => names("pmi", "PMI_RANK", &["PMI_SIZE"], PMI_IDENTITY),
            // A Flux job's id is unique only within its instance, which is often a batch job.
            Self::Flux => names(
                "flux",
                "FLUX_TASK_RANK",
                &["FLUX_JOB_SIZE", "PMI_SIZE"],
                &["FLUX_JOB_ID", "FLUX_JOB_ID_PATH", "SLURM_JOB_ID"],
            ),
            Self::Slurm => names(
                "slurm",
                "SLURM_PROCID",
                &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
                &["SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"],
            ),
            Self::Pals => names("pals", "PALS_RANKID", &["PMI_SIZE"], &["PALS_APID"]),
            Self::Pmix => names("pmix", "PMIX_RANK", &[], &["PMIX_NAMESPACE"]),
            Self::Pbs => names("pbs", "PBS_VNODENUM", &["PBS_NP"], &["PBS_JOBID"]),
        }
    }
}

/// A launcher's name, and those of its variables.
struct Names {
    name: &'static str,
    rank: &'static str,
    /// The first that is set counts.
    ranks: &'static [&'static str],
    identity: &'static [&'static str],
}

fn of_process(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// An environment: this process's, or a test's.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<String> {
        self.0(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    fn number(&self, names: &[&'static str]) -> Result<Option<u32>, BadVariable> {
        let first = names.iter().find_map(|&name| Some((name, self.get(name)?)));
        first
            .map(|(name, value)| value.parse().map_err(|_| BadVariable { name, value }))
            .transpose()
    }

    /// A launcher leaves the variables of the job around it in place, so inner ones come first.
    /// Flux and Slurm also set those of PMI, PMIx or PALS for their tasks, so these come after.
    fn launcher(&self) -> Option<Launcher> {
        use Launcher::{Flux, Hydra, OpenMpi, Pals, Pbs, Pmi, Pmix, Slurm};
        let has_started_us = |&launcher: &Launcher| {
            self.has(launcher.variables().rank)
                && match launcher {
                    Hydra => self.has("MPI_LOCALRANKID"),
                    Slurm => !self.is_slurm_batch_script() && !self.is_launched_within_step(),
                    Pbs => self.get("PBS_TASKNUM").is_none_or(|task| task != "1"),
                    _ => true,
                }
        };
        let innermost = [OpenMpi, Hydra, Flux, Slurm, Pals, Pmi, Pmix, Pbs];
        let innermost = innermost.into_iter().find(has_started_us)?;
        (innermost != Slurm || !self.is_typed_into_slurm_shell()).then_some(innermost)
    }

    fn is_slurm_batch_script(&self) -> bool {
        self.has("SLURMD_NODENAME")
            && !self.has("SLURM_STEP_ID")
            && !self.has("SLURM_STEP_NUM_TASKS")
    }

    /// Whether the variables of PALS or PMI cannot be the ones that `srun` itself sets.
    fn is_launched_within_step(&self) -> bool {
        let step = ["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"].iter().find_map(|name| self.get(name));
        self.has("PALS_LOCAL_SIZE") || self.get("PMI_SIZE").is_some_and(|size| Some(size) != step)
    }

    /// `srun --pty` gives a terminal to task 0 alone. Steps that are started from that shell
    /// inherit `SLURM_PTY_PORT`, but their tasks read from no terminal.
    fn is_typed_into_slurm_shell(&self) -> bool {
        let is_shell = |task: String| {
            let input = fs::read_link(format!("/proc/{task}/fd/0"));
            task != process::id().to_string()
                && input.ok().is_none_or(|input| input.starts_with("/dev/pts"))
        };
        self.has("SLURM_PTY_PORT")
            && self.get("SLURM_PROCID").is_some_and(|rank| rank == "0")
            && self.get("SLURM_TASK_PID").is_none_or(is_shell)
    }

    fn ranks(&self, launcher: Launcher) -> Result<Option<u32>, BadVariable> {
        match self.number(launcher.variables().ranks)? {
            // With more nodes, a product would be a guess: a launch need not fill them all.
            None if launcher == Launcher::Pals && self.pbs_nodes() == Some(1) => {
                self.number(&["PALS_LOCAL_SIZE"])
            }
            ranks => Ok(ranks),
        }
    }

    fn pbs_nodes(&self) -> Option<usize> {
        let hosts = fs::read_to_string(self.get("PBS_NODEFILE")?).ok()?;
        Some(hosts.split_whitespace().collect::<BTreeSet<_>>().len())
    }

    fn identity(&self, launcher: Launcher) -> Vec<u8> {
        let values = launcher.variables().identity.iter().filter_map(|name| self.get(name));
        values.collect::<Vec<_>>().join("\0").into_bytes()
    }
}

/// Hydra puts nothing that tells launches apart into the environment, but it starts the proxy on
/// every node with its own address.
fn hydra_control_port() -> Option<Vec<u8>> {
    procfs::ancestors().find_map(|pid| {
        let command = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = command.split(|&byte| byte == 0);
        words.next().filter(|program| program.ends_with(b"pmi_proxy"))?;
        Some(words.skip_while(|word| word != b"--control-port").nth(1)?.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::Launcher::*;
    use super::*;

    const STEP: &str = "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4";

    fn with<T>(settings: &str, ask: impl FnOnce(Variables<'_>) -> T) -> T {
        ask(Variables(&|name| {
            let mut pairs = settings.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.rfind(|&(found, _)| found == name).map(|(_, value)| value.to_owned())
        }))
    }

    fn found(settings: &str) -> Option<(Launcher, Option<u32>)> {
        with(settings, |variables| {
            variables.launcher().map(|launcher| (launcher, variables.ranks(launcher).unwrap()))
        })
    }

    #[test]
    fn the_innermost_launcher_counts() {
        for (inner, launcher, ranks) in [
            ("", Slurm, Some(4)),
            ("PMI_RANK=0 PMI_SIZE=4", Slurm, Some(4)),
            ("PMIX_RANK=0", Slurm, Some(4)),
            ("PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=4", Slurm, Some(4)),
            ("PMI_RANK=0 PMI_SIZE=2", Pmi, Some(2)),
            ("PMI_RANK=0 PMI_SIZE=4 MPI_LOCALRANKID=0", Hydra, Some(4)),
            ("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 PMIX_RANK=0", OpenMpi, Some(2)),
            ("FLUX_TASK_RANK=0 FLUX_JOB_SIZE=3 PALS_RANKID=0 PMIX_RANK=0", Flux, Some(3)),
            ("PALS_RANKID=0 PALS_LOCAL_SIZE=2 PMIX_RANK=0", Pals, None),
        ] {
            assert_eq!(found(&format!("{STEP} {inner}")), Some((launcher, ranks)), "{inner}");
        }
    }

    #[test]
    fn a_batch_script_and_a_jobs_shell_have_no_launcher() {
        assert_eq!(found("SLURM_PROCID=0 SLURM_NTASKS=8 SLURMD_NODENAME=n1"), None);
        assert_eq!(found("PBS_VNODENUM=0 PBS_NP=32 PBS_TASKNUM=1"), None);
        for protocol in ["", "PMIX_RANK=0", "PMI_RANK=0 PMI_SIZE=4"] {
            assert_eq!(found(&format!("{STEP} SLURM_PTY_PORT=1 {protocol}")), None, "{protocol}");
        }
    }

    #[test]
    fn a_step_started_from_a_jobs_shell_has_ranks() {
        let mut task = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let tasks = [task.id(), process::id()].map(|pid| format!("SLURM_TASK_PID={pid}"));
        for task in tasks.iter().map(String::as_str).chain(["SLURM_PROCID=3"]) {
            assert_eq!(found(&format!("{STEP} SLURM_PTY_PORT=1 {task}")), Some((Slurm, Some(4))));
        }
        task.wait().unwrap();
    }

    #[test]
    fn a_size_that_the_launcher_does_not_give_is_not_guessed() {
        assert_eq!(found("PMIX_RANK=1"), Some((Pmix, None)));
        assert_eq!(found("PALS_RANKID=1 PMI_SIZE=6 PALS_LOCAL_SIZE=3"), Some((Pals, Some(6))));
        for (hosts, ranks) in [("a\na\n", Some(3)), ("a\nb\n", None)] {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, hosts).unwrap();
            let job = format!("PBS_NODEFILE={} PALS_LOCAL_SIZE=3", file.path().display());
            assert_eq!(found(&format!("{job} PALS_RANKID=1 PMIX_RANK=1")), Some((Pals, ranks)));
        }
    }

    #[test]
    fn launches_differ_in_identity_and_their_ranks_do_not() {
        for (launcher, launch) in [(Flux, "FLUX_JOB_ID"), (Pmix, "PMIX_NAMESPACE")] {
            let rank = launcher.variables().rank;
            let identity =
                |id, own| with(&format!("{launch}={id} {rank}={own}"), |it| it.identity(launcher));
            assert_eq!(identity(7, 0), identity(7, 1));
            assert_ne!(identity(7, 0), identity(8, 0));
        }
    }

    #[test]
    fn a_size_that_is_no_number_is_named() {
        let wrong = with("PMI_RANK=0 PMI_SIZE=many", |variables| variables.ranks(Pmi));
        assert_eq!(wrong, Err(BadVariable { name: "PMI_SIZE", value: "many".to_owned() }));
    }
}
