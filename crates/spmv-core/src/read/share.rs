//! One rank's part in a read.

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
