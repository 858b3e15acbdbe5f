//! The way of a halo from device memory to MPI and back, which all backends share.

use std::ptr;
use std::rc::Rc;

use super::direct::device_access;
use super::options::{GpuOptions, Staging};
use crate::cuda::{
    Address, Context, DeviceArray, Event, Kernel, PinnedArray, copy_to_device, copy_to_host, queue,
};
use crate::error::Result;
use crate::format::gpu::Kernels;
use crate::halo::{Buffers, DeviceAccess, GhostPattern, Halo, Pattern, Pointers};
use crate::matrix::Matrix;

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

/// What MPI gets under host staging, unless the backend brings buffers of its own.
struct PinnedBuffers([PinnedArray; 2]);

// SAFETY: the arrays are the host's, and do not move.
unsafe impl Buffers for PinnedBuffers {
    fn pointers(&self) -> Pointers {
        Pointers { send: self.0[0].as_ptr().cast(), receive: self.0[1].as_ptr().cast() }
    }

    fn lengths(&self) -> [usize; 2] {
        self.0.each_ref().map(|array| array.as_ptr().len())
    }
}

/// What MPI gets under direct staging: the arrays that the kernels write and read.
struct DeviceBuffers([Rc<DeviceArray<f64>>; 2], DeviceAccess);

// SAFETY: the arrays do not move, and are declared to be the device's.
unsafe impl Buffers for DeviceBuffers {
    fn pointers(&self) -> Pointers {
        let [send, receive] = self
            .0
            .each_ref()
            .map(|array| ptr::with_exposed_provenance_mut(array.address() as usize));
        Pointers { send, receive }
    }

    fn lengths(&self) -> [usize; 2] {
        self.0.each_ref().map(|array| array.len())
    }

    fn device_access(&self) -> Option<&DeviceAccess> {
        Some(&self.1)
    }
}

/// The device's side of one [`Halo`].
pub(super) struct Stage {
    pack: Kernel,
    pub(super) send_indices: DeviceArray<u32>,
    packed: Rc<DeviceArray<f64>>,
    /// Where this stage's part of the device's ghosts starts.
    landing: Address,
    is_direct: bool,
    /// Reached when the buffers may be handed to MPI.
    pub(super) ready: Event,
}

impl Stage {
    /// Collective. A stage and its halo for each list of [`ghosts_by_stage`], landing in `ghosts`.
    pub(super) fn all(
        matrix: &Matrix,
        kernels: &Kernels,
        options: GpuOptions,
        lists: &[Vec<u32>],
        ghosts: &Rc<DeviceArray<f64>>,
    ) -> Result<(Vec<Self>, Vec<Halo>)> {
        let (comm, context) = (&*matrix.comm, &kernels.context);
        let (mut stages, mut halos, mut landing) = (Vec::new(), Vec::new(), ghosts.address());
        for list in lists {
            let columns =
                Vec::from_iter(list.iter().map(|&at| matrix.block.ghost_columns[at as usize]));
            let GhostPattern { pattern, send_indices } =
                GhostPattern::negotiate(comm, &columns, &matrix.column_starts);
            let stage = comm.agree(Self::new(kernels, &send_indices, landing, options.staging))?;
            halos.push(if stage.is_direct {
                let access = device_access(comm, context.identity(), options.force_direct);
                let buffers = DeviceBuffers([Rc::clone(&stage.packed), Rc::clone(ghosts)], access);
                Halo::with_buffers(&**comm, pattern, |_| Ok(buffers))?
            } else {
                Halo::with_buffers(&**comm, pattern, |pattern: &Pattern| {
                    let pinned = |len| PinnedArray::new(context, len);
                    Ok(PinnedBuffers([pinned(pattern.send_len())?, pinned(pattern.receive_len())?]))
                })?
            });
            stages.push(stage);
            landing += (list.len() * size_of::<f64>()) as Address;
        }
        Ok((stages, halos))
    }

    fn new(kernels: &Kernels, indices: &[u32], landing: Address, staging: Staging) -> Result<Self> {
        Ok(Self {
            pack: kernels.get(c"pack")?,
            send_indices: DeviceArray::new(&kernels.context, indices)?,
            packed: Rc::new(DeviceArray::uninit(&kernels.context, indices.len())?),
            landing,
            is_direct: staging == Staging::Direct,
            ready: Event::untimed(kernels.context.halo())?,
        })
    }

    /// Queues the pack, the copy to the host, and `ready`.
    pub(super) fn queue_outbound(&self, context: &Context, halo: &Halo, x: Address) -> Result<()> {
        let (stream, len, packed) = (context.halo(), self.packed.len(), self.packed.address());
        // This also makes sure that MPI is not still reading `packed`.
        let send = ptr::slice_from_raw_parts_mut(halo.pointers()?.send, len);
        if len > 0 {
            let arguments = [len as u64, self.send_indices.address(), x, packed];
            // SAFETY: the indices lie within x, and arrays wait for the device before they go.
            queue!(context, stream, "halo"::"pack" as "pack", unsafe { stream.launch(self.pack, len, arguments) })?;
        }
        if len > 0 && !self.is_direct {
            // SAFETY: MPI gets the buffer only after `ready`.
            queue!(context, stream, "copy"::"d2h" as "copy", unsafe { copy_to_host(stream, packed, send) })?;
        }
        stream.record(&self.ready)
    }

    /// Queues the copy of the ghosts that have arrived on the host.
    pub(super) fn queue_inbound(&self, context: &Context, halo: &Halo) -> Result<()> {
        if halo.pattern().receive_len() == 0 || self.is_direct {
            return Ok(());
        }
        let (stream, received) = (context.halo(), halo.incoming()?);
        // SAFETY: MPI gets the buffer back only after the next `ready`, which follows in this stream.
        queue!(context, stream, "copy"::"h2d" as "copy", unsafe { copy_to_device(stream, received, self.landing) })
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
