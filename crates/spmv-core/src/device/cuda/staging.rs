//! The way of a halo from device memory to MPI and back, which all backends share.

use std::ptr;

use super::driver::{Event, Kernel};
use super::memory::{Address, DeviceArray, PinnedArray, copy_to_device, copy_to_host};
use super::stream_time::{StreamClock, queue};
use super::{Gpu, GpuOptions};
use crate::choice::choice;
use crate::halo::{Buffers, Halo, Memory, Plan};
use crate::{Matrix, Result};

choice! {
    /// How a halo gets from the GPU to MPI. Only halo entries ever cross to the host.
    pub enum Staging {
        /// Through pinned host memory.
        #[default]
        Host = "host",
        /// Likewise, but long messages go in chunks, so that copies and transfers overlap.
        Pipelined = "pipelined",
        /// MPI gets device pointers. It must be CUDA-aware.
        Direct = "direct",
    }
}

/// Each stage costs a pack, two copies and a message a neighbour, so more would lose.
const MOST_STAGES: usize = 4;

/// The ghosts of each stage, as ascending places in the matrix's ghost columns. Collective.
pub(super) fn ghosts_by_stage(matrix: &Matrix, options: GpuOptions) -> Vec<Vec<u32>> {
    let owner = |column: &u64| matrix.column_starts.partition_point(|start| start <= column);
    let messages = matrix.block.ghost_columns.chunk_by(|left, right| owner(left) == owner(right));
    let chunk = match options.staging {
        Staging::Pipelined => (options.chunk_bytes / size_of::<f64>()).max(1),
        Staging::Host | Staging::Direct => usize::MAX,
    };
    let mut stages = cut(messages.map(<[u64]>::len), chunk);
    let most = matrix.comm.max(stages.len() as u64);
    stages.resize(most as usize, Vec::new());
    stages
}

/// Cuts each message that is longer than `chunk` evenly, and gives its k-th piece to stage k.
fn cut(messages: impl Iterator<Item = usize>, chunk: usize) -> Vec<Vec<u32>> {
    let (mut stages, mut first) = (vec![Vec::new()], 0);
    for len in messages {
        let pieces = len.div_ceil(chunk).min(MOST_STAGES);
        stages.resize(stages.len().max(pieces), Vec::new());
        let boundary = |piece: usize| (first + len * piece / pieces) as u32;
        for (piece, stage) in stages[..pieces].iter_mut().enumerate() {
            stage.extend(boundary(piece)..boundary(piece + 1));
        }
        first += len;
    }
    stages
}

/// The device's side of one [`Halo`].
pub(super) struct Stage {
    pack: Kernel,
    send_indices: DeviceArray<u32>,
    packed: DeviceArray<f64>,
    ghosts: Address,
    /// The send buffer and the ghosts on the host, unless MPI reads device memory.
    pinned: Option<[PinnedArray; 2]>,
    /// Reached when the buffers may be handed to MPI.
    pub(super) ready: Event,
}

impl Stage {
    /// `ghosts` is where this stage's part of the device's ghosts starts.
    pub(super) fn new(gpu: &Gpu, plan: &Plan, ghosts: Address, staging: Staging) -> Result<Self> {
        let pinned = |len| PinnedArray::new(gpu, len);
        Ok(Self {
            pack: gpu.kernel(c"pack")?,
            send_indices: DeviceArray::new(gpu, &plan.send_indices)?,
            packed: DeviceArray::uninit(gpu, plan.send_len())?,
            ghosts,
            pinned: match staging {
                Staging::Direct => None,
                _ => Some([pinned(plan.send_len())?, pinned(plan.receive_len())?]),
            },
            ready: Event::untimed()?,
        })
    }

    /// What MPI gets, unless the backend brings buffers of its own.
    pub(super) fn buffers(&self) -> (Buffers, Memory) {
        let pointer = |address: Address| ptr::with_exposed_provenance_mut(address as usize);
        match &self.pinned {
            Some([send, receive]) => {
                (Buffers { send: send.as_ptr(), receive: receive.as_ptr() }, Memory::Host)
            }
            None => (
                Buffers { send: pointer(self.packed.address()), receive: pointer(self.ghosts) },
                Memory::Device,
            ),
        }
    }

    /// Queues the pack, the copy to the host, and `ready`.
    pub(super) fn queue_outbound(
        &self,
        gpu: &Gpu,
        clock: &mut StreamClock,
        halo: &mut Halo,
        x: Address,
    ) -> Result<()> {
        let (stream, len, packed) = (gpu.halo(), self.packed.len(), self.packed.address());
        if len > 0 {
            let arguments = [len as u64, self.send_indices.address(), x, packed];
            // SAFETY: the indices lie within x, and arrays wait for the device before they go.
            queue!(clock, stream, "halo"::"pack" as "pack", unsafe { stream.launch(self.pack, len, arguments) })?;
        }
        if len > 0 && self.pinned.is_some() {
            let send = ptr::slice_from_raw_parts_mut(halo.buffers()?.send, len);
            // SAFETY: MPI gets the buffer only after `ready`.
            queue!(clock, stream, "copy"::"d2h" as "copy", unsafe { copy_to_host(stream, packed, send) })?;
        }
        stream.record(&self.ready)
    }

    /// Queues the copy of the ghosts that have arrived on the host.
    pub(super) fn queue_inbound(
        &self,
        gpu: &Gpu,
        clock: &mut StreamClock,
        halo: &mut Halo,
    ) -> Result<()> {
        let (stream, len) = (gpu.halo(), halo.plan().receive_len());
        if len == 0 || self.pinned.is_none() {
            return Ok(());
        }
        let received = ptr::slice_from_raw_parts(halo.buffers()?.receive, len);
        // SAFETY: MPI gets the buffer back only after the next `ready`, which follows in this stream.
        queue!(clock, stream, "copy"::"h2d" as "copy", unsafe { copy_to_device(stream, received, self.ghosts) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_messages_are_cut_and_no_ghost_is_lost() {
        assert_eq!(cut([].into_iter(), 2), [vec![]]);
        assert_eq!(cut([2, 3].into_iter(), 2), [vec![0, 1, 2], vec![3, 4]]);
        assert_eq!(cut([9].into_iter(), 1), [vec![0, 1], vec![2, 3], vec![4, 5], vec![6, 7, 8]]);
    }
}
