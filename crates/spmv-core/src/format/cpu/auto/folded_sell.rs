//! SELL-C-σ with half storage, for a symmetric mesh with one unknown a node.

use std::ops::Range;

use super::sell::{Sell, sigma};
use super::slices::{LANES, SlicePlan, Slices};
use crate::csr::Csr;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::segment::Segment;
use crate::format::cpu::simd::{Index, Lanes, Simd, first, prefetch, prefetch_far};

/// Shorter rows, as those of triangles, send their images to so few places that the writes queue up.
const LEAST_ROW_LENGTH: usize = 10;
const SIGMA: usize = sigma(true);

struct FoldedSell<I> {
    first_row: usize,
    diagonal: Buffer<f64>,
    /// The entries below the diagonal, which also stand for their mirror images.
    lower: Slices<I>,
    /// The entries that link these rows to others.
    outside: Sell<u32>,
}

/// Whether the rows are long enough, and have their diagonal entries and most others among themselves.
pub(super) fn would_pay(csr: &Csr, rows: Range<usize>) -> bool {
    let has_diagonal = |row| csr.row(row).0.binary_search(&(row as u32)).is_ok();
    let columns = &csr.columns[csr.span(rows.clone())];
    let is_inside = |&&column: &&u32| rows.contains(&(column as usize));
    columns.len() >= LEAST_ROW_LENGTH * rows.len()
        && rows.clone().all(has_diagonal)
        && 4 * columns.iter().filter(is_inside).count() >= 3 * columns.len()
}

/// For a symmetric block of rows for which folding [`would_pay`].
pub(super) fn segment(csr: &Csr, rows: Range<usize>) -> Segment {
    let (mut lower, mut outside) = (Csr::new(csr.cols), Csr::new(csr.cols));
    let mut diagonal = Buffer::zeroed(rows.len());
    for (row, diagonal) in rows.clone().zip(diagonal.iter_mut()) {
        let (columns, values) = csr.row(row);
        let [start, own, end] = [rows.start, row, rows.end]
            .map(|bound| columns.partition_point(|&column| (column as usize) < bound));
        let entry = |at: usize| (columns[at], values[at]);
        *diagonal = values[own];
        lower.push_row((start..own).map(entry));
        outside.push_row((0..start).chain(end..columns.len()).map(entry));
    }
    let [plan, outside] = [&lower, &outside].map(|part| SlicePlan::new(part, 0..rows.len(), SIGMA));
    let (first_row, outside) = (rows.start, Sell::new(outside, false));
    if plan.is_narrow() {
        let lower = plan.store::<u16>();
        Segment::new(FoldedSell { first_row, diagonal, lower, outside }, csr, rows)
    } else {
        let lower = plan.store::<u32>();
        Segment::new(FoldedSell { first_row, diagonal, lower, outside }, csr, rows)
    }
}

impl<I: Index> FoldedSell<I> {
    /// Gives some rows of y their first term, before any other is added to them.
    ///
    /// # Safety
    ///
    /// As for [`Layout::multiply`].
    #[inline(always)]
    unsafe fn start_rows<S: Simd>(&self, operands: Operands, rows: Range<usize>, y: *mut f64) {
        for row in rows.clone().step_by(LANES) {
            let live = first(rows.end - row);
            // SAFETY: each row has a diagonal entry, and so an element of x.
            unsafe {
                let (x, y) = (operands.x.as_ptr().add(self.first_row + row), y.add(row));
                let diagonal = self.diagonal.as_ptr().add(row);
                for stream in [diagonal, x, y] {
                    prefetch_far(stream, LANES);
                }
                let terms = S::X8::load_masked(diagonal, live).mul(Lanes::load_masked(x, live));
                operands.finish_lanes(terms, y, live);
            }
        }
    }
}

impl<I: Index> Layout for FoldedSell<I> {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, all_y: &mut [f64]) {
        let (rows, x, y) = (all_y.len(), operands.x.as_ptr(), all_y.as_mut_ptr());
        let (adding, mut steps, mut started) =
            (Operands { beta: 1.0, ..operands }, self.lower.steps(), 0);
        // SAFETY: the caller's. A lower entry's column, like the padding's, is one of these rows,
        // and has been started.
        unsafe {
            for slice in &self.lower.slices {
                operands.progress.advance(2 * LANES * slice.steps as usize);
                prefetch(slice, 1);
                let group = slice.group as usize;
                if started <= group {
                    let end = rows.min(group + SIGMA);
                    self.start_rows::<S>(operands, started..end, y);
                    started = end;
                }
                let own = S::X8::gather(x.add(self.first_row + group), slice.rows.as_ptr());
                let (own, mut sums) = (own.mul(Lanes::splat(operands.alpha)), S::X8::splat(0.0));
                for _ in 0..slice.steps {
                    let (step, mut images) = (steps.read::<S, true>(), [0.0; LANES]);
                    sums = step.add_terms(sums, x);
                    step.values.mul(own).keep(step.mask).store(images.as_mut_ptr());
                    let y = y.wrapping_add(step.base).wrapping_sub(self.first_row);
                    for (lane, image) in images.into_iter().enumerate() {
                        *y.wrapping_add((*step.columns.add(lane)).into() as usize) += image;
                    }
                }
                slice.finish(adding, sums, y);
            }
            self.start_rows::<S>(operands, started..rows, y);
            self.outside.multiply::<S>(adding, all_y);
        }
    }

    fn values_mut(&mut self) -> Vec<&mut [f64]> {
        let own = [&mut self.diagonal[..], &mut self.lower.values];
        own.into_iter().chain(self.outside.values_mut()).collect()
    }

    fn is_folded(&self) -> bool {
        true
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.diagonal) + self.lower.bytes() + self.outside.bytes()
    }

    fn summary(&self) -> &'static str {
        "half-stored sorted slices (symmetric, and irregular rows)"
    }
}
