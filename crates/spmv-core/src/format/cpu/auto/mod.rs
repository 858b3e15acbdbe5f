//! AUTO: samples each window of rows, and gives it the layout that should be fastest.

mod bcsr;
mod diagonals;
mod sell;
mod tiles;

use std::ops::Range;

use super::segment::Segment;
use super::symmetry;
use crate::csr::Csr;
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::{Diagonal, DiagonalFinder};
use bcsr::VariableBcsr;
use diagonals::Diagonals;
use sell::Sell;
use tiles::Tiles;

/// One hack in so many is looked at.
const SAMPLING: usize = 15;
/// How much slower a window may be in the layout of the one before it. Long segments fold better.
const SWITCH_PENALTY: f64 = 1.2;

/// The sizes at which AUTO changes its mind.
#[derive(Clone, Copy, Debug)]
pub(super) struct Thresholds {
    /// Rows that get one layout.
    pub(super) window: usize,
    /// The entries from which diagonals are half-stored. In the cache, their overlapping writes
    /// cost more than the bytes save.
    pub(super) least_folded: usize,
    /// The elements of x that stay in a core's own cache.
    pub(super) cached_columns: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { window: 2048, least_folded: 1 << 21, cached_columns: 1 << 17 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Choice {
    Diagonals,
    Bcsr,
    NarrowSell,
    WideSell,
    Tiles,
}

/// Converts `rows`, joining neighbouring windows that choose alike. `values` are those that the
/// layouts will hold in the end, and decide on half storage.
pub(super) fn convert(
    csr: &Csr,
    values: &[f64],
    rows: Range<usize>,
    thresholds: Thresholds,
) -> Vec<Segment> {
    let mut plan: Vec<(Choice, Range<usize>)> = Vec::new();
    for window in pieces(rows, thresholds.window) {
        let choice =
            choose(csr, window.clone(), plan.last().map(|(choice, _)| *choice), thresholds);
        match plan.last_mut() {
            Some((previous, rows)) if *previous == choice => rows.end = window.end,
            _ => plan.push((choice, window)),
        }
    }
    plan.into_iter().map(|(choice, rows)| choice.build(csr, values, rows, thresholds)).collect()
}

impl Choice {
    pub(super) fn build(
        self,
        csr: &Csr,
        values: &[f64],
        rows: Range<usize>,
        thresholds: Thresholds,
    ) -> Segment {
        let is_symmetric = || symmetry::is_symmetric(csr, values, rows.clone());
        let (all, window) = (rows.clone(), thresholds.window);
        match self {
            Self::Diagonals => {
                let fold = csr.entries() >= thresholds.least_folded && is_symmetric();
                Segment::new(Diagonals::new(csr, all, fold), csr, rows)
            }
            Self::Bcsr => Segment::new(VariableBcsr::new(csr, all, is_symmetric()), csr, rows),
            Self::NarrowSell => Segment::new(Sell::<u16>::new(csr, all, window), csr, rows),
            Self::WideSell => Segment::new(Sell::<u32>::new(csr, all, window), csr, rows),
            Self::Tiles => Segment::new(Tiles::new(csr, all), csr, rows),
        }
    }
}

fn choose(
    csr: &Csr,
    window: Range<usize>,
    previous: Option<Choice>,
    thresholds: Thresholds,
) -> Choice {
    let sample = || pieces(window.clone(), HACK).step_by(SAMPLING);
    let mut finder = DiagonalFinder::default();
    let irregular = irregular_choice(csr, window.clone(), thresholds);
    let costs: [(Choice, f64); 3] = [
        (irregular, sample().map(|hack| sell_cost(csr, hack)).sum()),
        (Choice::Bcsr, sample().map(|hack| bcsr_cost(csr, hack)).sum()),
        (Choice::Diagonals, sample().map(|hack| diagonals_cost(csr, hack, &mut finder)).sum()),
    ];
    let weighed = costs.map(|(choice, cost)| {
        (choice, if Some(choice) == previous { cost } else { cost * SWITCH_PENALTY })
    });
    weighed.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(irregular, |(choice, _)| choice)
}

/// The layout for a window that turns out to have no structure.
fn irregular_choice(csr: &Csr, window: Range<usize>, thresholds: Thresholds) -> Choice {
    match sell::column_range(csr, window.clone()).len() {
        reach if reach > thresholds.cached_columns && is_scattered(csr, window) => Choice::Tiles,
        reach if reach > 1 << 16 => Choice::WideSell,
        _ => Choice::NarrowSell,
    }
}

/// Whether most entries need a cache line of x that those near them do not.
fn is_scattered(csr: &Csr, window: Range<usize>) -> bool {
    let columns = &csr.columns[csr.span(window)];
    let sample = &columns[..columns.len().div_ceil(8).min(2048)];
    let mut lines: Vec<u32> = sample.iter().map(|column| column / 8).collect();
    lines.sort_unstable();
    lines.dedup();
    2 * lines.len() > sample.len()
}

// The cost of one hack is roughly nanoseconds on a Zen 4 core. A diagonal, whose time is all bytes,
// is charged what it takes from memory, so that padding is never chosen for the cache's sake.

fn sell_cost(csr: &Csr, hack: Range<usize>) -> f64 {
    let rows = hack.clone().filter(|&row| csr.row_len(row) > 0).count();
    0.42 * csr.span(hack).len() as f64 + 0.4 * rows as f64
}

fn bcsr_cost(csr: &Csr, hack: Range<usize>) -> f64 {
    if csr.cols > bcsr::MOST_COLUMNS {
        return f64::INFINITY;
    }
    let cost = |block_row: Range<usize>| {
        let blocks = bcsr::blocks(csr.row(block_row.start).0).count();
        1.5 + block_row.len() as f64 + 0.7 * blocks as f64 + 0.13 * csr.span(block_row).len() as f64
    };
    bcsr::block_rows(csr, hack).map(cost).sum()
}

fn diagonals_cost(csr: &Csr, hack: Range<usize>, finder: &mut DiagonalFinder) -> f64 {
    let cost = |diagonal: &Diagonal| {
        if diagonal.is_worth_storing() { 8.5 } else { 2.0 * f64::from(diagonal.mask.count_ones()) }
    };
    3.0 + finder.find(csr, hack).iter().map(cost).sum::<f64>()
}
