//! ELL and HLL: slices of rows, each padded to its longest row and stored by column.

use std::ops::Range;

use super::buffer::Buffer;
use super::hack::{HACK, pieces};
use super::padding::check_padding;
use crate::csr::Csr;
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
    pub(crate) fn check(csr: &Csr, height: usize, format: &str, better: &str) -> Result<f64> {
        let slots = slice_sizes(csr, 0..csr.rows(), height).map(|size| size as u128).sum::<u128>();
        check_padding(format, 12 * slots, csr, better)
    }

    pub(crate) fn new(csr: &Csr, rows: Range<usize>, height: usize) -> Self {
        assert!(height.is_multiple_of(HACK));
        let (mut starts, mut slots) = (vec![0], 0);
        for size in slice_sizes(csr, rows.clone(), height) {
            slots += size;
            starts.push(slots);
        }
        let mut lengths: Vec<u32> = rows.clone().map(|row| csr.row_len(row) as u32).collect();
        lengths.resize(rows.len().next_multiple_of(HACK), 0);
        let (mut columns, mut values) = (Buffer::zeroed(slots), Buffer::zeroed(slots));
        let (all_columns, all_values) = (&mut columns[..], &mut values[..]);
        for (slice, start) in pieces(rows, height).zip(&starts) {
            for (lane, row) in slice.enumerate() {
                for (step, entry) in csr.span(row..row + 1).enumerate() {
                    all_columns[start + step * height + lane] = csr.columns[entry];
                    all_values[start + step * height + lane] = csr.values[entry];
                }
            }
        }
        Self { height, starts, lengths, columns, values }
    }
}

fn slice_sizes(csr: &Csr, rows: Range<usize>, height: usize) -> impl Iterator<Item = usize> {
    pieces(rows, height).map(move |slice| height * slice.map(|r| csr.row_len(r)).max().unwrap_or(0))
}
