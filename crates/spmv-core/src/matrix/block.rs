//! A rank's rows, split into the owned block and the ghost block.

use std::ops::Range;

use crate::csr::Csr;
use crate::resources::{reserve, zeros};
use crate::{Error, Result};

/// The most rows, columns or ghosts on one rank: a local index is also a valid `i32`.
pub(crate) const MAX_LOCAL: u64 = i32::MAX as u64;

/// A rank's rows, split by who owns the column.
pub(crate) struct LocalBlock {
    /// The entries in this rank's own columns, which it numbers from 0.
    pub(crate) owned: Csr,
    /// The other entries, only of the rows that have any. Its columns index `ghost_columns`.
    pub(crate) ghost: Csr,
    /// The local row of each row of `ghost`, ascending.
    pub(crate) ghost_rows: Vec<u32>,
    /// The global column of each ghost, ascending and therefore sorted by owner.
    pub(crate) ghost_columns: Vec<u64>,
}

impl LocalBlock {
    /// Splits rows whose columns are global.
    pub(crate) fn split(rows: Csr, own_columns: Range<u64>) -> Result<Self> {
        if own_columns == (0..rows.cols as u64) {
            let (ghost_rows, ghost_columns) = (Vec::new(), Vec::new());
            return Ok(Self { owned: rows, ghost: Csr::new(0), ghost_rows, ghost_columns });
        }
        let mut builder = BlockBuilder::new(own_columns, rows.rows(), rows.entries())?;
        let mut entries = Vec::new();
        for row in 0..rows.rows() {
            let (columns, values) = rows.row(row);
            entries.clear();
            entries.extend(columns.iter().zip(values).map(|(&c, &value)| (u64::from(c), value)));
            builder.push_row(&entries)?;
        }
        drop(rows);
        builder.finish()
    }
}

/// Makes a [`LocalBlock`] a row at a time.
pub(crate) struct BlockBuilder {
    own_columns: Range<u64>,
    /// Complete but for the columns of its ghost block.
    block: LocalBlock,
    /// The global column of each entry of the ghost block.
    ghost_entries: Vec<u64>,
}

impl BlockBuilder {
    /// With room for this many rows and entries.
    pub(crate) fn new(own_columns: Range<u64>, rows: usize, entries: usize) -> Result<Self> {
        let mut owned = Csr::new((own_columns.end - own_columns.start) as usize);
        reserve(&mut owned.starts, rows)?;
        reserve(&mut owned.columns, entries)?;
        reserve(&mut owned.values, entries)?;
        let (ghost_rows, ghost_columns) = (Vec::new(), Vec::new());
        let block = LocalBlock { owned, ghost: Csr::new(0), ghost_rows, ghost_columns };
        Ok(Self { own_columns, block, ghost_entries: Vec::new() })
    }

    /// Adds a row whose global columns strictly ascend.
    pub(crate) fn push_row(&mut self, entries: &[(u64, f64)]) -> Result<()> {
        let LocalBlock { owned, ghost, ghost_rows, .. } = &mut self.block;
        let Range { start, end } = self.own_columns;
        let (before, rest) = entries.split_at(entries.iter().take_while(|e| e.0 < start).count());
        let after = rest.iter().rev().take_while(|entry| entry.0 >= end).count();
        let (own, after) = rest.split_at(rest.len() - after);

        if own.len() < entries.len() {
            reserve(&mut self.ghost_entries, entries.len())?;
            reserve(&mut ghost.values, entries.len())?;
            self.ghost_entries.extend(before.iter().chain(after).map(|entry| entry.0));
            ghost.values.extend(before.iter().chain(after).map(|entry| entry.1));
            ghost.starts.push(ghost.values.len());
            ghost_rows.push(owned.rows() as u32);
        }
        reserve(&mut owned.columns, own.len())?;
        reserve(&mut owned.values, own.len())?;
        owned.columns.extend(own.iter().map(|entry| (entry.0 - start) as u32));
        owned.values.extend(own.iter().map(|entry| entry.1));
        owned.starts.push(owned.values.len());
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<LocalBlock> {
        let Self { mut block, ghost_entries, .. } = self;
        block.owned.columns.shrink_to_fit();
        block.owned.values.shrink_to_fit();
        block.ghost.values.shrink_to_fit();
        (block.ghost_columns, block.ghost.columns) = number_ghosts(&ghost_entries)?;
        block.ghost.cols = block.ghost_columns.len();
        if block.ghost.cols as u64 > MAX_LOCAL {
            let cause = format!("a rank needs over {MAX_LOCAL} entries of x; use more ranks");
            return Err(Error::input(cause));
        }
        Ok(block)
    }
}

/// The distinct `columns` in order, and the place among them of each of `columns`.
fn number_ghosts(columns: &[u64]) -> Result<(Vec<u64>, Vec<u32>)> {
    let words = columns.iter().max().map_or(0, |last| last / 64 + 1) as usize;
    let (mut distinct, mut places) = (Vec::new(), Vec::new());
    reserve(&mut places, columns.len())?;
    if words > columns.len() {
        reserve(&mut distinct, columns.len())?;
        distinct.extend(columns);
        distinct.sort_unstable();
        distinct.dedup();
        places.extend(columns.iter().map(|c| distinct.partition_point(|d| d < c) as u32));
        return Ok((distinct, places));
    }
    // With many ghosts, a bit for every column is far quicker than sorting and searching.
    let mut marks: Vec<(u64, u32)> = zeros(words)?;
    for column in columns {
        marks[(column / 64) as usize].0 |= 1 << (column % 64);
    }
    reserve(&mut distinct, marks.iter().map(|(bits, _)| bits.count_ones() as usize).sum())?;
    for (word, (bits, earlier)) in (0..).zip(&mut marks) {
        *earlier = distinct.len() as u32;
        distinct.extend((0..64).filter(|bit| *bits >> bit & 1 == 1).map(|bit| word * 64 + bit));
    }
    places.extend(columns.iter().map(|column| {
        let (bits, earlier) = marks[(column / 64) as usize];
        earlier.wrapping_add((bits & ((1 << (column % 64)) - 1)).count_ones())
    }));
    Ok((distinct, places))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ghosts_are_numbered_in_order_whether_near_or_far() {
        for far in [70, 1 << 40] {
            let mut builder = BlockBuilder::new(4..6, 0, 0).unwrap();
            let rows: [&[_]; 3] =
                [&[(3, 1.0), (5, 2.0), (far, 3.0)], &[(4, 4.0)], &[(0, 5.0), (3, 6.0), (6, 7.0)]];
            rows.iter().for_each(|row| builder.push_row(row).unwrap());
            let LocalBlock { owned, ghost, ghost_rows, ghost_columns } = builder.finish().unwrap();

            assert_eq!((owned.starts, owned.columns), (vec![0, 1, 2, 2], vec![1, 0]));
            assert_eq!((ghost_rows, ghost_columns), (vec![0, 2], vec![0, 3, 6, far]));
            assert_eq!((ghost.starts, ghost.columns), (vec![0, 2, 5], vec![1, 3, 0, 1, 2]));
            assert_eq!(ghost.values, [1.0, 3.0, 5.0, 6.0, 7.0]);
        }
    }
}
