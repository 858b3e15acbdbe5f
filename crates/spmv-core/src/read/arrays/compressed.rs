//! Compressed rows or columns, of single entries or of dense blocks: CSR, CSC and BSR.

use std::ops::Range;

use super::array::Array;
use super::batches::Batches;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::partition::{even_share, owner};

/// "Row" stands for a column too, and for a row of blocks.
pub(in crate::read) struct Compressed<'a> {
    pub(in crate::read) pointers: Pointers<'a>,
    /// One for each block.
    pub(in crate::read) indices: Array<'a>,
    /// Each block's, by rows.
    pub(in crate::read) values: Array<'a>,
    /// A block's rows and columns.
    pub(in crate::read) block: [u64; 2],
    pub(in crate::read) is_by_columns: bool,
}

pub(in crate::read) enum Pointers<'a> {
    /// Where each row starts, then where the last ends.
    Starts(Array<'a>),
    Lengths(Array<'a>),
}

impl Compressed<'_> {
    /// Adds this rank's even share of the blocks to `batches`. Collective.
    pub(in crate::read) fn read(&self, comm: &Comm, batches: &mut Batches) -> Result<()> {
        let rows_of = |rank| even_share(self.pointers.rows(), rank, comm.size());
        // Counting by even runs of rows tells each rank from which row to look for its blocks.
        let starts = comm.starts(comm.agree(self.pointers.count(rows_of(comm.rank())))?);
        let (counted, blocks) = (starts[comm.size()], self.indices.len);
        if counted != blocks {
            let cause =
                format!("damaged: the rows have {counted} entries, but {blocks} are stored");
            return Err(Error::input(cause));
        }
        let own = even_share(blocks, comm.rank(), comm.size());
        let run = owner(&starts, own.start).min(comm.size() - 1);
        comm.agree(self.scan(own, rows_of(run).start, starts[run], batches))
    }

    /// Reads the blocks at the places `own`, given a row that starts at or before them.
    fn scan(&self, own: Range<u64>, row: u64, start: u64, batches: &mut Batches) -> Result<()> {
        let area = self.block[0] * self.block[1];
        let [height, width] = self.block.map(|side| side as i64);
        let mut next_length = self.pointers.lengths(row..self.pointers.rows())?;
        let mut indices = self.indices.read(own.clone())?;
        let mut values = self.values.read(own.start * area..own.end * area)?;
        let (mut row, mut end) = (row as i64 - 1, start);
        for place in own {
            while end <= place {
                (row, end) = (row + 1, end + next_length()?);
            }
            let index = indices.whole()?;
            let (i, j) = if self.is_by_columns { (index, row) } else { (row, index) };
            let (top, left) = (i.saturating_mul(height), j.saturating_mul(width));
            for down in 0..height {
                for right in 0..width {
                    let (i, j) = (top.saturating_add(down), left.saturating_add(right));
                    batches.push(i, j, values.real()?)?;
                }
            }
        }
        Ok(())
    }
}

impl Pointers<'_> {
    fn rows(&self) -> u64 {
        match self {
            Self::Starts(starts) => starts.len - 1,
            Self::Lengths(lengths) => lengths.len,
        }
    }

    /// The blocks in these rows.
    fn count(&self, mut rows: Range<u64>) -> Result<u64> {
        let mut next_length = self.lengths(rows.clone())?;
        rows.try_fold(0u64, |count, _| Ok(count.saturating_add(next_length()?)))
    }

    /// Gives the length of each of these rows in turn.
    fn lengths(&self, rows: Range<u64>) -> Result<impl FnMut() -> Result<u64>> {
        let (mut numbers, mut start) = match self {
            Self::Lengths(lengths) => (lengths.read(rows.clone())?, None),
            Self::Starts(starts) => {
                let mut numbers = starts.read(rows.start..rows.end + 1)?;
                let first = numbers.whole()?;
                if rows.start == 0 && first != 0 {
                    let cause = format!("the first pointer is {first}, but indices start at 0");
                    return Err(Error::input(cause));
                }
                (numbers, Some(first))
            }
        };
        Ok(move || {
            let number = numbers.whole()?;
            let before = start.as_mut().map_or(0, |start| std::mem::replace(start, number));
            u64::try_from(number.saturating_sub(before))
                .map_err(|_| Error::input("damaged: a row or column has a negative length"))
        })
    }
}
