//! A matrix's values: new ones on the same pattern, and those on the diagonal.

use tracing::info_span;

use super::distributed::Matrix;
use super::value_order::{Run, ValueOrder, sorted_runs};
use crate::error::{Error, Result};

impl Matrix {
    /// Replaces the values and keeps the pattern. [`Operator::update_values`] then hands them to an
    /// operator. Collective.
    ///
    /// The values are this rank's, in the order in which [`from_csr`](Self::from_csr) or
    /// [`from_rows`](Self::from_rows) got them. For a matrix that was read or generated, they go by
    /// row and ascending column.
    ///
    /// # Errors
    ///
    /// On every rank, if any gives another number of values, or if a partition has reordered the
    /// rows. The matrix is then unchanged.
    ///
    /// # Example
    ///
    /// ```
    /// # use spmv_core::{Cpu, CpuFormat, Matrix, Operator};
    /// # let mpi = mpi::initialize().unwrap();
    /// let mut matrix = Matrix::from_csr(&mpi.world(), 2, &[0, 2, 3], &[1, 0, 1], &[1.0; 3])?;
    /// let mut a = Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?;
    ///
    /// matrix.set_values(&[2.0, 3.0, 4.0])?;
    /// a.update_values(&matrix)?;
    /// let mut y = [0.0; 2];
    /// a.multiply(1.0, &[1.0, 10.0], 0.0, &mut y)?;
    /// assert_eq!((y, matrix.diagonal()), ([23.0, 40.0], vec![3.0, 4.0]));
    /// # Ok::<(), spmv_core::Error>(())
    /// ```
    ///
    /// [`Operator::update_values`]: crate::Operator::update_values
    pub fn set_values(&mut self, values: &[f64]) -> Result<()> {
        let _region = info_span!(target: "spmv", "set_values", role = "compute").entered();
        self.comm.agree(self.expect_values(values.len()))?;
        let block = &mut self.block;
        match &mut self.value_order {
            ValueOrder::Scattered(scatter) => {
                scatter.apply(values, &mut block.owned.values, &mut block.ghost.values);
            }
            ValueOrder::Transposed { scatter, halo, arrivals } => {
                scatter.apply(values, &mut block.owned.values, halo.outgoing()?);
                halo.start()?;
                halo.finish()?;
                for (&place, &value) in arrivals.iter().zip(halo.incoming()?) {
                    block.ghost.values[place] = value;
                }
            }
            ValueOrder::Sorted | ValueOrder::Unknown => {
                let mut rest = values;
                for run in sorted_runs(block, self.column_starts[self.comm.rank()]) {
                    let stored = match run {
                        Run::Owned(entries) => &mut block.owned.values[entries],
                        Run::Ghost(entries) => &mut block.ghost.values[entries],
                    };
                    let given;
                    (given, rest) = rest.split_at(stored.len());
                    stored.copy_from_slice(given);
                }
            }
        }
        Ok(())
    }

    fn expect_values(&self, given: usize) -> Result<()> {
        let expected = match &self.value_order {
            _ if self.is_renumbered() => None,
            ValueOrder::Unknown => None,
            ValueOrder::Sorted => Some(self.local_entries()),
            ValueOrder::Scattered(scatter) | ValueOrder::Transposed { scatter, .. } => {
                Some(scatter.places.len())
            }
        };
        match expected {
            Some(expected) if expected == given => Ok(()),
            Some(expected) => {
                Err(Error::input(format!("{given} values were given for {expected} entries")))
            }
            None => Err(Error::unsupported(
                "the entries were reordered, by a partition or by transposing twice",
            )
            .with_remedy("make the matrix with from_csr, to give it new values later")),
        }
    }

    /// The diagonal entry of each of this rank's rows, and 0 where none is stored.
    pub fn diagonal(&self) -> Vec<f64> {
        let mut column_ids = self.column_ids();
        let entry = |(row, id)| {
            let found = if column_ids.next() == Some(id) {
                let (columns, values) = self.block.owned.row(row);
                columns.binary_search(&(row as u32)).ok().map(|at| values[at])
            } else {
                self.source_row(row).find(|&(column, _)| column == id).map(|(_, value)| value)
            };
            found.unwrap_or(0.0)
        };
        self.row_ids().enumerate().map(entry).collect()
    }
}
