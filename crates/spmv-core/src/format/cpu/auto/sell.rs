//! The product with SELL-C-σ, for irregular rows.

use std::ops::Range;

use super::slice_plan::SlicePlan;
use super::slices::{LANES, RowSpans, Slices};
use crate::csr::CsrView;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::segment::Segment;
use crate::format::cpu::simd::{Index, Lanes, Simd, fetch_line, prefetch};

/// How far past the last column needed so far, and past the rows at work, the vectors are prefetched.
const COLUMNS_AHEAD: usize = 128;
const ROWS_AHEAD: usize = 1024;

pub(super) struct Sell<I> {
    first_row: usize,
    has_empty_rows: bool,
    is_uncached: bool,
    stored: Slices<I>,
}

/// How many rows are sorted by length. More pad less, but their reads of x lie further apart.
pub(super) const fn sigma(is_uncached: bool) -> usize {
    if is_uncached { 128 } else { 256 }
}

pub(super) fn segment(csr: &CsrView, rows: Range<usize>, is_uncached: bool) -> Segment {
    let plan = SlicePlan::new(csr.columns, RowSpans::whole(csr, rows.clone()), sigma(is_uncached));
    match plan.is_narrow() {
        true => Segment::new(Sell::<u16>::new(plan, rows.start, is_uncached), csr, rows),
        false => Segment::new(Sell::<u32>::new(plan, rows.start, is_uncached), csr, rows),
    }
}

impl<I: Index> Sell<I> {
    pub(super) fn new(plan: SlicePlan, first_row: usize, is_uncached: bool) -> Self {
        let has_empty_rows = plan.has_empty_rows;
        Self { first_row, has_empty_rows, is_uncached, stored: plan.store() }
    }

    /// # Safety
    ///
    /// As for [`Layout::multiply`].
    #[inline(always)]
    unsafe fn multiply_slices<S: Simd, const UNCACHED: bool>(
        &self,
        operands: Operands,
        y: &mut [f64],
    ) {
        let (mut steps, x, y) = (self.stored.steps(), operands.x.as_ptr(), y.as_mut_ptr());
        for (index, slice) in self.stored.slices.iter().enumerate() {
            operands.progress.advance(LANES * slice.steps as usize);
            if UNCACHED {
                // Sorting hides the order of x and y from the hardware's prefetcher.
                let later_row = LANES * index + ROWS_AHEAD;
                fetch_line::<false>(
                    x.wrapping_add(slice.last_column as usize + COLUMNS_AHEAD).cast(),
                );
                fetch_line::<false>(x.wrapping_add(self.first_row + later_row).cast());
                fetch_line::<false>(y.wrapping_add(later_row).cast());
                prefetch(slice, 1);
            }
            // SAFETY: x and y fit the rows, and the slice has so many steps.
            unsafe {
                let mut sums = S::X8::splat(0.0);
                for _ in 0..slice.steps {
                    sums = steps.read::<S, UNCACHED>().add_terms(sums, x);
                }
                slice.finish(operands, sums, y);
            }
        }
    }
}

impl<I: Index> Layout for Sell<I> {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, mut operands: Operands, y: &mut [f64]) {
        if self.has_empty_rows {
            operands.scale(y);
            operands.beta = 1.0;
        }
        // SAFETY: x and y are passed on as they came.
        unsafe {
            match self.is_uncached {
                true => self.multiply_slices::<S, true>(operands, y),
                false => self.multiply_slices::<S, false>(operands, y),
            }
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        self.stored.fill(RowSpans::whole(csr, rows), csr.values);
    }

    fn bytes(&self) -> usize {
        self.stored.bytes()
    }

    fn summary(&self) -> &'static str {
        match size_of::<I>() {
            2 => "sorted slices with 16-bit columns (irregular rows, nearby columns)",
            _ => "sorted slices (irregular rows)",
        }
    }
}
