//! HDIA: hacks of 32 rows, each stored as the diagonals that cross it.

use std::ops::Range;

use super::buffer::Buffer;
use super::hack::{HACK, pieces};
use super::padding::check_padding;
use crate::csr::{CsrView, SparseRows};
use crate::error::Result;

/// What a diagonal of one hack takes: its offset, its mask and its values.
const DIAGONAL_BYTES: usize = 8 + 8 * HACK;

/// If bit `i` of `masks[d]` is set, row `i` of the hack, which is row `r` of the source, has the
/// entry `values[32 * d + i]` in column `r + offsets[d]`. Other values are zero.
pub(crate) struct Hdia {
    /// Hack `h` has the diagonals `starts[h]..starts[h + 1]`, by ascending offset.
    pub(crate) starts: Vec<usize>,
    pub(crate) offsets: Vec<i32>,
    pub(crate) masks: Vec<u32>,
    pub(crate) values: Buffer<f64>,
}

/// Where one hack has entries on one diagonal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Diagonal {
    pub(super) offset: i32,
    pub(super) mask: u32,
}

impl Hdia {
    /// The bytes needed. Refuses a matrix whose padding would explode, naming the `format` and a `better` one.
    pub(crate) fn check(csr: &CsrView, format: &str, better: &str) -> Result<f64> {
        let mut finder = DiagonalFinder::default();
        let count: usize =
            pieces(0..csr.rows(), HACK).map(|hack| finder.find(csr, hack).len()).sum();
        check_padding(format, count as u128 * DIAGONAL_BYTES as u128, csr, better)
    }

    pub(crate) fn new(csr: &CsrView) -> Self {
        let (mut finder, mut starts, mut diagonals) =
            (DiagonalFinder::default(), vec![0], Vec::new());
        for hack in pieces(0..csr.rows(), HACK) {
            diagonals.extend_from_slice(finder.find(csr, hack));
            starts.push(diagonals.len());
        }
        let mut values = Buffer::zeroed(HACK * diagonals.len());
        let (slots, _) = values.as_chunks_mut();
        for (hack, span) in pieces(0..csr.rows(), HACK).zip(starts.windows(2)) {
            fill_hack(csr, hack, &diagonals[span[0]..span[1]], &mut slots[span[0]..span[1]]);
        }
        let offsets = diagonals.iter().map(|diagonal| diagonal.offset).collect();
        let masks = diagonals.iter().map(|diagonal| diagonal.mask).collect();
        Self { starts, offsets, masks, values }
    }
}

/// Copies the values of some of a hack's diagonals. Places outside their masks are left alone.
#[inline]
pub(super) fn fill_hack(
    source: &impl SparseRows,
    hack: Range<usize>,
    diagonals: &[Diagonal],
    slots: &mut [[f64; HACK]],
) {
    let (Some(leftmost), Some(rightmost)) = (diagonals.first(), diagonals.last()) else { return };
    let on_all = diagonals.iter().fold(u32::MAX, |lanes, diagonal| lanes & diagonal.mask);
    let mut place = 0;
    for (lane, row) in hack.enumerate().take(HACK) {
        let (columns, values) = source.entries_of(row);
        let column_on = |diagonal: &Diagonal| (row as u32).wrapping_add_signed(diagonal.offset);
        // A diagonal mostly has the same place in one row as in the row before.
        if columns.get(place) != Some(&column_on(leftmost)) {
            place = columns
                .iter()
                .take_while(|&&column| (column as i32) < column_on(leftmost) as i32)
                .count();
        }
        // Usually the diagonals hold a run of the row's entries.
        if on_all >> lane & 1 == 1
            && columns.get(place + slots.len() - 1) == Some(&column_on(rightmost))
        {
            for (slot, &value) in slots.iter_mut().zip(&values[place..]) {
                slot[lane] = value;
            }
            continue;
        }
        let mut entry = place;
        for (diagonal, slot) in diagonals.iter().zip(slots.iter_mut()) {
            if diagonal.mask >> lane & 1 == 1 {
                while columns[entry] != column_on(diagonal) {
                    entry += 1;
                }
                slot[lane] = values[entry];
                entry += 1;
            }
        }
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
    pub(super) fn find(&mut self, source: &impl SparseRows, hack: Range<usize>) -> &[Diagonal] {
        self.found.clear();
        let (mut mask, mut columns) = (0, source.entries_of(hack.start).0);
        for (lane, row) in hack.clone().enumerate() {
            mask |= 1 << lane;
            let is_last = row + 1 == hack.end;
            let next = if is_last { &[] } else { source.entries_of(row + 1).0 };
            // A run of rows on the same diagonals is merged in once, at its last row.
            if is_last || !is_one_further_right(columns, next) {
                self.merge(columns, row, mask);
                mask = 0;
            }
            columns = next;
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

/// Whether each column of `next` is one more than its counterpart in `columns`.
#[inline]
fn is_one_further_right(columns: &[u32], next: &[u32]) -> bool {
    if columns.len() != next.len() {
        return false;
    }
    // Without an early exit, this loop is compiled to vector instructions.
    let mut differences = 0;
    for (column, next) in columns.iter().zip(next) {
        differences |= (column + 1) ^ next;
    }
    differences == 0
}
