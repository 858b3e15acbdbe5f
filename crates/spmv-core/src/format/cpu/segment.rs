//! Consecutive rows in any one layout.

use std::ops::Range;

use super::isa::{Isa, Kernel};
use super::layout::{Layout, Operands};
use super::simd::Simd;
use super::symmetry::is_symmetric;
use crate::csr::CsrView;

/// A [`Layout`] behind a pointer.
trait AnyLayout: Send + Sync {
    /// # Safety
    ///
    /// The vectors are as [`Layout::multiply`] needs them.
    unsafe fn run(&self, isa: Isa, operands: Operands, y: &mut [f64]);

    fn store_values(&mut self, csr: &CsrView, rows: Range<usize>);
}

struct Product<'a, L>(&'a L, Operands<'a>, &'a mut [f64]);

impl<L: Layout> Kernel for Product<'_, L> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        // SAFETY: `Segment::multiply` has checked the vectors.
        unsafe { self.0.multiply::<S>(self.1, self.2) }
    }
}

impl<L: Layout> AnyLayout for L {
    unsafe fn run(&self, isa: Isa, operands: Operands, y: &mut [f64]) {
        // SAFETY: `Segment::multiply` has checked the vectors.
        unsafe { isa.run(Product(self, operands, y)) }
    }

    fn store_values(&mut self, csr: &CsrView, rows: Range<usize>) {
        self.fill(csr, rows);
    }
}

/// Consecutive rows in one layout. Its product writes only to those rows of y.
pub(super) struct Segment {
    pub(super) rows: Range<usize>,
    cols: usize,
    layout: Box<dyn AnyLayout>,
    pub(super) bytes: usize,
    pub(super) summary: &'static str,
    is_folded: bool,
}

impl Segment {
    /// The layout must have been made from these rows of `csr`. It gets their values here.
    pub(super) fn new(
        mut layout: impl Layout + 'static,
        csr: &CsrView,
        rows: Range<usize>,
    ) -> Self {
        layout.fill(csr, rows.clone());
        let (bytes, summary, is_folded) = (layout.bytes(), layout.summary(), layout.is_folded());
        Self { rows, cols: csr.cols, layout: Box::new(layout), bytes, summary, is_folded }
    }

    /// Takes new values for the same pattern. False if half storage cannot hold them.
    pub(super) fn refill(&mut self, csr: &CsrView) -> bool {
        if self.is_folded && !is_symmetric(csr, self.rows.clone()) {
            return false;
        }
        self.layout.store_values(csr, self.rows.clone());
        true
    }

    /// `y` holds only this segment's rows.
    pub(super) fn multiply(&self, isa: Isa, operands: Operands, y: &mut [f64]) {
        assert!(
            operands.x.len() >= self.cols && y.len() == self.rows.len(),
            "a vector does not fit"
        );
        // SAFETY: the lengths were just checked.
        unsafe { self.layout.run(isa, operands, y) }
    }
}
