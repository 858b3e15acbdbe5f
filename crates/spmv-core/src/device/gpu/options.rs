//! What users choose for a product on a GPU.

use crate::choice::choice;
use crate::format::gpu::GpuFormat;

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

/// How an [`Operator`](crate::Operator) uses its GPU. The same on all ranks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GpuOptions {
    /// The format of the block in the rank's own columns.
    pub format: GpuFormat,
    /// How halos reach MPI.
    pub staging: Staging,
    /// [`Staging::Pipelined`] cuts messages above this size into up to four chunks. 128 KiB at first.
    pub chunk_bytes: usize,
    /// Has [`Staging::Direct`] hand device memory to MPI even where the library's manual or the
    /// node's set-up says that it will not work, as with Open MPI's one-sided calls. If they are
    /// right, the job crashes.
    pub force_direct: bool,
}

impl Default for GpuOptions {
    fn default() -> Self {
        Self {
            format: GpuFormat::default(),
            staging: Staging::default(),
            chunk_bytes: 128 << 10,
            force_direct: false,
        }
    }
}
