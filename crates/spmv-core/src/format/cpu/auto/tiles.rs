//! For columns scattered over an x that outgrows the cache: the entries of a band of rows, ordered
//! by column. The band's piece of y stays in the cache while x streams past.

use std::ops::Range;

use crate::csr::Csr;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::simd::{Simd, fetch_line, prefetch};
use crate::format::hack::pieces;

/// The most that 16 bits can number. So much of y is half of a 1 MB second-level cache.
const LONGEST_SIDE: usize = 1 << 16;
/// Enough to pay for starting a tile, and few enough that its piece of x stays close at hand.
const ENTRIES_IN_A_TILE: usize = 8192;
/// Entries between two prefetches, and the elements of x in a cache line.
const STEP: usize = 8;

pub(super) struct Tiles {
    tiles: Vec<Tile>,
    /// The row and the column of each entry, within its tile.
    places: Buffer<[u16; 2]>,
    values: Buffer<f64>,
}

struct Tile {
    /// Counted from the first row stored here.
    first_row: usize,
    columns: Range<usize>,
    entries: Range<usize>,
}

impl Tiles {
    pub(super) fn new(csr: &Csr, rows: Range<usize>) -> Self {
        let entries = csr.span(rows.clone());
        let (mut places, mut values) =
            (Buffer::zeroed(entries.len()), Buffer::zeroed(entries.len()));
        let (all_places, all_values) = (&mut places[..], &mut values[..]);
        let mut tiles = Vec::new();
        let height = rows.len().div_ceil(rows.len().div_ceil(LONGEST_SIDE));
        for band in pieces(rows.clone(), height) {
            let span = csr.span(band.clone());
            let width = ENTRIES_IN_A_TILE * csr.cols / span.len().max(1);
            let shift = width.clamp(1, LONGEST_SIDE).ilog2();

            // A counting sort by tile.
            let mut next = vec![0; (csr.cols >> shift) + 1];
            csr.columns[span.clone()]
                .iter()
                .for_each(|&column| next[column as usize >> shift] += 1);
            let mut start = span.start - entries.start;
            for (tile, next) in next.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
                let (columns, entries) = (tile << shift..(tile + 1) << shift, start..start + *next);
                tiles.push(Tile { first_row: band.start - rows.start, columns, entries });
                start += std::mem::replace(next, start);
            }
            for (index, row) in band.enumerate() {
                let (columns, values) = csr.row(row);
                for (&column, &value) in columns.iter().zip(values) {
                    let slot = &mut next[column as usize >> shift];
                    all_places[*slot] = [index as u16, (column % (1 << shift)) as u16];
                    all_values[*slot] = value;
                    *slot += 1;
                }
            }
        }
        Self { tiles, places, values }
    }
}

impl Tiles {
    /// Asks for the elements of x that `tile` needs, a few at each call.
    #[inline(always)]
    fn prefetch_x(&self, tile: &Tile, x: &[f64], step: usize) {
        let x = x.as_ptr().wrapping_add(tile.columns.start);
        if tile.entries.len() >= tile.columns.len() {
            fetch_line::<true>(x.wrapping_add(STEP * step).cast());
        } else if let Some(places) =
            self.places[tile.entries.clone()].as_chunks::<STEP>().0.get(step)
        {
            for &[_, column] in places {
                fetch_line::<false>(x.wrapping_add(column.into()).cast());
            }
        }
    }
}

impl Layout for Tiles {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        operands.scale(y);
        for (index, tile) in self.tiles.iter().enumerate() {
            operands.progress.advance(tile.entries.len());
            let next = self.tiles.get(index + 1).unwrap_or(tile);
            let (x, y) = (&operands.x[tile.columns.start..], &mut y[tile.first_row..]);
            let mut add = |(&[row, column], value): (&[u16; 2], &f64)| {
                // SAFETY: an entry's row lies within y, and its column within x.
                unsafe {
                    let term = value * x.get_unchecked(usize::from(column));
                    *y.get_unchecked_mut(usize::from(row)) += operands.alpha * term;
                }
            };
            let (places, last_places) = self.places[tile.entries.clone()].as_chunks::<STEP>();
            let (values, last_values) = self.values[tile.entries.clone()].as_chunks::<STEP>();
            for (step, (places, values)) in places.iter().zip(values).enumerate() {
                prefetch(places.as_ptr(), STEP);
                prefetch(values.as_ptr(), STEP);
                self.prefetch_x(next, operands.x, step);
                places.iter().zip(values).for_each(&mut add);
            }
            last_places.iter().zip(last_values).for_each(add);
        }
    }

    fn values_mut(&mut self) -> Vec<&mut [f64]> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.tiles) + 12 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        "cache tiles (columns scattered over a long x)"
    }
}
