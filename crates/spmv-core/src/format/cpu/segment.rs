//! Consecutive rows in any one layout.

use std::ops::Range;

use super::isa::Isa;
use super::layout::{Layout, Operands};
use crate::csr::Csr;

/// A [`Layout`] behind a pointer.
trait AnyLayout: Send + Sync {
    /// # Safety
    ///
    /// The vectors are as [`Layout::multiply`] needs them.
    unsafe fn run(&self, isa: Isa, operands: Operands, y: &mut [f64]);

    fn arrays(&mut self) -> Vec<&mut [f64]>;
}

impl<L: Layout> AnyLayout for L {
    unsafe fn run(&self, isa: Isa, operands: Operands, y: &mut [f64]) {
        // SAFETY: the caller's.
        unsafe { isa.run(self, operands, y) }
    }

    fn arrays(&mut self) -> Vec<&mut [f64]> {
        self.values_mut()
    }
}

/// Consecutive rows in one layout. Its product writes only to those rows of y.
pub(super) struct Segment {
    pub(super) rows: Range<usize>,
    cols: usize,
    layout: Box<dyn AnyLayout>,
    pub(super) bytes: usize,
    pub(super) summary: &'static str,
    pub(super) is_folded: bool,
}

impl Segment {
    /// The layout must have been made from these rows of `csr`.
    pub(super) fn new(layout: impl Layout + 'static, csr: &Csr, rows: Range<usize>) -> Self {
        let (bytes, summary, is_folded) = (layout.bytes(), layout.summary(), layout.is_folded());
        Self { rows, cols: csr.cols, layout: Box::new(layout), bytes, summary, is_folded }
    }

    /// As [`Layout::values_mut`].
    pub(super) fn values_mut(&mut self) -> Vec<&mut [f64]> {
        self.layout.arrays()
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
