//! CSR: the rows one after another.

use std::ops::Range;

use super::layout::{Layout, Operands};
use super::simd::{Lanes, Simd, prefetch};
use crate::csr::CsrView;
use crate::format::buffer::Buffer;

/// A short row is too quick to report progress after each.
const ROWS_A_REPORT: usize = 128;

pub(super) struct CsrRows {
    /// Lengths fit 32 bits however many entries there are, which starts would not.
    lengths: Vec<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

impl CsrRows {
    pub(super) fn new(csr: &CsrView, rows: Range<usize>) -> Self {
        let entries = csr.span(rows.clone());
        Self {
            lengths: rows.map(|row| csr.row_len(row) as u32).collect(),
            columns: Buffer::copy_of(&csr.columns[entries.clone()]),
            values: Buffer::zeroed(entries.len()),
        }
    }
}

impl Layout for CsrRows {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        let (x, columns, values) =
            (operands.x.as_ptr(), self.columns.as_ptr(), self.values.as_ptr());
        let mut at = 0;
        for (lengths, y) in self.lengths.chunks(ROWS_A_REPORT).zip(y.chunks_mut(ROWS_A_REPORT)) {
            let first = at;
            for (&length, y) in lengths.iter().zip(y) {
                let end = at + length as usize;
                let mut sum = 0.0;
                // SAFETY: the lengths add up to the entries, whose columns lie within x.
                unsafe {
                    prefetch(values.add(at), 8);
                    if length >= 8 {
                        let mut sums = S::X8::splat(0.0);
                        while at + 8 <= end {
                            prefetch(values.add(at + 8), 8);
                            prefetch(columns.add(at), 8);
                            sums = sums.add_product(
                                S::X8::load(values.add(at)),
                                S::X8::gather(x, columns.add(at)),
                            );
                            at += 8;
                        }
                        sum = sums.sum();
                    }
                    if length & 4 != 0 {
                        sum += S::X4::load(values.add(at))
                            .mul(S::X4::gather(x, columns.add(at)))
                            .sum();
                    }
                    // Counting back from the end leaves three tests where a loop would have its set-up too.
                    for back in [1, 2, 3] {
                        if length as usize % 4 >= back {
                            sum +=
                                *values.add(end - back) * f64::gather(x, columns.add(end - back));
                        }
                    }
                }
                operands.finish(sum, y);
                at = end;
            }
            operands.progress.advance(at - first);
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        self.values.copy_from_slice(&csr.values[csr.span(rows)]);
    }

    fn bytes(&self) -> usize {
        4 * self.lengths.len() + 12 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        "compressed rows"
    }
}
