//! AUTO: samples each window of rows, and gives it the layout that should be fastest.

mod bcsr;
mod diagonals;
mod folded_sell;
mod sell;
mod slice_plan;
mod slices;
mod tiles;

use std::ops::Range;

use super::dense_block::{MOST_COLUMNS, TALLEST, blocks};
use super::segment::Segment;
use super::symmetry;
use crate::csr::CsrView;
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

/// Converts `rows`, joining neighbouring windows that choose alike.
pub(super) fn convert(csr: &CsrView, rows: Range<usize>, thresholds: Thresholds) -> Vec<Segment> {
    let mut plan: Vec<(Choice, Range<usize>)> = Vec::new();
    for window in pieces(rows, thresholds.window) {
        let choice =
            choose(csr, window.clone(), plan.last().map(|(choice, _)| *choice), thresholds);
        match plan.last_mut() {
            Some((previous, rows)) if *previous == choice => rows.end = window.end,
            _ => plan.push((choice, window)),
        }
    }
    plan.into_iter().map(|(choice, rows)| choice.build(csr, rows, thresholds)).collect()
}

impl Choice {
    pub(super) fn build(
        self,
        csr: &CsrView,
        rows: Range<usize>,
        thresholds: Thresholds,
    ) -> Segment {
        let is_symmetric = || symmetry::is_symmetric(csr, rows.clone());
        let (all, is_uncached) = (rows.clone(), csr.entries() >= thresholds.least_uncached);
        match self {
            Self::Diagonals => {
                Segment::new(Diagonals::new(csr, all, is_uncached && is_symmetric()), csr, rows)
            }
            Self::Bcsr => Segment::new(VariableBcsr::new(csr, all, is_symmetric()), csr, rows),
            Self::Sell => {
                let is_long = csr.span(all).len() >= folded_sell::LEAST_ROW_LENGTH * rows.len();
                if is_uncached
                    && is_long
                    && is_symmetric()
                    && let Some(folded) = folded_sell::segment(csr, rows.clone())
                {
                    return folded;
                }
                sell::segment(csr, rows, is_uncached)
            }
            Self::Tiles => Segment::new(Tiles::new(csr, rows.clone()), csr, rows),
        }
    }
}

/// What most of some windows from all over the block choose.
pub(super) fn typical_choice(csr: &CsrView, thresholds: Thresholds) -> Choice {
    const WINDOWS: usize = 9;
    let stride = (csr.rows() / thresholds.window / WINDOWS).max(1);
    let mut votes =
        [Choice::Tiles, Choice::Sell, Choice::Bcsr, Choice::Diagonals].map(|it| (it, 0));
    for window in pieces(0..csr.rows(), thresholds.window).step_by(stride) {
        let chosen = choose(csr, window.clone(), None, thresholds);
        for (_, entries) in votes.iter_mut().filter(|(choice, _)| *choice == chosen) {
            *entries += csr.span(window.clone()).len();
        }
    }
    votes.into_iter().max_by_key(|&(_, entries)| entries).map_or(Choice::Sell, |(choice, _)| choice)
}

fn choose(
    csr: &CsrView,
    window: Range<usize>,
    previous: Option<Choice>,
    thresholds: Thresholds,
) -> Choice {
    if previous == Some(Choice::Tiles) && csr.span(window.clone()).is_empty() {
        return Choice::Tiles;
    }
    let penalty = |is_same: bool| if is_same { 1.0 } else { SWITCH_PENALTY };
    let sample = || pieces(window.clone(), HACK).step_by(SAMPLING);

    let was_irregular = matches!(previous, Some(Choice::Sell | Choice::Tiles));
    let irregular = penalty(was_irregular) * sample().map(|hack| sell_cost(csr, hack)).sum::<f64>();
    let bcsr = penalty(previous == Some(Choice::Bcsr))
        * sample().map(|hack| bcsr_cost(csr, hack)).sum::<f64>();
    // Listing the diagonals of an irregular hack is slow, so it stops once they have lost.
    let (mut finder, mut diagonals) = (DiagonalFinder::default(), 0.0);
    for hack in sample() {
        if diagonals < irregular.min(bcsr) {
            diagonals += penalty(previous == Some(Choice::Diagonals))
                * diagonals_cost(csr, hack, &mut finder);
        }
    }

    if irregular <= bcsr.min(diagonals) {
        irregular_choice(csr, window, thresholds)
    } else if bcsr <= diagonals {
        Choice::Bcsr
    } else {
        Choice::Diagonals
    }
}

/// The layout for a window that turns out to have no structure.
fn irregular_choice(csr: &CsrView, window: Range<usize>, thresholds: Thresholds) -> Choice {
    let (mut least, mut greatest) = (u32::MAX, 0);
    for row in window.clone() {
        if let [first, ..] = csr.row(row).0 {
            least = least.min(*first);
            greatest = greatest.max(csr.columns[csr.starts[row + 1] - 1]);
        }
    }
    let is_far = greatest.saturating_sub(least) as usize >= thresholds.cached_columns;
    if is_far && is_scattered(csr, window, thresholds) { Choice::Tiles } else { Choice::Sell }
}

/// Whether the cache lines of x that a window needs are seldom used twice, or crowd the cache.
fn is_scattered(csr: &CsrView, window: Range<usize>, thresholds: Thresholds) -> bool {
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

fn sell_cost(csr: &CsrView, hack: Range<usize>) -> f64 {
    let rows = hack.clone().filter(|&row| csr.row_len(row) > 0).count();
    0.42 * csr.span(hack).len() as f64 + 0.4 * rows as f64
}

fn bcsr_cost(csr: &CsrView, hack: Range<usize>) -> f64 {
    if csr.cols > MOST_COLUMNS {
        return f64::INFINITY;
    }
    let cost = |block_row: Range<usize>| {
        let blocks = blocks(csr.row(block_row.start).0).count();
        1.5 + block_row.len() as f64 + 0.7 * blocks as f64 + 0.13 * csr.span(block_row).len() as f64
    };
    csr.alike_rows(hack, TALLEST).map(cost).sum()
}

fn diagonals_cost(csr: &CsrView, hack: Range<usize>, finder: &mut DiagonalFinder) -> f64 {
    let cost = |diagonal: &Diagonal| {
        if diagonal.is_worth_storing() { 8.5 } else { 2.0 * f64::from(diagonal.mask.count_ones()) }
    };
    3.0 + finder.find(csr, hack).iter().map(cost).sum::<f64>()
}
