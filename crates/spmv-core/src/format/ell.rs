//! ELL and HLL: slices of rows, each padded to its longest row and stored by column.

use std::ops::Range;

use super::buffer::Buffer;
use super::hack::{HACK, pieces};
use super::padding::check_padding;
use crate::csr::CsrView;
use crate::error::Result;

/// Entry `k` of row `r` is at `starts[r / height] + k * height + r % height`.
pub(crate) struct SlicedEll {
    /// Rows in a slice, a multiple of [`HACK`]: that itself for HLL, all the rows for ELL.
    pub(crate) height: usize,
    /// One for each slice, and the end.
    pub(crate) starts: Vec<usize>,
    /// The entries of each row, then zeros up to a multiple of [`HACK`] rows.
    pub(crate) lengths: Vec<u32>,
    /// Padding has column 0 and value 0.
    pub(crate) columns: Buffer<u32>,
    pub(crate) values: Buffer<f64>,
}

impl SlicedEll {
    /// The height that puts `rows` rows in one slice.
    pub(crate) fn ell_height(rows: usize) -> usize {
        rows.max(1).next_multiple_of(HACK)
    }

    /// The bytes needed. Refuses a matrix whose padding would explode, naming the `format` and a `better` one.
    pub(crate) fn check(csr: &CsrView, height: usize, format: &str, better: &str) -> Result<f64> {
        let slots = slice_sizes(csr, 0..csr.rows(), height).map(|size| size as u128).sum::<u128>();
        check_padding(format, 12 * slots, csr, better)
    }

    /// The pattern alone.
    pub(crate) fn new(csr: &CsrView, rows: Range<usize>, height: usize) -> Self {
        assert!(height.is_multiple_of(HACK));
        let (mut starts, mut slots) = (vec![0], 0);
        for size in slice_sizes(csr, rows.clone(), height) {
            slots += size;
            starts.push(slots);
        }
        let mut lengths: Vec<u32> = rows.clone().map(|row| csr.row_len(row) as u32).collect();
        lengths.resize(rows.len().next_multiple_of(HACK), 0);
        let mut columns = Buffer::zeroed(slots);
        deal(csr, rows, height, &starts, csr.columns, &mut columns);
        Self { height, starts, lengths, columns, values: Buffer::zeroed(slots) }
    }

    /// All of `csr`, with its values.
    pub(crate) fn of(csr: &CsrView, height: usize) -> Self {
        let mut ell = Self::new(csr, 0..csr.rows(), height);
        ell.store_values(csr, 0..csr.rows());
        ell
    }

    pub(crate) fn store_values(&mut self, csr: &CsrView, rows: Range<usize>) {
        deal(csr, rows, self.height, &self.starts, csr.values, &mut self.values);
    }
}

/// Moves the columns or the values of `rows` to their places in the slices.
fn deal<T: Copy>(
    csr: &CsrView,
    rows: Range<usize>,
    height: usize,
    starts: &[usize],
    from: &[T],
    to: &mut [T],
) {
    for (slice, start) in pieces(rows, height).zip(starts) {
        for (lane, row) in slice.enumerate() {
            for (step, &item) in from[csr.span(row..row + 1)].iter().enumerate() {
                to[start + step * height + lane] = item;
            }
        }
    }
}

fn slice_sizes(csr: &CsrView, rows: Range<usize>, height: usize) -> impl Iterator<Item = usize> {
    pieces(rows, height).map(move |slice| height * slice.map(|r| csr.row_len(r)).max().unwrap_or(0))
}
