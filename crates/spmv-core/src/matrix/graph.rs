//! The graph partition: METIS on rank 0.

use std::ops::Add;

use metis::Idx;
use mpi::traits::{Communicator, Root};

use super::assemble::assemble;
use super::distributed::Matrix;
use super::entries::Entry;
use super::partition::Distribution;
use crate::csr::Csr;
use crate::error::{Error, Result};
use crate::resources::{Resources, zeros};

/// METIS counts vertices, ends of edges and weights in 32 bits.
const MAX_SIZE: u64 = Idx::MAX as u64;
/// What gathering the graph and METIS's coarser copies of it take, for an entry and for a row.
const ENTRY_BYTES: f64 = 48.0;
const ROW_BYTES: f64 = 120.0;

impl Matrix {
    pub(crate) fn has_graph(&self) -> bool {
        self.rows() == self.cols() && self.rows() > 0
    }
}

/// The part, one of `ranks`, of each of this rank's rows of a square matrix. Collective.
pub(crate) fn find_parts(matrix: &Matrix, ranks: usize) -> Result<Vec<u32>> {
    let (comm, rows) = (&matrix.comm, matrix.rows());
    if 2 * matrix.entries() + rows > MAX_SIZE {
        let cause = "the matrix is too large for METIS's 32-bit counts; use the block partition";
        return Err(Error::input(cause));
    }
    let is_root = comm.rank() == 0;
    let bytes = matrix.entries() as f64 * ENTRY_BYTES + rows as f64 * ROW_BYTES;
    let resources = Resources::of(comm);
    comm.agree(resources.admit_alone("the graph partition", if is_root { bytes } else { 0.0 }))?;

    // The pattern of A + Aᵀ, in which each row's values add up to its entries in A.
    let edges = matrix.listed(Some(0.0), |(row, column, _)| Entry { row, column, value: 1.0 })?;
    let all_on_root = (0..=comm.size()).map(|rank| if rank == 0 { 0 } else { rows }).collect();
    let graph = assemble(comm, &Distribution::for_rows(all_on_root, rows)?, &edges, f64::add)?;
    drop(edges);
    let mut parts = comm.agree(if is_root { cut(graph, ranks) } else { zeros(rows as usize) })?;
    comm.process_at_rank(0).broadcast_into(&mut parts[..]);
    Ok(matrix.row_ids().map(|row| parts[row as usize] as u32).collect())
}

/// METIS's part for each row of a symmetric pattern, weighing a row by the sum of its values.
fn cut(graph: Csr, ranks: usize) -> Result<Vec<Idx>> {
    let (mut starts, mut neighbours, mut weights) = (vec![0], Vec::new(), Vec::new());
    for row in 0..graph.rows() {
        let (columns, values) = graph.row(row);
        neighbours.extend(columns.iter().filter(|&&c| c as usize != row).map(|&c| c as Idx));
        starts.push(neighbours.len() as Idx);
        weights.push((values.iter().sum::<f64>() as Idx).max(1));
    }
    drop(graph);

    let failed = |cause: &dyn std::error::Error| Error::input(format!("METIS failed: {cause}"));
    let mut parts = zeros(weights.len())?;
    // Asked for parts that a heavy row leaves no weight for, METIS complains on standard output.
    let heaviest = weights.iter().copied().fold(1, Idx::max);
    let count = (weights.iter().sum::<Idx>() / heaviest).min(ranks as Idx);
    metis::Graph::new(1, count, &starts, &neighbours)
        .map_err(|cause| failed(&cause))?
        .set_vwgt(&weights)
        .set_option(metis::option::Seed(1))
        .part_kway(&mut parts)
        .map_err(|cause| failed(&cause))?;
    Ok(parts)
}
