//! Carrying the numbers by which a timeline's clocks are compared.
//!
//! They go by broadcasts within pairs of ranks. A message would show in MPI's own monitoring as one
//! of the program's.

use std::ffi::c_int;

use region_recorder::Recording;

use super::abi::{Abi, Handle};
use super::ask;

/// This rank's communicators with each rank that differs from it in one bit. Those are the ranks
/// that the recorder compares.
#[derive(Debug)]
pub(crate) struct Pairs {
    rank: u32,
    byte: Handle,
    by_bit: Vec<Handle>,
}

impl Pairs {
    /// Every rank of `MPI_COMM_WORLD` calls it.
    pub(crate) fn new(abi: &Abi, rank: u32, ranks: u32) -> Option<Self> {
        let (byte, world) = (abi.byte, abi.comm_world);
        let pair = |bit: u32| {
            let (color, mut pair) = ((rank & !(1 << bit)) as c_int, Handle::default());
            ask!(c"PMPI_Comm_split", world, color, rank as c_int, &mut pair).map(|()| pair)
        };
        let bits = 0..ranks.next_power_of_two().ilog2();
        Some(Self { rank, byte, by_bit: bits.map(pair).collect::<Option<_>>()? })
    }

    /// Every rank calls it.
    pub(crate) fn align(&self, recording: &Recording) {
        let carry = |from: u32, to: u32, mut value: u64| {
            if let Some(&pair) = self.by_bit.get((from ^ to).trailing_zeros() as usize) {
                ask!(c"PMPI_Bcast", &mut value, 8, self.byte, c_int::from(from > to), pair);
            }
            value
        };
        let send = |peer, value| _ = carry(self.rank, peer, value);
        recording.align_clock(send, |peer| carry(peer, self.rank, 0));
    }
}

impl Drop for Pairs {
    fn drop(&mut self) {
        for pair in &mut self.by_bit {
            ask!(c"PMPI_Comm_free", pair);
        }
    }
}
