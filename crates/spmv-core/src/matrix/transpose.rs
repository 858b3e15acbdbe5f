//! The transpose, as a matrix of its own.

use std::rc::Rc;

use bytemuck::{Pod, Zeroable};

use super::block::{BlockBuilder, LocalBlock};
use super::distributed::{Matrix, Renumbering};
use super::partition::Distribution;
use super::value_order::{Scatter, ValueOrder};
use crate::comm::Comm;
use crate::csr::Csr;
use crate::error::Result;
use crate::halo::{Halo, Pattern};
use crate::resources::Resources;
use crate::router::Router;

/// What transposing takes for each entry: two copies of it, and two records of its place.
const BYTES_AN_ENTRY: f64 = 40.0;

/// An entry of the transpose's off-diagonal block, on the way to its rank.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Moved {
    row: u64,
    column: u64,
    /// The column's number in the source, which differs after a partition.
    source_column: u64,
    value: f64,
}

impl Matrix {
    /// The transpose, whose rows are split as this matrix's columns are, and the other way round.
    /// An operator made from it computes `y = αAᵀx + βy`, in any format and on any device. Collective.
    ///
    /// Its [`set_values`](Self::set_values) takes the very values that this matrix's takes.
    ///
    /// ```
    /// # use spmv_core::{Cpu, CpuFormat, Matrix, Operator};
    /// # let mpi = mpi::initialize().unwrap();
    /// let matrix = Matrix::from_rows(&mpi.world(), 2, [[(0, 2.0), (1, 3.0)]])?;
    /// let mut at = Operator::on_cpu(&matrix.transposed()?, &Cpu::new(1)?, CpuFormat::Auto)?;
    /// let mut y = [0.0; 2];
    /// at.multiply(1.0, &[10.0], 0.0, &mut y)?;
    /// assert_eq!(y, [20.0, 30.0]);
    /// # Ok::<(), spmv_core::Error>(())
    /// ```
    pub fn transposed(&self) -> Result<Self> {
        let comm = Rc::new(Comm::duplicate(&**self.comm));
        let bytes = BYTES_AN_ENTRY * self.local_entries() as f64;
        comm.agree(Resources::of(&comm).admit_conversion("the transpose", bytes))?;
        let mut owned_places = Vec::with_capacity(self.block.owned.entries());
        let mut leaving_places = Vec::with_capacity(self.block.ghost.entries());
        let owned = self.block.owned.transposed(|place| owned_places.push(place));
        let leaving = self.block.ghost.transposed(|place| leaving_places.push(place));
        let (arrived, sends) = self.move_to_owners(&leaving);
        let distribution = Distribution::new(self.column_starts.clone(), self.row_starts.clone())?;
        let block = comm.agree(join(&distribution, comm.rank(), &owned, &arrived))?;

        let mut transpose = Self::new(Rc::clone(&comm), distribution, block);
        if let Some(old) = &self.renumbering {
            let mut ghosts: Vec<_> =
                arrived.iter().map(|it| (it.column, it.source_column)).collect();
            ghosts.sort_unstable();
            ghosts.dedup();
            let ghosts = ghosts.into_iter().map(|(_, source)| source as u32).collect();
            transpose.renumbering =
                Some(Renumbering { rows: old.owned.clone(), owned: old.rows.clone(), ghosts });
            transpose.checksum = transpose.hash_entries();
        }

        // Values come in the order of their senders, and from each as they are in the block.
        let sender = |&at: &usize| owner(&self.row_starts, arrived[at].column);
        let mut arrivals: Vec<_> = (0..arrived.len()).collect();
        arrivals.sort_by_key(sender);
        let messages = arrivals.chunk_by(|a, b| sender(a) == sender(b));
        let pattern = Pattern::new(sends, messages.map(|all| (sender(&all[0]), all.len())));
        let halo = Box::new(Halo::new(&**comm, pattern)?);
        let scatter = match &self.value_order {
            ValueOrder::Sorted => {
                Some(Scatter::sorted(&self.block, self.column_starts[comm.rank()]))
            }
            ValueOrder::Scattered(scatter) => Some(scatter.clone()),
            ValueOrder::Transposed { .. } | ValueOrder::Unknown => None,
        };
        transpose.value_order = scatter.map_or(ValueOrder::Unknown, |mut scatter| {
            for place in &mut scatter.places {
                *place = match place.checked_sub(owned.entries()) {
                    None => owned_places[*place],
                    Some(ghost) => owned.entries() + leaving_places[ghost],
                };
            }
            ValueOrder::Transposed { scatter, halo, arrivals }
        });
        Ok(transpose)
    }

    /// Sends the transposed off-diagonal block's rows to their ranks. Returns the entries that
    /// arrived, by row and column, and how many went to each rank. Collective.
    fn move_to_owners(&self, leaving: &Csr) -> (Vec<Moved>, Vec<(usize, usize)>) {
        let (mut arrived, mut sends) = (Vec::new(), Vec::<(usize, usize)>::new());
        let (first_row, source_rows) =
            (self.row_starts[self.comm.rank()], Vec::from_iter(self.row_ids()));
        let mut keep = |entries: &[Moved]| arrived.extend_from_slice(entries);
        let mut router = Router::new(&self.comm, &mut keep);
        for (ghost, &row) in self.block.ghost_columns.iter().enumerate() {
            let (rank, (columns, values)) = (owner(&self.column_starts, row), leaving.row(ghost));
            match sends.last_mut() {
                Some((last, count)) if *last == rank => *count += values.len(),
                _ => sends.push((rank, values.len())),
            }
            for (&at, &value) in columns.iter().zip(values) {
                let local = self.block.ghost_rows[at as usize];
                let (column, source_column) =
                    (first_row + u64::from(local), source_rows[local as usize]);
                router.send(rank, Moved { row, column, source_column, value });
            }
        }
        router.finish();
        arrived.sort_unstable_by_key(|entry| (entry.row, entry.column));
        (arrived, sends)
    }
}

fn owner(starts: &[u64], index: u64) -> usize {
    starts.partition_point(|&start| start <= index) - 1
}

/// A rank's rows, from their diagonal block and their other entries in order.
fn join(
    distribution: &Distribution,
    rank: usize,
    owned: &Csr,
    mut others: &[Moved],
) -> Result<LocalBlock> {
    let own_columns = distribution.columns_of(rank);
    let mut builder = BlockBuilder::new(own_columns.clone(), owned.rows(), owned.entries())?;
    let mut entries = Vec::new();
    for (local, row) in distribution.rows_of(rank).enumerate() {
        let (columns, values) = owned.row(local);
        let own = columns.iter().zip(values);
        entries.clear();
        entries.extend(own.map(|(&at, &value)| (own_columns.start + u64::from(at), value)));
        let of_row;
        (of_row, others) = others.split_at(others.iter().take_while(|it| it.row == row).count());
        entries.extend(of_row.iter().map(|entry| (entry.column, entry.value)));
        entries.sort_by_key(|entry| entry.0);
        builder.push_row(&entries)?;
    }
    builder.finish()
}
