//! SELL-C-σ with half storage, for a symmetric mesh with one unknown a node.

use std::ops::Range;

use super::sell::{Sell, sigma};
use super::slice_plan::SlicePlan;
use super::slices::{LANES, RowSpans, Slices};
use crate::csr::{Csr, CsrView, count_below};
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::segment::Segment;
use crate::format::cpu::simd::{Index, Lanes, Simd, first, prefetch, prefetch_far};

/// Shorter rows, as those of triangles, send their images to so few places that the writes queue up.
pub(super) const LEAST_ROW_LENGTH: usize = 10;
const SIGMA: usize = sigma(true);

struct FoldedSell<I> {
    first_row: usize,
    diagonal: Buffer<f64>,
    /// The entries below the diagonal, which also stand for their mirror images.
    lower: Slices<I>,
    /// The entries that link these rows to others.
    outside: Sell<u32>,
}

/// Where a block's rows are cut for half storage.
struct Parts {
    /// Of each row, the first entry that links it to a row of the block.
    inside: Vec<usize>,
    /// Of each row, the diagonal entry.
    diagonal: Vec<usize>,
    /// A copy of the entries that link the rows to others.
    outside: Csr,
}

impl Parts {
    fn of(csr: &CsrView, rows: Range<usize>) -> Self {
        let (inside, diagonal) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
        let mut parts = Self { inside, diagonal, outside: Csr::new(csr.cols) };
        for row in rows.clone() {
            let (columns, values) = csr.row(row);
            let (start, end) = (count_below(columns, rows.start), count_below(columns, rows.end));
            parts.inside.push(csr.starts[row] + start);
            parts.diagonal.push(csr.starts[row] + count_below(columns, row));
            let outside = (0..start).chain(end..columns.len());
            parts.outside.push_row(outside.map(|at| (columns[at], values[at])));
        }
        parts
    }

    fn lower(&self) -> RowSpans<'_> {
        RowSpans { starts: &self.inside, ends: &self.diagonal }
    }
}

/// For a symmetric block of rows. Nothing unless the rows are long enough, and have their diagonal
/// entries and most others among themselves.
pub(super) fn segment(csr: &CsrView, rows: Range<usize>) -> Option<Segment> {
    let parts = Parts::of(csr, rows.clone());
    let has_diagonal = |(row, &entry): (usize, &usize)| {
        entry < csr.starts[row + 1] && csr.columns[entry] as usize == row
    };
    let is_mostly_inside = 4 * parts.outside.entries() <= csr.span(rows.clone()).len();
    if !is_mostly_inside || !rows.clone().zip(&parts.diagonal).all(has_diagonal) {
        return None;
    }
    let outside = parts.outside.view();
    let outside = SlicePlan::new(outside.columns, RowSpans::whole(&outside, 0..rows.len()), SIGMA);
    let (first_row, outside) = (rows.start, Sell::new(outside, 0, false));
    let (plan, diagonal) =
        (SlicePlan::new(csr.columns, parts.lower(), SIGMA), Buffer::zeroed(rows.len()));
    Some(if plan.is_narrow() {
        let lower = plan.store::<u16>();
        Segment::new(FoldedSell { first_row, diagonal, lower, outside }, csr, rows)
    } else {
        let lower = plan.store::<u32>();
        Segment::new(FoldedSell { first_row, diagonal, lower, outside }, csr, rows)
    })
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
        // SAFETY: x and y fit the rows. A lower entry's column, like the padding's, is one of these rows,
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

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        let parts = Parts::of(csr, rows.clone());
        for (stored, &entry) in self.diagonal.iter_mut().zip(&parts.diagonal) {
            *stored = csr.values[entry];
        }
        self.lower.fill(parts.lower(), csr.values);
        self.outside.fill(&parts.outside.view(), 0..rows.len());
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
