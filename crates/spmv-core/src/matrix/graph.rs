//! The graph partition: METIS on rank 0, then the rows move to their parts.

use std::ops::Add;
use std::rc::Rc;

use metis::Idx;
use mpi::traits::{Communicator, Root};

use super::assemble::{assemble, assemble_block, balance};
use super::distributed::{Matrix, Renumbering};
use super::entries::{Entries, Entry};
use super::partition::{Distribution, Partition};
use crate::csr::Csr;
use crate::error::{Error, Result};
use crate::resources::{Resources, reserve, zeros};

/// METIS counts vertices, ends of edges and weights in 32 bits.
const MAX_SIZE: u64 = Idx::MAX as u64;
/// What gathering the graph and METIS's coarser copies of it take, for an entry and for a row.
const ENTRY_BYTES: f64 = 48.0;
const ROW_BYTES: f64 = 120.0;

/// A square `matrix` in its source's numbering, with each part's rows on one rank. Collective.
fn repartition(matrix: &Matrix, resources: Resources) -> Result<Matrix> {
    let comm = &matrix.comm;
    let parts = find_parts(matrix, resources)?;
    let (row_starts, new_ids) = number_by_part(parts, comm.size());
    let distribution = Distribution::for_rows(row_starts, matrix.cols())?;
    let entries = matrix.listed(None, |(row, column, value)| Entry {
        row: new_ids[row as usize],
        column: new_ids[column as usize],
        value,
    })?;
    let block = assemble_block(comm, &distribution, entries)?;

    let mut source_ids = comm.agree(zeros(new_ids.len()))?;
    for (source, &new) in (0u32..).zip(&new_ids) {
        source_ids[new as usize] = source;
    }
    let renumbering = Renumbering {
        owned: distribution.rows_of(comm.rank()).map(|new| source_ids[new as usize]).collect(),
        ghosts: block.ghost_columns.iter().map(|&new| source_ids[new as usize]).collect(),
    };
    Ok(Matrix {
        comm: Rc::clone(comm),
        block,
        column_starts: distribution.column_starts,
        row_starts: distribution.row_starts,
        renumbering: Some(renumbering),
        ..*matrix
    })
}

impl Matrix {
    /// Moves the rows from their blocks to where `partition` wants them. Collective.
    pub(crate) fn partitioned(self, partition: Partition) -> Result<Self> {
        let is_graph = self.rows() == self.cols() && self.rows() > 0;
        match partition {
            Partition::Graph if is_graph && self.comm.size() > 1 => {
                repartition(&self, Resources::of(&self.comm))
            }
            _ => Ok(self),
        }
    }

    /// Undoes [`repartition`]. Collective.
    pub(crate) fn in_source_order(&self) -> Result<Self> {
        let entries = self.listed(None, |(row, column, value)| Entry { row, column, value })?;
        let distribution = balance(&self.comm, (self.rows(), self.cols()), &entries)?;
        let block = assemble_block(&self.comm, &distribution, entries)?;
        Ok(Self::new(Rc::clone(&self.comm), distribution, block))
    }

    /// What `entry` makes of each of this rank's, given in the source's numbering. Collective.
    fn listed(
        &self,
        mirror: Option<f64>,
        entry: impl Fn((u32, u32, f64)) -> Entry,
    ) -> Result<Entries> {
        let mut list = Vec::new();
        self.comm.agree(reserve(&mut list, self.local_entries()))?;
        self.source_entries()
            .for_each(|(i, j, value)| list.push(entry((i as u32, j as u32, value))));
        Ok(Entries::new(list, mirror))
    }
}

/// The part of every row, on every rank.
fn find_parts(matrix: &Matrix, resources: Resources) -> Result<Vec<Idx>> {
    let (comm, rows) = (&matrix.comm, matrix.rows());
    if 2 * matrix.entries() + rows > MAX_SIZE {
        let cause = "the matrix is too large for METIS's 32-bit counts; use the block partition";
        return Err(Error::input(cause));
    }
    let is_root = comm.rank() == 0;
    let bytes = matrix.entries() as f64 * ENTRY_BYTES + rows as f64 * ROW_BYTES;
    comm.agree(resources.admit_alone("the graph partition", if is_root { bytes } else { 0.0 }))?;

    // The pattern of A + Aᵀ, in which each row's values add up to its entries in A.
    let edges = matrix.listed(Some(0.0), |(row, column, _)| Entry { row, column, value: 1.0 })?;
    let all_on_root = (0..=comm.size()).map(|rank| if rank == 0 { 0 } else { rows }).collect();
    let graph = assemble(comm, &Distribution::for_rows(all_on_root, rows)?, &edges, f64::add)?;
    drop(edges);
    let mut parts =
        comm.agree(if is_root { cut(graph, comm.size()) } else { zeros(rows as usize) })?;
    comm.process_at_rank(0).broadcast_into(&mut parts[..]);
    Ok(parts)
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

/// Where each part starts, and each row's new number. Rows keep their order within a part.
fn number_by_part(parts: Vec<Idx>, ranks: usize) -> (Vec<u64>, Vec<u32>) {
    let mut starts = vec![0; ranks + 1];
    for &part in &parts {
        starts[part as usize + 1] += 1;
    }
    for rank in 0..ranks {
        starts[rank + 1] += starts[rank];
    }
    let mut next = starts.clone();
    let new_id = |part: Idx| {
        next[part as usize] += 1;
        next[part as usize] as u32 - 1
    };
    let new_ids = parts.into_iter().map(new_id).collect();
    (starts, new_ids)
}
