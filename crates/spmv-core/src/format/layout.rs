//! What every layout offers: a product over a range of rows.

use std::ops::Range;

use super::simd::{Isa, Mask, Simd, Vector};
use crate::csr::Csr;
use crate::error::{Error, Result};

/// The inputs of `y = αAx + βy`.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub(super) alpha: f64,
    pub(super) x: &'a [f64],
    pub(super) beta: f64,
}

impl Product<'_> {
    /// Finishes one row from its sum.
    #[inline(always)]
    pub(super) fn finish(self, sum: f64, y: &mut f64) {
        *y = if self.beta == 0.0 { self.alpha * sum } else { self.alpha * sum + self.beta * *y };
    }

    /// Finishes the rows of the mask from their sums.
    ///
    /// # Safety
    ///
    /// As for [`Vector`].
    #[inline(always)]
    pub(super) unsafe fn finish_lanes<V: Vector>(self, sums: V, y: *mut f64, rows: Mask) {
        // SAFETY: the caller's.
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

/// Some consecutive rows of a [`Csr`], stored for a fast product.
pub(super) trait Kernel: Send + Sync {
    /// Implementations are `#[inline(always)]`, which compiles them for the caller's instructions.
    ///
    /// # Safety
    ///
    /// The CPU has the instructions of `S`, x has an element for each column of the source, and y
    /// one for each row stored here.
    unsafe fn multiply<S: Simd>(&self, product: Product, y: &mut [f64]);

    /// What a product reads of the matrix.
    fn bytes(&self) -> usize;

    /// What the layout is and, if AUTO chooses it, why.
    fn summary(&self) -> &'static str;
}

/// A [`Kernel`] behind a pointer.
trait Layout: Send + Sync {
    /// # Safety
    ///
    /// The vectors are as [`Kernel::multiply`] needs them.
    unsafe fn run(&self, isa: Isa, product: Product, y: &mut [f64]);
}

impl<K: Kernel> Layout for K {
    unsafe fn run(&self, isa: Isa, product: Product, y: &mut [f64]) {
        // SAFETY: the caller's.
        unsafe { isa.run(self, product, y) }
    }
}

/// Consecutive rows in one layout. Its product writes only to those rows of y.
pub(super) struct Segment {
    pub(super) rows: Range<usize>,
    cols: usize,
    layout: Box<dyn Layout>,
    pub(super) bytes: usize,
    pub(super) summary: &'static str,
}

impl Segment {
    /// The kernel must have been made from these rows of `csr`.
    pub(super) fn new(kernel: impl Kernel + 'static, csr: &Csr, rows: Range<usize>) -> Self {
        let (bytes, summary) = (kernel.bytes(), kernel.summary());
        Self { rows, cols: csr.cols, layout: Box::new(kernel), bytes, summary }
    }

    /// `y` holds only this segment's rows.
    pub(super) fn multiply(&self, isa: Isa, product: Product, y: &mut [f64]) {
        assert!(
            product.x.len() >= self.cols && y.len() == self.rows.len(),
            "a vector does not fit"
        );
        // SAFETY: the lengths were just checked.
        unsafe { self.layout.run(isa, product, y) }
    }
}

/// Refuses a format that needs `bytes` for `csr`, if that is both large and mostly padding.
pub(super) fn check_padding(format: &str, bytes: u128, csr: &Csr, better: &str) -> Result<()> {
    const ALWAYS_ALLOWED: u128 = 256 << 20;
    const MOST_GROWTH: u128 = 10;
    let plain = 12 * csr.entries() as u128 + 4 * csr.rows() as u128;
    if bytes <= ALWAYS_ALLOWED.max(MOST_GROWTH * plain) {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "{format} would pad this matrix to {:.2} GB, {} times its size in CSR; use {better}",
        bytes as f64 / 1e9,
        bytes / plain,
    )))
}
