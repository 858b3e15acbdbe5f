//! A rank's rows, split into the owned block and the ghost block.

use std::ops::Range;

use crate::csr::Csr;
use crate::error::{Error, Result};
use crate::resources::{reserve, zeros};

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
    /// Splits rows whose columns are global. The owned block stays in their memory.
    pub(crate) fn split(mut rows: Csr, own_columns: Range<u64>) -> Result<Self> {
        let mut ghosts = Ghosts::default();
        if own_columns == (0..rows.cols as u64) {
            return ghosts.beside(rows);
        }
        let Csr { cols, starts, columns, values } = &mut rows;
        // Growing by steps would raise the peak of a read when most entries are ghosts.
        let count = columns.iter().filter(|&&column| !own_columns.contains(&column.into())).count();
        reserve(&mut ghosts.columns, count)?;
        reserve(&mut ghosts.values, count)?;

        let (mut from, mut to) = (0, 0);
        for (row, end) in starts[1..].iter_mut().enumerate() {
            let own = owned_part(&columns[from..*end], |&column| column.into(), &own_columns);
            let own = from + own.start..from + own.end;
            let others = (from..own.start).chain(own.end..*end);
            ghosts.push_row(row, others.map(|at| (columns[at].into(), values[at])))?;

            let kept = to..to + own.len();
            columns.copy_within(own.clone(), to);
            values.copy_within(own, to);
            columns[kept.clone()].iter_mut().for_each(|column| *column -= own_columns.start as u32);
            (from, to, *end) = (*end, kept.end, kept.end);
        }
        columns.truncate(to);
        values.truncate(to);
        *cols = (own_columns.end - own_columns.start) as usize;
        ghosts.beside(rows)
    }
}

/// Makes a [`LocalBlock`] a row at a time.
pub(crate) struct BlockBuilder {
    own_columns: Range<u64>,
    owned: Csr,
    ghosts: Ghosts,
}

impl BlockBuilder {
    /// With room for this many rows and entries.
    pub(crate) fn new(own_columns: Range<u64>, rows: usize, entries: usize) -> Result<Self> {
        let mut owned = Csr::new((own_columns.end - own_columns.start) as usize);
        reserve(&mut owned.starts, rows)?;
        reserve(&mut owned.columns, entries)?;
        reserve(&mut owned.values, entries)?;
        Ok(Self { own_columns, owned, ghosts: Ghosts::default() })
    }

    /// Adds a row whose global columns strictly ascend.
    pub(crate) fn push_row(&mut self, entries: &[(u64, f64)]) -> Result<()> {
        let Self { own_columns, owned, ghosts } = self;
        let own = owned_part(entries, |entry| entry.0, own_columns);
        let others = entries[..own.start].iter().chain(&entries[own.end..]);
        ghosts.push_row(owned.rows(), others.copied())?;

        let own = &entries[own];
        reserve(&mut owned.columns, own.len())?;
        reserve(&mut owned.values, own.len())?;
        owned.columns.extend(own.iter().map(|entry| (entry.0 - own_columns.start) as u32));
        owned.values.extend(own.iter().map(|entry| entry.1));
        owned.starts.push(owned.values.len());
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<LocalBlock> {
        self.ghosts.beside(self.owned)
    }
}

/// Where a sorted row is within `own_columns`. Most rows are all within, so it looks from the ends.
fn owned_part<T>(row: &[T], column: impl Fn(&T) -> u64, own_columns: &Range<u64>) -> Range<usize> {
    let before = row.iter().take_while(|entry| column(entry) < own_columns.start).count();
    let after = row.iter().rev().take_while(|entry| column(entry) >= own_columns.end).count();
    before..row.len() - after
}

/// A ghost block whose columns are still global.
#[derive(Default)]
struct Ghosts {
    rows: Vec<u32>,
    ends: Vec<usize>,
    columns: Vec<u64>,
    values: Vec<f64>,
}

impl Ghosts {
    fn push_row(
        &mut self,
        row: usize,
        entries: impl Iterator<Item = (u64, f64)> + Clone,
    ) -> Result<()> {
        let count = entries.size_hint().0;
        if count > 0 {
            reserve(&mut self.columns, count)?;
            reserve(&mut self.values, count)?;
            self.columns.extend(entries.clone().map(|entry| entry.0));
            self.values.extend(entries.map(|entry| entry.1));
            self.ends.push(self.values.len());
            self.rows.push(row as u32);
        }
        Ok(())
    }

    fn beside(self, mut owned: Csr) -> Result<LocalBlock> {
        let Self { rows: ghost_rows, ends: mut starts, columns, mut values } = self;
        owned.columns.shrink_to_fit();
        owned.values.shrink_to_fit();
        values.shrink_to_fit();
        starts.insert(0, 0);
        let (ghost_columns, columns) = number_ghosts(&columns)?;
        if ghost_columns.len() as u64 > MAX_LOCAL {
            let cause = format!("a rank needs over {MAX_LOCAL} entries of x; use more ranks");
            return Err(Error::input(cause));
        }
        let ghost = Csr { cols: ghost_columns.len(), starts, columns, values };
        Ok(LocalBlock { owned, ghost, ghost_rows, ghost_columns })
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
