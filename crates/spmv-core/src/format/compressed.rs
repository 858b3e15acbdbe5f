//! CSR: the rows one after another.

use std::ops::Range;

use super::buffer::Buffer;
use super::layout::{Kernel, Product};
use super::simd::{Simd, Vector, first, prefetch};
use crate::csr::Csr;

pub(super) struct Compressed {
    /// Lengths fit 32 bits however many entries there are, which starts would not.
    lengths: Vec<u32>,
    /// With three more, so that the last row too can be read four at a time.
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

impl Compressed {
    pub(super) fn new(csr: &Csr, rows: Range<usize>) -> Self {
        let entries = csr.span(rows.clone());
        let mut columns = Buffer::zeroed(entries.len() + 3);
        columns[..entries.len()].copy_from_slice(&csr.columns[entries.clone()]);
        Self {
            lengths: rows.map(|row| csr.row_len(row) as u32).collect(),
            columns,
            values: Buffer::copy_of(&csr.values[entries]),
        }
    }
}

impl Kernel for Compressed {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, product: Product, y: &mut [f64]) {
        let (x, columns, values) =
            (product.x.as_ptr(), self.columns.as_ptr(), self.values.as_ptr());
        let mut at = 0;
        for (&length, y) in self.lengths.iter().zip(y) {
            let end = at + length as usize;
            // SAFETY: the lengths add up to the entries. Every column, the spare ones too, lies
            // within x.
            unsafe {
                let (mut sums, mut other_sums) = (S::X4::splat(0.0), S::X4::splat(0.0));
                prefetch(values.add(at), 8);
                prefetch(columns.add(at), 8);
                while end - at > 8 {
                    prefetch(values.add(at + 8), 8);
                    prefetch(columns.add(at + 8), 8);
                    sums = sums.add_product(
                        S::X4::load(values.add(at)),
                        S::X4::gather(x, columns.add(at)),
                    );
                    at += 4;
                    other_sums = other_sums.add_product(
                        S::X4::load(values.add(at)),
                        S::X4::gather(x, columns.add(at)),
                    );
                    at += 4;
                }
                while at < end {
                    let live = first(end - at);
                    let xs = S::X4::gather(x, columns.add(at)).keep(live);
                    sums = sums.add_product(S::X4::load_masked(values.add(at), live), xs);
                    at += 4;
                }
                product.finish(sums.add(other_sums).sum(), y);
            }
            at = end;
        }
    }

    fn bytes(&self) -> usize {
        4 * self.lengths.len() + 12 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        "compressed rows"
    }
}
