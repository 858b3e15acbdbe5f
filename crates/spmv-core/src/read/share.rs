//! One rank's part in a read.

use crate::comm::Comm;
use crate::resources::Resources;

/// Small enough that a chunk and its entries stay in a core's cache.
const CHUNK_BYTES: u64 = 1 << 18;

/// Told the bytes done and the bytes in all.
pub(super) type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Which part of a text file to parse, and how.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub(super) rank: usize,
    pub(super) ranks: usize,
    pub(super) threads: usize,
    pub(super) chunk_bytes: u64,
}

impl Share {
    pub(super) fn of(comm: &Comm, resources: Resources) -> Self {
        let (rank, ranks) = (comm.rank(), comm.size());
        Self { rank, ranks, threads: resources.cores, chunk_bytes: CHUNK_BYTES }
    }
}
