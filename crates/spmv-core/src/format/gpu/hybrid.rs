//! HYBG: ELL for as many entries as most rows have, and balanced CSR for what is left.

use super::sliced::SlicedOnGpu;
use super::{Balanced, Operands, Stored};
use crate::csr::Csr;
use crate::device::cuda::Stream;
use crate::format::Sliced;
use crate::{Gpu, Result};

pub(super) struct Hybrid {
    regular: SlicedOnGpu,
    remainder: Balanced,
}

/// The width that a third of the rows fill, which keeps the padding within twice the entries.
pub(super) fn width(csr: &Csr) -> usize {
    let mut lengths: Vec<_> = (0..csr.rows()).map(|row| csr.row_len(row)).collect();
    if lengths.is_empty() { 0 } else { *lengths.select_nth_unstable(2 * csr.rows() / 3).1 }
}

impl Hybrid {
    pub(super) fn new(gpu: &Gpu, csr: &Csr, width: usize) -> Result<Self> {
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
            regular: SlicedOnGpu::new(gpu, &regular, Sliced::ell_height(csr.rows()))?,
            remainder: Balanced::for_rows(gpu, &remainder, &remainder.columns, &long_rows)?,
        })
    }
}

impl Stored for Hybrid {
    unsafe fn multiply(&self, stream: &Stream, operands: Operands) -> Result<()> {
        // SAFETY: the caller's.
        unsafe {
            self.regular.multiply(stream, operands)?;
            self.remainder.multiply(stream, operands.adding())
        }
    }

    fn bytes(&self) -> usize {
        self.regular.bytes() + self.remainder.bytes()
    }
}
