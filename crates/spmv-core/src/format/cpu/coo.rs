//! COO: a row, a column and a value for each entry, in row order.

use std::ops::Range;

use super::layout::{Layout, Operands};
use super::simd::{Lanes, Simd, prefetch};
use crate::csr::{CsrView, count_below};
use crate::format::buffer::Buffer;

pub(super) struct Coo {
    /// Counted from the first row stored here.
    rows: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

impl Coo {
    pub(super) fn new(csr: &CsrView, rows: Range<usize>) -> Self {
        let entries = csr.span(rows.clone());
        let mut row_of_entry = Buffer::zeroed(entries.len());
        for (index, row) in rows.enumerate() {
            row_of_entry[csr.starts[row] - entries.start..][..csr.row_len(row)].fill(index as u32);
        }
        Self {
            rows: row_of_entry,
            columns: Buffer::copy_of(&csr.columns[entries.clone()]),
            values: Buffer::zeroed(entries.len()),
        }
    }

    /// For some of a block's entries, given as rows and columns in any order.
    pub(super) fn from_places(mut places: Vec<(u32, u32)>, first_row: usize) -> Self {
        places.sort_unstable();
        let rows = Vec::from_iter(places.iter().map(|&(row, _)| row - first_row as u32));
        let columns = Vec::from_iter(places.iter().map(|&(_, column)| column));
        let values = Buffer::zeroed(places.len());
        Self { rows: Buffer::copy_of(&rows), columns: Buffer::copy_of(&columns), values }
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

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        let all = &csr.values[csr.span(rows.clone())];
        if all.len() == self.values.len() {
            return self.values.copy_from_slice(all);
        }
        for (entry, value) in self.values.iter_mut().enumerate() {
            let (columns, values) = csr.row(rows.start + self.rows[entry] as usize);
            *value = values[count_below(columns, self.columns[entry] as usize)];
        }
    }

    fn bytes(&self) -> usize {
        16 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        "coordinates in row order"
    }
}
