//! A smaller block of the same kind, to time the compute of a launch with more ranks.

use std::rc::Rc;

use super::block::{BlockBuilder, LocalBlock};
use super::distributed::Matrix;
use super::partition::Distribution;
use crate::error::Result;
use crate::resources::{Resources, STORED_ENTRY_BYTES};

impl Matrix {
    /// For timing: on each rank, the rows that hold the middle half of its entries, split into an
    /// owned and an off-diagonal block as on a rank of twice as many. A rank is sent its ghosts by
    /// itself, so the product means nothing. Collective.
    #[doc(hidden)]
    pub fn half(&self) -> Result<Self> {
        let comm = Rc::clone(&self.comm);
        let bytes = self.local_entries() as f64 / 2.0 * STORED_ENTRY_BYTES;
        let fits = Resources::of(&comm).admit_conversion("half a block", bytes);
        let mut block = comm.agree(fits.and_then(|()| middle_half(&self.block)))?;
        let (rows, cols) = (block.owned.rows() as u64, block.owned.cols as u64);
        let distribution = Distribution::new(comm.starts(rows), comm.starts(cols))?;
        block.ghost_columns.fill(distribution.column_starts[comm.rank()]);
        Ok(Self::new(comm, distribution, block))
    }
}

fn middle_half(LocalBlock { owned, ghost, ghost_rows, .. }: &LocalBlock) -> Result<LocalBlock> {
    let ghost_row = |row: usize| ghost_rows.partition_point(|&it| (it as usize) < row);
    let entries_before = |row: usize| owned.starts[row] + ghost.starts[ghost_row(row)];
    let entries = owned.entries() + ghost.entries();
    let [first, end] = [entries / 4, entries - entries / 4].map(|target| {
        let (mut low, mut high) = (0, owned.rows());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if entries_before(middle) < target { (middle + 1, high) } else { (low, middle) };
        }
        low
    });

    // The old ghosts follow the old owned columns. One column is owned in any case, to be sent.
    let column = |row: usize| row as u64 * owned.cols as u64 / owned.rows().max(1) as u64;
    let own_columns = column(first)..column(end).max(column(first) + 1);
    let kept = entries_before(end) - entries_before(first);
    let mut builder = BlockBuilder::new(own_columns, end - first, kept)?;
    let (mut next_ghost_row, mut pairs) = (ghost_row(first), Vec::new());
    for row in first..end {
        let mut add = |(columns, values): (&[u32], &[f64]), offset: usize| {
            pairs.extend(
                columns.iter().zip(values).map(|(&c, &v)| (u64::from(c) + offset as u64, v)),
            );
        };
        add(owned.row(row), 0);
        if ghost_rows.get(next_ghost_row) == Some(&(row as u32)) {
            add(ghost.row(next_ghost_row), owned.cols);
            next_ghost_row += 1;
        }
        builder.push_row(&pairs)?;
        pairs.clear();
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These rows of a ring's five-point stencil.
    fn band(rows: std::ops::Range<u64>) -> LocalBlock {
        let mut builder = BlockBuilder::new(rows.clone(), 0, 0).unwrap();
        for row in rows {
            let columns = [row - 30, row - 1, row, row + 1, row + 30];
            builder.push_row(&columns.map(|column| (column, (row * column) as f64))).unwrap();
        }
        builder.finish().unwrap()
    }

    #[test]
    fn half_a_block_is_the_block_of_a_rank_with_those_rows() {
        let (half, expected) = (middle_half(&band(100..180)).unwrap(), band(120..160));
        assert_eq!((&half.owned, &half.ghost_rows), (&expected.owned, &expected.ghost_rows));
        assert_eq!((&half.ghost.starts, half.ghost.cols), (&expected.ghost.starts, 60));
    }

    #[test]
    fn a_rank_without_rows_has_a_half() {
        assert_eq!(middle_half(&band(100..100)).unwrap().owned.rows(), 0);
    }
}
