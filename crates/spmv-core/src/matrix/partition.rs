//! Which rank owns which rows and columns.

use std::ops::Range;

use super::block::MAX_LOCAL;
use crate::choice::choice;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::resources::reserve;

choice! {
    /// How rows are dealt to ranks. In a square matrix x is split like y; in any other, evenly.
    pub enum Partition {
        /// Runs of consecutive rows with about as many entries each.
        #[default]
        Block = "block",
        /// METIS's parts of the graph of `A + Aᵀ`, balanced by entries, which shrinks the halo of a
        /// badly ordered matrix. Rank 0 holds the whole graph while METIS runs.
        ///
        /// A rectangular matrix has no such graph, and is split as by [`Block`](Self::Block).
        Graph = "graph",
        /// That of the program that saved the matrix, where its files keep one for this many
        /// ranks, as hypre's pieces do. Otherwise it is [`Block`](Self::Block), with a
        /// [warning](crate::Matrix::warnings) if the program had a partition of its own.
        Saved = "saved",
    }
}

/// Where each rank's run of y and of x begins, then where the last ends.
#[derive(Clone)]
pub(crate) struct Distribution {
    pub(crate) row_starts: Vec<u64>,
    pub(crate) column_starts: Vec<u64>,
}

impl Distribution {
    /// Refuses runs too long for local indices.
    pub(crate) fn new(row_starts: Vec<u64>, column_starts: Vec<u64>) -> Result<Self> {
        for (starts, what) in [(&row_starts, "rows"), (&column_starts, "columns")] {
            if let Some(count) = starts.windows(2).map(|s| s[1] - s[0]).find(|&n| n > MAX_LOCAL) {
                return Err(Error::input(format!(
                    "a rank would own {count} {what}, above the limit of {MAX_LOCAL}; \
                     use more ranks"
                )));
            }
        }
        Ok(Self { row_starts, column_starts })
    }

    /// With x split as [`Partition`] says.
    pub(crate) fn for_rows(row_starts: Vec<u64>, cols: u64) -> Result<Self> {
        let ranks = row_starts.len() - 1;
        let column_starts = if row_starts[ranks] == cols {
            row_starts.clone()
        } else {
            (0..=ranks).map(|rank| even_start(cols, rank, ranks)).collect()
        };
        Self::new(row_starts, column_starts)
    }

    pub(crate) fn rows_of(&self, rank: usize) -> Range<u64> {
        self.row_starts[rank]..self.row_starts[rank + 1]
    }

    pub(crate) fn columns_of(&self, rank: usize) -> Range<u64> {
        self.column_starts[rank]..self.column_starts[rank + 1]
    }

    pub(crate) fn cols(&self) -> u64 {
        self.column_starts[self.column_starts.len() - 1]
    }

    pub(crate) fn owner(&self, row: u64) -> usize {
        owner(&self.row_starts, row)
    }
}

/// The rank whose run holds `index`, where the runs begin at `starts`.
pub(crate) fn owner(starts: &[u64], index: u64) -> usize {
    starts.partition_point(|&start| start <= index) - 1
}

fn even_start(count: u64, rank: usize, ranks: usize) -> u64 {
    (u128::from(count) * rank as u128 / ranks as u128) as u64
}

/// A rank's run of `count` things that are dealt evenly.
pub(crate) fn even_share(count: u64, rank: usize, ranks: usize) -> Range<u64> {
    even_start(count, rank, ranks)..even_start(count, rank + 1, ranks)
}

/// Where runs of these lengths begin, then where the last ends.
pub(crate) fn starts_of(lengths: &[u64]) -> Vec<u64> {
    let ends = lengths.iter().scan(0u64, |end, &length| {
        *end = end.saturating_add(length);
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// How many of the rows with these `owners` each rank gets.
pub(crate) fn part_sizes(owners: &[u32], ranks: usize) -> Vec<u64> {
    let mut sizes = vec![0; ranks];
    owners.iter().for_each(|&owner| sizes[owner as usize] += 1);
    sizes
}

/// Each row's new number, given the `next` one of each rank. Rows keep their order on a rank.
pub(crate) fn number_by_part(owners: &[u32], mut next: Vec<u64>) -> Result<Vec<u32>> {
    let mut numbers = Vec::new();
    reserve(&mut numbers, owners.len())?;
    for &owner in owners {
        numbers.push(next[owner as usize] as u32);
        next[owner as usize] += 1;
    }
    Ok(numbers)
}

/// What the block partition balances. Rows count a little, so that empty ones spread too.
fn weight(rows: u64, entries: u64) -> u128 {
    u128::from(rows) + 64 * u128::from(entries)
}

/// The first row of `rank` in the block partition, by bisection. It never falls as `rank` grows,
/// whatever `entries_before` answers.
pub(crate) fn block_start(
    rows: u64,
    entries: u64,
    (rank, ranks): (usize, usize),
    entries_before: impl Fn(u64) -> Result<u64>,
) -> Result<u64> {
    let target = weight(rows, entries) * rank as u128 / ranks as u128;
    let (mut low, mut high) = (if rank == ranks { rows } else { 0 }, rows);
    while low < high {
        let middle = low.midpoint(high);
        if weight(middle, entries_before(middle)?) < target {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}

/// Entries counted by short runs of rows: enough to balance by, and small enough for every rank.
pub(crate) struct RowHistogram {
    rows: u64,
    /// A bin holds `1 << shift` rows.
    shift: u32,
    bins: Vec<u64>,
}

impl RowHistogram {
    pub(crate) fn new(rows: u64, ranks: usize) -> Self {
        let most_bins = (ranks as u64 * 1024).clamp(1 << 16, 1 << 22);
        let shift = rows.div_ceil(most_bins).next_power_of_two().ilog2();
        Self { rows, shift, bins: vec![0; rows.div_ceil(1 << shift) as usize] }
    }

    pub(crate) fn add(&mut self, row: u64, entries: u64) {
        self.bins[(row >> self.shift) as usize] += entries;
    }

    /// The block partition for what all ranks have counted. Collective.
    pub(crate) fn distribution(mut self, comm: &Comm, cols: u64) -> Result<Distribution> {
        self.bins = comm.sum_each(&self.bins);
        Distribution::for_rows(self.row_starts(comm.size()), cols)
    }

    /// Gives each bin to the rank whose share of the weight holds the bin's middle.
    pub(super) fn row_starts(&self, ranks: usize) -> Vec<u64> {
        let weight = |&entries: &u64| weight(1 << self.shift, entries);
        let total: u128 = self.bins.iter().map(weight).sum();
        let (mut starts, mut before) = (vec![0], 0);
        for (bin, weight) in (0u64..).zip(self.bins.iter().map(weight)) {
            let rank = (before + weight / 2) * ranks as u128 / total;
            starts.resize(rank as usize + 1, bin << self.shift);
            before += weight;
        }
        starts.resize(ranks + 1, self.rows);
        starts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each rank's entries, by the histogram and by bisection.
    fn loads(lengths: &[u64], ranks: usize) -> [Vec<u64>; 2] {
        let rows = lengths.len() as u64;
        let mut histogram = RowHistogram::new(rows, ranks);
        (0..).zip(lengths).for_each(|(row, &length)| histogram.add(row, length));
        let before = |row| lengths[..row as usize].iter().sum::<u64>();
        let bisect = |rank| block_start(rows, before(rows), (rank, ranks), |row| Ok(before(row)));
        [histogram.row_starts(ranks), (0..=ranks).map(|rank| bisect(rank).unwrap()).collect()].map(
            |starts| {
                assert_eq!((starts[0], starts[ranks]), (0, rows));
                starts.windows(2).map(|run| before(run[1]) - before(run[0])).collect()
            },
        )
    }

    #[test]
    fn blocks_are_balanced_by_entries() {
        let lengths: Vec<u64> =
            (0..200_000).map(|row| if row < 20_000 { 100 } else { 5 }).collect();
        for load in loads(&lengths, 5).concat() {
            assert!(load.abs_diff(580_000) < 5_800, "{load}");
        }
    }

    #[test]
    fn ranks_may_outnumber_rows() {
        assert_eq!(loads(&[], 2), [[0, 0], [0, 0]]);
        for mut load in loads(&[3, 3], 4) {
            load.sort_unstable();
            assert_eq!(load, [0, 0, 3, 3]);
        }
    }

    #[test]
    fn a_run_too_long_for_local_indices_is_refused() {
        assert!(Distribution::for_rows(vec![0, 1, 2], 2 * MAX_LOCAL).is_ok());
        assert!(Distribution::for_rows(vec![0, 1, 2], 2 * MAX_LOCAL + 1).is_err());
    }
}
