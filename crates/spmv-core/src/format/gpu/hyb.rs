//! HYBG: ELL for as many entries as most rows have, and adaptive CSR for what is left.

use super::adaptive_csr::AdaptiveCsr;
use super::ell::EllOnGpu;
use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands};
use crate::csr::Csr;
use crate::cuda::{DeviceArray, Stream};
use crate::error::Result;
use crate::format::ell::SlicedEll;

pub(super) struct Hyb {
    regular: EllOnGpu,
    remainder: AdaptiveCsr,
}

/// The width that a third of the rows fill, which keeps the padding within twice the entries.
pub(super) fn width(csr: &Csr) -> usize {
    let mut lengths: Vec<_> = (0..csr.rows()).map(|row| csr.row_len(row)).collect();
    if lengths.is_empty() { 0 } else { *lengths.select_nth_unstable(2 * csr.rows() / 3).1 }
}

impl Hyb {
    pub(super) fn new(kernels: &Kernels, csr: &Csr, width: usize) -> Result<Self> {
        let (mut regular, mut remainder) = (Csr::new(csr.cols), Csr::new(csr.cols));
        let mut long_rows = Vec::new();
        for row in 0..csr.rows() {
            let (columns, values) = csr.row(row);
            let mut entries = columns.iter().copied().zip(values.iter().copied());
            regular.push_row(entries.by_ref().take(width));
            if columns.len() > width {
                remainder.push_row(entries);
                long_rows.push(row as u32);
            }
        }
        Ok(Self {
            regular: EllOnGpu::new(kernels, &regular, SlicedEll::ell_height(csr.rows()))?,
            remainder: AdaptiveCsr::for_rows(kernels, &remainder, &remainder.columns, &long_rows)?,
        })
    }
}

impl GpuLayout for Hyb {
    unsafe fn multiply(&self, stream: &Stream, operands: GpuOperands) -> Result<()> {
        // SAFETY: the caller's.
        unsafe {
            self.regular.multiply(stream, operands)?;
            self.remainder.multiply(stream, operands.adding())
        }
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        self.regular.values_mut().into_iter().chain(self.remainder.values_mut()).collect()
    }

    fn bytes(&self) -> usize {
        self.regular.bytes() + self.remainder.bytes()
    }
}
