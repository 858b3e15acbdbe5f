//! Gathers the entries of x that neighbours need into the send buffer, on the host.

use std::ops::Range;

use crate::pool::ThreadPool;

/// Below this mean length, copying runs loses to gathering entry by entry.
const SHORTEST_USEFUL_RUN: usize = 16;
/// Fewer entries than this do not pay for waking a thread.
const ENTRIES_A_THREAD: usize = 1 << 15;

/// One thread's share of the send buffer.
enum PackList {
    Runs(Vec<Range<usize>>),
    Scattered(Vec<u32>),
}

impl PackList {
    fn new(indices: &[u32]) -> Self {
        let runs = || indices.chunk_by(|&left, &right| left + 1 == right);
        if runs().count() * SHORTEST_USEFUL_RUN <= indices.len() {
            Self::Runs(runs().map(|run| run[0] as usize..run[0] as usize + run.len()).collect())
        } else {
            Self::Scattered(indices.to_vec())
        }
    }

    fn pack(&self, x: &[f64], mut packed: &mut [f64]) {
        match self {
            Self::Runs(runs) => {
                for run in runs {
                    let (place, rest) = packed.split_at_mut(run.len());
                    place.copy_from_slice(&x[run.clone()]);
                    packed = rest;
                }
            }
            Self::Scattered(indices) => {
                for (place, &index) in packed.iter_mut().zip(indices) {
                    *place = x[index as usize];
                }
            }
        }
    }
}

pub(super) struct Packer {
    parts: Vec<PackList>,
    cuts: Vec<usize>,
}

impl Packer {
    pub(super) fn new(indices: &[u32], threads: usize) -> Self {
        let share = indices.len().div_ceil(threads).max(ENTRIES_A_THREAD);
        Self {
            parts: indices.chunks(share).map(PackList::new).collect(),
            cuts: (0..indices.len()).step_by(share).chain([indices.len()]).collect(),
        }
    }

    pub(super) fn pack(&self, pool: &ThreadPool, x: &[f64], packed: &mut [f64]) {
        pool.split(packed, &self.cuts, |part, packed| self.parts[part].pack(x, packed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_and_scattered_entries_pack_alike_on_any_threads() {
        let x: Vec<f64> = (0..300_000).map(f64::from).collect();
        let indices: Vec<u32> = (5..50_000).chain((0..300_000).step_by(7)).collect();
        for (threads, len) in [(1, 0), (1, 100), (1, indices.len()), (3, indices.len())] {
            let (pool, indices) = (ThreadPool::new(threads, &[]).unwrap(), &indices[..len]);
            let mut packed = vec![f64::NAN; len];
            Packer::new(indices, threads).pack(&pool, &x, &mut packed);
            assert!(packed.iter().zip(indices).all(|(&value, &index)| value == f64::from(index)));
        }
    }
}
