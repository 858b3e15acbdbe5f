//! PETSc's arrays, whose integers have 32 or 64 bits.

use std::borrow::Cow;
use std::ffi::c_void;

use spmv_core::local::{Csr, CsrView, Split};

use super::elements;
use crate::failure::{Code, Result};

/// `haloscope_block` of `petsc/local.h`, which says what the arrays hold.
#[repr(C)]
pub(super) struct Block {
    pub(super) rows: usize,
    pub(super) cols: usize,
    entries: usize,
    nodes: usize,
    index_bytes: usize,
    offsets: *const c_void,
    columns: *const c_void,
    pivots: *const c_void,
    node_heights: *const c_void,
    values: *const f64,
}

/// The block's pattern in the types of spmv-core. Columns of 32 bits are not copied.
pub(super) struct Pattern<'a> {
    block: &'a Block,
    starts: Vec<usize>,
    columns: Cow<'a, [u32]>,
}

impl Block {
    pub(super) fn values(&self) -> &[f64] {
        // SAFETY: the header asks for a value for each entry.
        unsafe { elements(self.values, self.entries) }
    }

    pub(super) fn node_heights(&self) -> Vec<usize> {
        // SAFETY: the header asks for a height for each node.
        unsafe { self.widened(self.node_heights, self.nodes) }
    }

    pub(super) fn pattern(&self) -> Result<Pattern<'_>> {
        if self.rows.max(self.cols) > i32::MAX as usize {
            return Err(Code::ARGUMENT.because("it has 2³¹ rows or columns, or more"));
        }
        // SAFETY: the header asks for these lengths.
        unsafe {
            let columns = match self.index_bytes {
                4 => Cow::Borrowed(elements(self.columns.cast(), self.entries)),
                _ => elements(self.columns.cast::<i64>(), self.entries)
                    .iter()
                    .map(|&it| it as u32)
                    .collect(),
            };
            Ok(Pattern { block: self, starts: self.widened(self.offsets, self.rows + 1), columns })
        }
    }

    /// # Safety
    ///
    /// `start` points at `len` of PETSc's integers.
    unsafe fn widened(&self, start: *const c_void, len: usize) -> Vec<usize> {
        // SAFETY: there are so many integers, of this size.
        unsafe {
            match self.index_bytes {
                4 => elements(start.cast::<i32>(), len).iter().map(|&it| it as usize).collect(),
                _ => elements(start.cast::<i64>(), len).iter().map(|&it| it as usize).collect(),
            }
        }
    }
}

impl Pattern<'_> {
    pub(super) fn csr(&self) -> CsrView<'_> {
        Csr {
            cols: self.block.cols,
            starts: &self.starts,
            columns: &self.columns,
            values: self.block.values(),
        }
    }

    /// The block's triangles: those of LU factors if it has pivots, and else those of a matrix.
    pub(super) fn split(&self) -> Result<Split<'_>> {
        let block = self.block;
        if block.pivots.is_null() {
            return Ok(Split::of_matrix(&self.csr())?);
        }
        // SAFETY: the header asks for one more than there are rows.
        let pivots = unsafe { block.widened(block.pivots, block.rows + 1) };
        Ok(Split::of_factors(&self.starts, pivots, &self.columns, block.values())?)
    }
}
