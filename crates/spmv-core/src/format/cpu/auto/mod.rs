//! AUTO: samples each window of rows, and gives it the layout that should be fastest.

mod bcsr;
mod diagonals;
mod folded_sell;
mod sell;
mod slices;
mod tiles;

use std::ops::Range;

use super::segment::Segment;
use super::symmetry;
use crate::csr::Csr;
use crate::format::buffer::CACHE_LINE;
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::{Diagonal, DiagonalFinder};
use bcsr::VariableBcsr;
use diagonals::Diagonals;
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
    /// The entries from which a block is taken to outgrow the cache. Only then are diagonals and
    /// slices half-stored: in the cache, their added writes cost more than the bytes save.
    pub(super) least_uncached: usize,
    /// The elements of x that stay in a core's own cache.
    pub(super) cached_columns: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { window: 2048, least_uncached: 1 << 21, cached_columns: 1 << 17 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Choice {
    Diagonals,
    Bcsr,
    Sell,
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
        let (all, is_uncached) = (rows.clone(), csr.entries() >= thresholds.least_uncached);
        match self {
            Self::Diagonals => {
                Segment::new(Diagonals::new(csr, all, is_uncached && is_symmetric()), csr, rows)
            }
            Self::Bcsr => Segment::new(VariableBcsr::new(csr, all, is_symmetric()), csr, rows),
            Self::Sell if is_uncached && is_symmetric() && folded_sell::would_pay(csr, all) => {
                folded_sell::segment(csr, rows)
            }
            Self::Sell => sell::segment(csr, rows, is_uncached),
            Self::Tiles => Segment::new(Tiles::new(csr, rows.clone()), csr, rows),
        }
    }
}

fn choose(
    csr: &Csr,
    window: Range<usize>,
    previous: Option<Choice>,
    thresholds: Thresholds,
) -> Choice {
    if previous == Some(Choice::Tiles) && csr.span(window.clone()).is_empty() {
        return Choice::Tiles;
    }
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
    let ends = window.clone().filter_map(|row| csr.row(row).0.first().zip(csr.row(row).0.last()));
    let (first, last) = ends.fold((u32::MAX, 0), |all, row| (all.0.min(*row.0), all.1.max(*row.1)));
    let is_far = last.saturating_sub(first) as usize >= thresholds.cached_columns;
    if is_far && is_scattered(csr, window, thresholds) { Choice::Tiles } else { Choice::Sell }
}

/// Whether the cache lines of x that a window needs are seldom used twice, or crowd the cache.
fn is_scattered(csr: &Csr, window: Range<usize>, thresholds: Thresholds) -> bool {
    const DENSE_ROW: usize = 4096;
    const LINE: usize = CACHE_LINE / size_of::<f64>();
    // Lines far apart share a bit, which matters only when there are too many anyway.
    let (columns, mut needed) = (&csr.columns[csr.span(window.clone())], [0_u64; 1024]);
    for line in columns.iter().map(|&column| column as usize / LINE) {
        needed[line / 64 % 1024] |= 1 << (line % 64);
    }
    let lines: usize = needed.iter().map(|bits| bits.count_ones() as usize).sum();
    // In a tile, the terms of one dense row would each wait for the one before.
    let has_dense_row =
        window.map(|row| csr.row_len(row)).any(|len| len > DENSE_ROW.max(columns.len() / 2));
    !has_dense_row && (5 * lines > columns.len() || 2 * LINE * lines > thresholds.cached_columns)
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
