//! What came of a probe, with the setting that is likely to mend it.

use anyhow::{Error, Result};
use profile_format::study::Status;
use serde::Serialize;
use spmv_core::Backend;

use super::probe::Buffers;
use crate::environment;

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) status: Status,
    pub(super) reason: Option<String>,
    pub(super) remedy: Option<&'static str>,
}

impl Finding {
    pub(super) fn ok() -> Self {
        Self { status: Status::Ok, reason: None, remedy: None }
    }

    pub(super) fn untried() -> Self {
        let reason = Some("not tried, because no launch succeeds".to_owned());
        Self { status: Status::Failed, reason, remedy: Some("mend the launch first") }
    }

    pub(super) fn failed_launch(cause: Error) -> Self {
        let reason = format!("{cause:#}");
        let remedy = if reason.contains("as root") {
            "run as another user, or set OMPI_ALLOW_RUN_AS_ROOT=1 and OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
        } else {
            "within a job that has room for the ranks, pass the launcher of this MPI, such as \
             --launcher 'srun --mpi=pmix' or --launcher mpiexec"
        };
        Self { status: Status::Failed, reason: Some(reason), remedy: Some(remedy) }
    }

    /// `answer` is why the backend is unsupported, if it is.
    pub(super) fn of_halo(
        backend: Backend,
        buffers: Buffers,
        answer: Result<Option<String>>,
    ) -> Self {
        let (status, reason) = match answer {
            Ok(None) => return Self::ok(),
            Ok(Some(reason)) => (Status::Unsupported, reason),
            Err(cause) => (Status::Failed, format!("{cause:#}")),
        };
        Self { status, reason: Some(reason), remedy: Some(remedy(backend, buffers, status)) }
    }
}

fn remedy(backend: Backend, buffers: Buffers, status: Status) -> &'static str {
    use Backend::{Get, PersistentNeighbor, Put, Shared};
    match (backend, buffers, environment::is_open_mpi()) {
        (Shared, Buffers::Device, _) | (Get | Put, Buffers::Device, true) => {
            "use --staging host or pipelined with this backend"
        }
        (_, Buffers::Device, true) => {
            "load an Open MPI and a UCX built with CUDA, and set OMPI_MCA_pml=ucx and \
             UCX_MEMTYPE_CACHE=n; any UCX_TLS must list cuda_copy and cuda_ipc"
        }
        (_, Buffers::Device, false) => {
            "load an MPI built with CUDA, and set MPICH_GPU_SUPPORT_ENABLED=1 (Cray), \
             MPIR_CVAR_ENABLE_GPU=1 (MPICH), MV2_USE_CUDA=1 (MVAPICH) or I_MPI_OFFLOAD=1 (Intel)"
        }
        (Get | Put, _, true) => {
            "set OMPI_MCA_osc=ucx, or on Open MPI 4 over TCP OMPI_MCA_osc=sm,pt2pt"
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
