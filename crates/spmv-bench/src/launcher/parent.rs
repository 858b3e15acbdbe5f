//! The launch that this process is a rank of, and whether its launcher suits our MPI.

use std::env;

use job_env::Launcher;

use crate::environment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Parent {
    pub(crate) kind: Launcher,
    pub(crate) rank: u32,
    /// Where the launcher says.
    ranks: Option<u32>,
}

impl Parent {
    pub(crate) fn find() -> Option<Self> {
        // MPI joins the tasks of a Slurm step, but not those of `pbsdsh` or of a bare allocation.
        let kind = Launcher::detect().filter(|&kind| match kind {
            Launcher::Slurm => env::var_os("SLURM_STEP_NUM_TASKS").is_some(),
            other => other != Launcher::Pbs,
        })?;
        Some(Self { kind, rank: kind.rank().ok()?, ranks: kind.ranks().ok()? })
    }

    /// Whether the launch is known to have other ranks.
    pub(crate) fn has_others(self) -> bool {
        self.rank > 0 || self.ranks.is_some_and(|ranks| ranks > 1)
    }

    /// The rank that speaks for all while they have no MPI in common. Where the launcher gives no
    /// size, rank 0 cannot know of the others.
    pub(crate) fn is_speaker(self) -> bool {
        self.rank == u32::from(self.ranks.is_none())
    }

    /// Why MPI's world of `size` ranks is not the launch that was asked for, if it is not.
    pub(crate) fn mismatch(self, size: u32) -> Option<String> {
        let (launcher, remedy) = match self.kind {
            Launcher::OpenMpi => ("Open MPI's launcher", OWN_LAUNCHER),
            Launcher::Hydra | Launcher::Pmi => {
                ("MPICH's launcher (Hydra, or one like it)", OWN_LAUNCHER)
            }
            Launcher::Slurm => ("srun", srun_remedy()),
            Launcher::Flux => ("Flux", "try `flux run -o pmi=simple`, or `-o pmi=pmix`"),
            Launcher::Pals => ("PALS", "build again with the system's own MPI"),
            Launcher::Pmix | Launcher::Pbs => ("the launcher", OWN_LAUNCHER),
        };
        let count = self.ranks.map_or("several".to_owned(), |ranks| ranks.to_string());
        (size == 1 && self.has_others()).then(|| {
            format!(
                "wrong launcher: {launcher} started {count} processes, but each is alone in its \
                 MPI, which is {}; {remedy}",
                environment::mpi_name()
            )
        })
    }

    /// Open MPI may end the process as it starts under such an `srun`, so this comes beforehand.
    pub(crate) fn warning(self) -> Option<String> {
        let lacks_pmix = self.kind == Launcher::Slurm && env::var_os("PMIX_RANK").is_none();
        (lacks_pmix && self.rank == 0 && environment::is_open_mpi())
            .then(|| format!("srun offers no PMIx, which Open MPI mostly needs; {}", srun_remedy()))
    }
}

const OWN_LAUNCHER: &str = "use the mpiexec of that MPI, or build again with the launcher's";

fn srun_remedy() -> &'static str {
    if environment::is_open_mpi() {
        "try `srun --mpi=pmix`, or mpirun"
    } else {
        "try `srun --mpi=pmi2` (`srun --mpi=list` has the choices), or mpiexec"
    }
}
