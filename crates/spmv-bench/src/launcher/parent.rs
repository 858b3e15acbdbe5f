//! The launcher that started this process, known by the variables that it sets.

use std::env;

use crate::environment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    OpenMpi,
    /// That of MPICH, Intel MPI or Cray's PALS.
    Hydra,
    Srun,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Parent {
    pub(crate) kind: Kind,
    pub(crate) rank: u32,
    pub(crate) ranks: u32,
}

impl Parent {
    pub(crate) fn find() -> Option<Self> {
        Self::among(|name| env::var(name).ok())
    }

    /// The innermost first: `mpirun` leaves the variables of a Slurm job in place.
    fn among(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let named = |kind, rank, ranks| {
            let number = |name| variable(name)?.parse().ok();
            Some(Self { kind, rank: number(rank)?, ranks: number(ranks)? })
        };
        // `srun --mpi=pmi2` speaks Hydra's protocol.
        let is_hydra =
            ["MPI_LOCALRANKID", "PALS_RANKID"].into_iter().any(|it| variable(it).is_some());
        // A batch script has no step, and what is typed into a job's shell runs alone.
        let step = named(Kind::Srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
            .filter(|_| variable("SLURM_PTY_PORT").is_none());
        named(Kind::OpenMpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
            .or(step.filter(|_| !is_hydra))
            .or_else(|| named(Kind::Hydra, "PMI_RANK", "PMI_SIZE"))
    }

    /// Why MPI's world of `size` ranks is not the launch that was asked for, if it is not.
    pub(crate) fn mismatch(self, size: u32) -> Option<String> {
        let (launcher, remedy) = match self.kind {
            Kind::OpenMpi => ("Open MPI's launcher", OWN_LAUNCHER),
            Kind::Hydra => ("MPICH's launcher (Hydra, or one like it)", OWN_LAUNCHER),
            Kind::Srun => ("srun", srun_remedy()),
        };
        (size == 1 && self.ranks > 1).then(|| {
            format!(
                "wrong launcher: {launcher} started {} processes, but each is alone in its MPI, \
                 which is {}; {remedy}",
                self.ranks,
                environment::mpi_name()
            )
        })
    }

    /// Open MPI may end the process as it starts under such an `srun`, so this comes beforehand.
    pub(crate) fn foreboding(self) -> Option<String> {
        let lacks_pmix = self.kind == Kind::Srun && env::var_os("PMIX_RANK").is_none();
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

#[cfg(test)]
mod tests {
    use super::*;

    fn parent(variables: &str) -> Option<(Kind, u32)> {
        let value = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|&(found, _)| found == name).map(|(_, value)| value.to_owned())
        };
        Parent::among(value).map(|parent| (parent.kind, parent.ranks))
    }

    #[test]
    fn the_innermost_launcher_counts_and_a_jobs_own_shell_has_none() {
        let step = "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4";
        let within_step = |more| parent(&format!("{step} {more}"));
        assert_eq!(parent("SLURM_PROCID=0 SLURM_NTASKS=8"), None);
        assert_eq!(within_step("SLURM_PTY_PORT=1"), None);
        assert_eq!(within_step("PMI_RANK=0 PMI_SIZE=4"), Some((Kind::Srun, 4)));
        assert_eq!(within_step("PMI_RANK=0 PMI_SIZE=1 MPI_LOCALRANKID=0"), Some((Kind::Hydra, 1)));
        assert_eq!(
            within_step("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2"),
            Some((Kind::OpenMpi, 2))
        );
    }
}
