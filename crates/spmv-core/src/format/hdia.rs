//! HDIA: hacks of 32 rows, each stored as the diagonals that cross it.

use std::ops::Range;

use super::buffer::Buffer;
use super::hack::{HACK, pieces};
use super::padding::check_padding;
use crate::csr::Csr;
use crate::error::Result;

/// What a diagonal of one hack takes: its offset, its mask and its values.
const DIAGONAL_BYTES: usize = 8 + 8 * HACK;

/// If bit `i` of `masks[d]` is set, row `i` of the hack, which is row `r` of the source, has the
/// entry `values[32 * d + i]` in column `r + offsets[d]`. Other values are zero.
pub(crate) struct Hdia {
    /// The source's row at which the first hack begins.
    pub(super) first_row: usize,
    /// Hack `h` has the diagonals `starts[h]..starts[h + 1]`, by ascending offset.
    pub(crate) starts: Vec<usize>,
    pub(crate) offsets: Vec<i32>,
    pub(crate) masks: Vec<u32>,
    pub(crate) values: Buffer<f64>,
}

/// Where one hack has entries on one diagonal.
#[derive(Clone, Copy)]
pub(super) struct Diagonal {
    pub(super) offset: i32,
    pub(super) mask: u32,
}

impl Hdia {
    /// The bytes needed. Refuses a matrix whose padding would explode, naming the `format` and a `better` one.
    pub(crate) fn check(csr: &Csr, format: &str, better: &str) -> Result<f64> {
        let mut finder = DiagonalFinder::default();
        let count: usize =
            pieces(0..csr.rows(), HACK).map(|hack| finder.find(csr, hack).len()).sum();
        check_padding(format, count as u128 * DIAGONAL_BYTES as u128, csr, better)
    }

    pub(crate) fn new(csr: &Csr, rows: Range<usize>) -> Self {
        let (mut finder, mut outline) = (DiagonalFinder::default(), Self::outline(rows.start));
        for hack in pieces(rows, HACK) {
            finder.find(csr, hack).iter().for_each(|&diagonal| outline.push(diagonal));
            outline.end_hack();
        }
        outline.filled(csr)
    }

    /// No hacks yet. Push their diagonals, then fetch the values with [`Self::filled`].
    pub(super) fn outline(first_row: usize) -> Self {
        let values = Buffer::zeroed(0);
        Self { first_row, starts: vec![0], offsets: Vec::new(), masks: Vec::new(), values }
    }

    pub(super) fn push(&mut self, diagonal: Diagonal) {
        self.offsets.push(diagonal.offset);
        self.masks.push(diagonal.mask);
    }

    pub(super) fn end_hack(&mut self) {
        self.starts.push(self.masks.len());
    }

    pub(super) fn filled(mut self, csr: &Csr) -> Self {
        let mut buffer = Buffer::zeroed(HACK * self.masks.len());
        let (slots, _) = buffer.as_chunks_mut::<HACK>();
        for (hack, rows) in
            pieces(self.first_row..csr.rows(), HACK).take(self.starts.len() - 1).enumerate()
        {
            let span = self.starts[hack]..self.starts[hack + 1];
            let (offsets, masks) = (&self.offsets[span.clone()], &self.masks[span.clone()]);
            let slots = &mut slots[span];
            for (lane, row) in rows.enumerate() {
                let (columns, values) = csr.row(row);
                let mut entry = 0;
                for ((&offset, mask), slot) in offsets.iter().zip(masks).zip(&mut *slots) {
                    if mask >> lane & 1 == 1 {
                        while columns[entry] != (row as u32).wrapping_add_signed(offset) {
                            entry += 1;
                        }
                        slot[lane] = values[entry];
                        entry += 1;
                    }
                }
            }
        }
        self.values = buffer;
        self
    }
}

/// Lists the diagonals of one hack after another, reusing its memory.
#[derive(Default)]
pub(super) struct DiagonalFinder {
    found: Vec<Diagonal>,
    merged: Vec<Diagonal>,
}

impl DiagonalFinder {
    /// By ascending offset.
    pub(super) fn find(&mut self, csr: &Csr, hack: Range<usize>) -> &[Diagonal] {
        self.found.clear();
        let mut mask = 0;
        for (lane, row) in hack.clone().enumerate() {
            mask |= 1 << lane;
            // A run of rows on the same diagonals is merged in once, at its last row.
            if row + 1 == hack.end || !is_shifted(csr.row(row).0, csr.row(row + 1).0) {
                self.merge(csr.row(row).0, row, mask);
                mask = 0;
            }
        }
        &self.found
    }

    fn merge(&mut self, columns: &[u32], row: usize, mask: u32) {
        self.merged.clear();
        let mut known = self.found.iter().copied().peekable();
        for &column in columns {
            let offset = column as i32 - row as i32;
            while let Some(earlier) = known.next_if(|diagonal| diagonal.offset < offset) {
                self.merged.push(earlier);
            }
            let others = known.next_if(|diagonal| diagonal.offset == offset).map_or(0, |d| d.mask);
            self.merged.push(Diagonal { offset, mask: mask | others });
        }
        self.merged.extend(known);
        std::mem::swap(&mut self.found, &mut self.merged);
    }
}

fn is_shifted(columns: &[u32], next: &[u32]) -> bool {
    columns.len() == next.len()
        && columns.iter().zip(next).fold(true, |all, (a, b)| all & (a + 1 == *b))
}
