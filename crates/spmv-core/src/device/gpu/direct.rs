//! Whether direct staging can work, given the MPI library and the GPUs of each node.

use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use mpi::traits::{Communicator, CommunicatorCollectives};

use super::cuda_aware::{self, refusal};
use crate::comm::Comm;
use crate::cuda::{self, Identity};
use crate::error::Result;
use crate::halo::DeviceAccess;

/// Collective.
pub(super) fn device_access(comm: &Comm, gpu: &Identity, force: bool) -> DeviceAccess {
    if force {
        return DeviceAccess { by_messages: Ok(()), by_one_sided_calls: Ok(()) };
    }
    DeviceAccess {
        by_messages: comm.agree(cuda_aware::messages().and(ipc_within_node(comm, gpu))),
        by_one_sided_calls: comm.agree(cuda_aware::one_sided_calls()),
    }
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Collective. Between the ranks of a node, MPI libraries move device memory by CUDA IPC.
fn ipc_within_node(comm: &Comm, gpu: &Identity) -> Result<()> {
    let node = comm.split_shared(0);
    let visible = Vec::from_iter(cuda::visible().into_iter().flatten().map(|it| it.uuid));
    let own = [digest(gpu.uuid), digest(visible), digest(env::var_os("CUDA_VISIBLE_DEVICES"))];
    let mut all = vec![[0; 3]; node.size() as usize];
    node.all_gather_into(&own[..], all.as_flattened_mut());

    if gpu.is_mig_instance() && all.iter().any(|&[other_gpu, ..]| other_gpu != own[0]) {
        return refusal(
            "CUDA IPC, which MPI uses within a node, does not reach from one MIG instance to another",
            "use host staging, or turn the library's CUDA IPC off and pass --force-direct",
        );
    }
    // IPC reaches a GPU that only CUDA_VISIBLE_DEVICES hides, but not one that a control group does.
    // Under control groups, ranks with the same CUDA_VISIBLE_DEVICES see different GPUs.
    let is_confined = |&[_, sees, asked]: &[u64; 3]| sees != own[1] && asked == own[2];
    if all.iter().any(is_confined) {
        return refusal(
            "the ranks of a node are kept from each other's GPUs, as under `srun --gpus-per-task`, \
             which breaks the CUDA IPC that MPI uses between them",
            "add --gres-flags=allow-task-sharing, or launch with --gpus-per-node and \
             --gpu-bind=none, or use host staging",
        );
    }
    Ok(())
}
