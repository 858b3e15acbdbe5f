//! A matrix from the rows that a solver has assembled.

use std::ops::{Add, Range};
use std::rc::Rc;

use mpi::traits::Communicator;

use super::assemble::tidy_row;
use super::block::{BlockBuilder, LocalBlock};
use super::distributed::Matrix;
use super::partition::Distribution;
use crate::comm::Comm;
use crate::error::{Error, Result};

impl Matrix {
    /// Makes a matrix of the rows that each rank gives, in rank order. Collective.
    ///
    /// A row is its `(column, value)` pairs in any order, with global columns counted from 0.
    /// Repeated columns are summed. This rank owns `local_cols` entries of x, which follow those
    /// of the rank before it; for a square matrix that is usually its number of rows.
    ///
    /// # Errors
    ///
    /// On every rank, if any gives a column past the last, or owns 2³¹ rows or columns.
    ///
    /// # Example
    ///
    /// ```
    /// use mpi::traits::Communicator;
    /// use spmv_core::Matrix;
    ///
    /// let mpi = mpi::initialize().unwrap();
    /// let world = mpi.world();
    /// // Differences on a ring, with 100 points a rank.
    /// let (first, points) = (100 * world.rank() as u64, 100 * world.size() as u64);
    /// let rows = (first..first + 100).map(|i| [(i, -1.0), ((i + 1) % points, 1.0)]);
    /// let matrix = Matrix::from_rows(&world, 100, rows)?;
    /// assert_eq!(matrix.entries(), 2 * points);
    /// # Ok::<(), spmv_core::Error>(())
    /// ```
    pub fn from_rows(
        ranks: &impl Communicator,
        local_cols: usize,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (u64, f64)>>,
    ) -> Result<Self> {
        let comm = Rc::new(Comm::duplicate(ranks));
        let column_starts = comm.starts(local_cols as u64);
        let own_columns = column_starts[comm.rank()]..column_starts[comm.rank() + 1];
        let block = comm.agree(build(own_columns, column_starts[comm.size()], rows))?;
        let distribution =
            Distribution::new(comm.starts(block.owned.rows() as u64), column_starts)?;
        Ok(Self::new(comm, distribution, block))
    }
}

fn build(
    own_columns: Range<u64>,
    cols: u64,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = (u64, f64)>>,
) -> Result<LocalBlock> {
    let mut builder = BlockBuilder::new(own_columns, 0, 0)?;
    let mut entries = Vec::new();
    for (index, row) in rows.into_iter().enumerate() {
        entries.clear();
        entries.extend(row);
        tidy_row(&mut entries, f64::add);
        if let Some((column, _)) = entries.last().filter(|last| last.0 >= cols) {
            return Err(Error::input(format!(
                "local row {index} has column {column}, but the ranks own {cols} columns in all, \
                 counted from 0"
            )));
        }
        builder.push_row(&entries)?;
    }
    builder.finish()
}
