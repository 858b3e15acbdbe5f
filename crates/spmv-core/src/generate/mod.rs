//! Built-in matrices, of which each rank makes only its own rows.

mod generator;
mod irregular;
mod mesh;
mod rows;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use mpi::traits::Communicator;

use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::partition::{Distribution, RowHistogram, even_share};
use crate::matrix::{BlockBuilder, LocalBlock};
use crate::matrix::{Matrix, Partition};
use crate::resources::{Resources, STORED_ENTRY_BYTES};

pub use generator::Generator;

impl Generator {
    fn distribute(&self, comm: Rc<Comm>) -> Result<Matrix> {
        let rows = self.rows();
        let entry_bytes = rows as f64 * self.kind.typical_row_length() * STORED_ENTRY_BYTES;
        comm.agree(Resources::of(&comm).admit(rows, rows, entry_bytes))?;

        let mut histogram = RowHistogram::new(rows, comm.size());
        for row in even_share(rows, comm.rank(), comm.size()) {
            histogram.add(row, self.row_length(row));
        }
        let distribution = histogram.distribution(&comm, rows)?;
        let block = comm.agree(self.block(&distribution, comm.rank()))?;
        Ok(Matrix::new(comm, distribution, block))
    }

    fn block(&self, distribution: &Distribution, rank: usize) -> Result<LocalBlock> {
        let rows = distribution.rows_of(rank);
        let entries: u64 = rows.clone().map(|row| self.row_length(row)).sum();
        let count = (rows.end - rows.start) as usize;
        let mut builder =
            BlockBuilder::new(distribution.columns_of(rank), count, entries as usize)?;
        let mut entries = Vec::new();
        for row in rows {
            self.fill_row(row, &mut entries);
            builder.push_row(&entries)?;
        }
        builder.finish()
    }
}

impl Matrix {
    /// Makes a built-in matrix, each rank only its own rows. Collective.
    ///
    /// # Errors
    ///
    /// On every rank, if the matrix would not fit in memory.
    ///
    /// # Example
    ///
    /// ```
    /// use spmv_core::{Matrix, Partition};
    ///
    /// let mpi = mpi::initialize().unwrap();
    /// let matrix = Matrix::generate(&mpi.world(), &"stencil7:10".parse()?, Partition::Block)?;
    /// assert_eq!((matrix.rows(), matrix.entries()), (1000, 6400));
    /// # Ok::<(), spmv_core::Error>(())
    /// ```
    pub fn generate(
        ranks: &impl Communicator,
        generator: &Generator,
        partition: Partition,
    ) -> Result<Self> {
        generator
            .distribute(Rc::new(Comm::duplicate(ranks)))
            .and_then(|matrix| matrix.partitioned(partition))
            .map_err(|error| Error::new(error.kind(), format!("{generator}: {error}")))
    }
}
