//! COO: a row, a column and a value for each entry, in row order.

use std::ops::Range;

use super::layout::{Layout, Operands};
use super::simd::{Lanes, Simd, prefetch};
use crate::csr::Csr;
use crate::format::buffer::Buffer;

pub(super) struct Coo {
    /// Counted from the first row stored here.
    rows: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

impl Coo {
    pub(super) fn new(csr: &Csr, rows: Range<usize>) -> Self {
        let entries = csr.span(rows.clone());
        let mut row_of_entry = Buffer::zeroed(entries.len());
        for (index, row) in rows.enumerate() {
            row_of_entry[csr.starts[row] - entries.start..][..csr.row_len(row)].fill(index as u32);
        }
        Self {
            rows: row_of_entry,
            columns: Buffer::copy_of(&csr.columns[entries.clone()]),
            values: Buffer::copy_of(&csr.values[entries]),
        }
    }

    /// From rows, columns and values in any order.
    pub(super) fn from_entries(mut entries: Vec<(u32, u32, f64)>, first_row: usize) -> Self {
        entries.sort_by_key(|&(row, ..)| row);
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = entries
            .into_iter()
            .map(|(row, column, value)| (row - first_row as u32, column, value))
            .collect();
        Self {
            rows: Buffer::copy_of(&rows),
            columns: Buffer::copy_of(&columns),
            values: Buffer::copy_of(&values),
        }
    }
}

impl Layout for Coo {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        let (x, columns, values) =
            (operands.x.as_ptr(), self.columns.as_ptr(), self.values.as_ptr());
        let rows = &self.rows[..];
        operands.scale(y);
        let mut at = 0;
        while let Some(&row) = rows.get(at) {
            let first = at;
            // SAFETY: the three arrays are equally long, and the columns lie within x.
            unsafe {
                let mut sums = S::X4::splat(0.0);
                while rows.get(at + 3) == Some(&row) {
                    prefetch(rows.as_ptr().add(at), 4);
                    prefetch(columns.add(at), 4);
                    prefetch(values.add(at), 4);
                    let xs = S::X4::gather(x, columns.add(at));
                    sums = sums.add_product(S::X4::load(values.add(at)), xs);
                    at += 4;
                }
                let mut sum = sums.sum();
                while rows.get(at) == Some(&row) {
                    sum += *values.add(at) * f64::gather(x, columns.add(at));
                    at += 1;
                }
                y[row as usize] += operands.alpha * sum;
            }
            operands.progress.advance(at - first);
        }
    }

    fn values_mut(&mut self) -> Vec<&mut [f64]> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        16 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        "coordinates in row order"
    }
}
