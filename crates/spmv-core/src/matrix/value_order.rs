//! Where each of the values that a user gives belongs in a rank's blocks.

use std::ops::Range;

use super::block::LocalBlock;
use crate::halo::Halo;

pub(super) enum ValueOrder {
    /// By row, and within a row by ascending column.
    Sorted,
    /// The others are those of the off-diagonal block.
    Scattered(Scatter),
    /// The others go to the ranks that own their columns in the original.
    Transposed {
        scatter: Scatter,
        halo: Box<Halo>,
        /// The place in the off-diagonal block of each value that arrives.
        arrivals: Vec<usize>,
    },
    /// No order that a user could know.
    Unknown,
}

/// The place of each given value among those of the diagonal block and, past them, the others.
#[derive(Clone)]
pub(super) struct Scatter {
    pub(super) places: Vec<usize>,
    pub(super) has_repeats: bool,
}

impl Scatter {
    /// For values in sorted order.
    pub(super) fn sorted(block: &LocalBlock, first_owned: u64) -> Self {
        let owned = block.owned.entries();
        let places = sorted_runs(block, first_owned).into_iter().flat_map(|run| match run {
            Run::Owned(entries) => entries,
            Run::Ghost(entries) => owned + entries.start..owned + entries.end,
        });
        Self { places: places.collect(), has_repeats: false }
    }

    pub(super) fn apply(&self, values: &[f64], owned: &mut [f64], others: &mut [f64]) {
        if self.has_repeats {
            // Only the negative zero leaves every number as it is.
            owned.fill(-0.0);
            others.fill(-0.0);
        }
        let count = owned.len();
        for (&place, &value) in self.places.iter().zip(values) {
            let stored = if place < count { &mut owned[place] } else { &mut others[place - count] };
            *stored = if self.has_repeats { *stored + value } else { value };
        }
    }
}

/// Consecutive entries of one block.
pub(super) enum Run {
    Owned(Range<usize>),
    Ghost(Range<usize>),
}

/// All the entries in sorted order, given the global number of the rank's first own column.
pub(super) fn sorted_runs(block: &LocalBlock, first_owned: u64) -> Vec<Run> {
    let LocalBlock { owned, ghost, ghost_rows, ghost_columns } = block;
    let ghosts_before = ghost_columns.partition_point(|&column| column < first_owned);
    let (mut runs, mut done) = (Vec::new(), 0);
    for (index, &row) in ghost_rows.iter().enumerate() {
        let (own, all) = (owned.span(row as usize..row as usize + 1), ghost.span(index..index + 1));
        let before = ghost.row(index).0.partition_point(|&at| (at as usize) < ghosts_before);
        for (own_end, ghosts) in
            [(own.start, all.start..all.start + before), (own.end, all.start + before..all.end)]
        {
            if !ghosts.is_empty() {
                runs.extend([Run::Owned(done..own_end), Run::Ghost(ghosts)]);
                done = own_end;
            }
        }
    }
    runs.push(Run::Owned(done..owned.entries()));
    runs
}
