//! What every layout offers: a product over a range of rows.

use std::ops::Range;

use super::progress::Progress;
use super::simd::{Lanes, Mask, Simd};
use crate::csr::CsrView;

/// The inputs of `y = αAx + βy`.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub(super) alpha: f64,
    pub(super) x: &'a [f64],
    pub(super) beta: f64,
    /// Told of the entries done, at least every few thousand.
    pub(super) progress: &'a Progress<'a>,
}

impl Operands<'_> {
    /// Finishes one row from its sum.
    #[inline(always)]
    pub(super) fn finish(self, sum: f64, y: &mut f64) {
        *y = if self.beta == 0.0 { self.alpha * sum } else { self.alpha * sum + self.beta * *y };
    }

    /// Finishes the rows of the mask from their sums.
    ///
    /// # Safety
    ///
    /// As for [`Lanes`].
    #[inline(always)]
    pub(super) unsafe fn finish_lanes<V: Lanes>(self, sums: V, y: *mut f64, rows: Mask) {
        // SAFETY: y has an element for each row of the mask.
        unsafe {
            let mut result = sums.mul(V::splat(self.alpha));
            if self.beta != 0.0 {
                result = result.add_product(V::splat(self.beta), V::load_masked(y, rows));
            }
            result.store_masked(y, rows);
        }
    }

    /// `y = βy`, for layouts that go on to add their terms one by one.
    #[inline(always)]
    pub(super) fn scale(self, y: &mut [f64]) {
        if self.beta == 0.0 {
            y.fill(0.0);
        } else if self.beta != 1.0 {
            y.iter_mut().for_each(|y| *y *= self.beta);
        }
    }
}

/// Some consecutive rows of a matrix, stored for a fast product.
pub(super) trait Layout: Send + Sync {
    /// Implementations are `#[inline(always)]`, which compiles them for the caller's instructions.
    ///
    /// # Safety
    ///
    /// The CPU has the instructions of `S`, x has an element for each column of the source, and y
    /// one for each row stored here.
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]);

    /// Stores the values of `rows`, whose pattern this was made from. A new layout has none yet.
    fn fill(&mut self, csr: &CsrView, rows: Range<usize>);

    /// Whether entries also stand for their mirror images.
    fn is_folded(&self) -> bool {
        false
    }

    /// What a product reads of the matrix.
    fn bytes(&self) -> usize;

    /// What the layout is and, if AUTO chooses it, why.
    fn summary(&self) -> &'static str;
}
