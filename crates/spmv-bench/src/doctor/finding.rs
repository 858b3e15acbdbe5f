//! What came of a probe, with the setting that is likely to mend it.

use anyhow::{Error, Result};
use profile_format::study::Status;
use serde::Serialize;
use spmv_core::Backend;

use super::probe::{Buffers, Obstacle};
use crate::environment;

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) status: Status,
    pub(super) reason: Option<String>,
    pub(super) remedy: Option<String>,
}

impl Finding {
    pub(super) fn ok() -> Self {
        Self { status: Status::Ok, reason: None, remedy: None }
    }

    pub(super) fn untried() -> Self {
        let reason = Some("not tried, because no launch succeeds".to_owned());
        Self { status: Status::Failed, reason, remedy: Some("mend the launch first".to_owned()) }
    }

    pub(super) fn failed_launch(cause: Error) -> Self {
        let reason = format!("{cause:#}");
        let remedy = if reason.contains("as root") {
            "run as another user, or set OMPI_ALLOW_RUN_AS_ROOT=1 and OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
        } else {
            "within a job that has room for the ranks, pass the launcher of this MPI, such as \
             --launcher 'srun --mpi=pmix' or --launcher mpiexec"
        };
        Self { status: Status::Failed, reason: Some(reason), remedy: Some(remedy.to_owned()) }
    }

    /// A part of the node's set-up that keeps a study from running.
    pub(super) fn broken(obstacle: Obstacle) -> Self {
        Self { status: Status::Failed, reason: Some(obstacle.cause), remedy: obstacle.remedy }
    }

    /// `answer` is why the backend is unsupported, if it is.
    pub(super) fn of_halo(
        backend: Backend,
        buffers: Buffers,
        answer: Result<Option<Obstacle>>,
    ) -> Self {
        let (status, reason, known) = match answer {
            Ok(None) => return Self::ok(),
            Ok(Some(Obstacle { cause, remedy })) => (Status::Unsupported, cause, remedy),
            Err(cause) => (Status::Failed, format!("{cause:#}"), None),
        };
        let remedy = known.unwrap_or_else(|| remedy(backend, buffers, status).to_owned());
        Self { status, reason: Some(reason), remedy: Some(remedy) }
    }
}

fn remedy(backend: Backend, buffers: Buffers, status: Status) -> &'static str {
    use Backend::{Get, PersistentNeighbor, Put, Shared};
    match (backend, buffers, environment::is_open_mpi()) {
        (_, Buffers::Device, true) => {
            "use host staging, or try OMPI_MCA_pml=ucx with UCX_MEMTYPE_CACHE=n, or OMPI_MCA_pml=ob1"
        }
        (_, Buffers::Device, false) => {
            "use host staging, or see that the MPI library was built for this CUDA release"
        }
        (Get | Put, _, true) => {
            // SHARED needs `sm`, which a list without it turns off.
            "set OMPI_MCA_osc=sm,ucx, or on Open MPI 4 over TCP OMPI_MCA_osc=sm,pt2pt"
        }
        (Get | Put, _, false) => "try the study with --window create or --window dynamic",
        (Shared, _, true) => "see that any OMPI_MCA_osc lists sm, and that /dev/shm has room",
        (Shared, _, false) => "see that /dev/shm has room",
        (PersistentNeighbor, ..) if status == Status::Unsupported => {
            "load an MPI with persistent collectives: Open MPI 4, MPICH 4 or later"
        }
        (.., true) => {
            "try OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp; if that works, the fast transport is at fault"
        }
        (.., false) => {
            "try UCX_TLS=self,tcp or FI_PROVIDER=tcp; if that works, the fast transport is at fault"
        }
    }
}
