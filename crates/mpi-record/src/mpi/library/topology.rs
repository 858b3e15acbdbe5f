//! The neighbours of a rank in a communicator with a topology.

use std::ffi::c_int;

use super::abi::{Abi, Handle};
use super::ask;

/// Each is a block's place in a neighbourhood collective's buffer, and a rank of the communicator.
/// Blocks for `MPI_PROC_NULL` are left out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Neighbors {
    pub(crate) sources: Vec<(usize, c_int)>,
    pub(crate) destinations: Vec<(usize, c_int)>,
}

impl Neighbors {
    pub(crate) fn of(abi: &Abi, comm: Handle, rank: u32) -> Option<Self> {
        let [mut sources, destinations] = ranks(abi, comm, rank)?.map(|ranks| blocks(&ranks));
        if kind(comm)? == abi.cartesian {
            // What is sent downwards arrives from above. The order matters where both are one rank.
            sources.sort_by_key(|(place, _)| place ^ 1);
        }
        Some(Self { sources, destinations })
    }
}

/// The source of each block that is received, and the destination of each that is sent.
pub(crate) fn ranks(abi: &Abi, comm: Handle, rank: u32) -> Option<[Vec<c_int>; 2]> {
    let both_ways = |ranks: Vec<c_int>| [ranks.clone(), ranks];
    match kind(comm)? {
        kind if kind == abi.cartesian => on_grid(comm).map(both_ways),
        kind if kind == abi.graph => in_graph(comm, rank as c_int).map(both_ways),
        _ => in_distributed_graph(comm),
    }
}

fn kind(comm: Handle) -> Option<c_int> {
    let mut kind = 0;
    ask!(c"PMPI_Topo_test", comm, &mut kind).map(|()| kind)
}

fn blocks(ranks: &[c_int]) -> Vec<(usize, c_int)> {
    ranks.iter().copied().enumerate().filter(|&(_, rank)| rank >= 0).collect()
}

fn on_grid(comm: Handle) -> Option<Vec<c_int>> {
    let (mut dimensions, mut ranks): (c_int, _) = (0, Vec::new());
    ask!(c"PMPI_Cartdim_get", comm, &mut dimensions)?;
    for dimension in 0..dimensions {
        let (mut below, mut above) = (0, 0);
        ask!(c"PMPI_Cart_shift", comm, dimension, 1, &mut below, &mut above)?;
        ranks.extend([below, above]);
    }
    Some(ranks)
}

fn in_graph(comm: Handle, rank: c_int) -> Option<Vec<c_int>> {
    let mut degree: c_int = 0;
    ask!(c"PMPI_Graph_neighbors_count", comm, rank, &mut degree)?;
    let mut ranks = vec![0; degree as usize];
    ask!(c"PMPI_Graph_neighbors", comm, rank, degree, &mut *ranks)?;
    Some(ranks)
}

fn in_distributed_graph(comm: Handle) -> Option<[Vec<c_int>; 2]> {
    let (mut ins, mut outs, mut is_weighted): (c_int, c_int, c_int) = (0, 0, 0);
    ask!(c"PMPI_Dist_graph_neighbors_count", comm, &mut ins, &mut outs, &mut is_weighted)?;
    let [mut from, mut to] = [ins, outs].map(|degree| vec![0; degree as usize]);
    let [mut a, mut b] = [ins, outs].map(|degree| vec![0 as c_int; degree as usize]);
    ask!(c"PMPI_Dist_graph_neighbors", comm, ins, &mut *from, &mut *a, outs, &mut *to, &mut *b)?;
    Some([from, to])
}
