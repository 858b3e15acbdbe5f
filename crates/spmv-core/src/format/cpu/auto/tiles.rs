//! For columns scattered over an x that outgrows the cache: the entries of a band of rows, ordered
//! by column. The band's piece of y stays in the cache while x streams past.

use std::ops::Range;

use crate::csr::CsrView;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::simd::{Simd, fetch_line};
use crate::format::hack::pieces;

/// The most columns that 16 bits can number.
const WIDTH: usize = 1 << 16;
/// A band's piece of y is then small enough that x and the entries do not push it out of the cache.
const MOST_HEIGHT: usize = 1 << 14;
/// A fuller tile is stored in pieces, between which MPI can make progress.
const MOST_ENTRIES: usize = 8192;
/// Entries between two prefetches.
const STEP: usize = 8;
/// How many steps ahead the entries and their elements of x are prefetched.
const ENTRIES_AHEAD: usize = 64;
const X_AHEAD: usize = 16;

pub(super) struct Tiles {
    tiles: Vec<Tile>,
    /// The row and the column of each entry, within its tile.
    places: Buffer<[u16; 2]>,
    values: Buffer<f64>,
}

struct Tile {
    /// Counted from the first row stored here.
    first_row: usize,
    first_column: usize,
    entries: Range<usize>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    column: u32,
    row: u16,
}

impl Tiles {
    pub(super) fn new(csr: &CsrView, rows: Range<usize>) -> Self {
        let count = csr.span(rows.clone()).len();
        let mut places = Buffer::zeroed(count);
        let (mut tiles, mut done) = (Vec::new(), 0);
        let (mut entries, mut spare) = (Vec::new(), Vec::new());
        let height = rows.len().div_ceil(rows.len().div_ceil(MOST_HEIGHT));
        for band in pieces(rows.clone(), height) {
            entries.clear();
            for row in band.clone() {
                let in_band = (row - band.start) as u16;
                entries.extend(csr.row(row).0.iter().map(|&column| Entry { column, row: in_band }));
            }
            sort_by_column(&mut entries, &mut spare, csr.cols);
            let first_column = |entry: &Entry| entry.column as usize / WIDTH * WIDTH;
            for tile in entries
                .chunk_by(|a, b| first_column(a) == first_column(b))
                .flat_map(|tile| tile.chunks(MOST_ENTRIES))
            {
                let (first_row, entries) = (band.start - rows.start, done..done + tile.len());
                for (place, entry) in places[entries.clone()].iter_mut().zip(tile) {
                    *place = [entry.row, entry.column as u16];
                }
                done = entries.end;
                tiles.push(Tile { first_row, first_column: first_column(&tile[0]), entries });
            }
        }
        Self { tiles, places, values: Buffer::zeroed(count) }
    }
}

/// A stable radix sort, which takes a fraction of a comparison sort's time.
fn sort_by_column(entries: &mut Vec<Entry>, spare: &mut Vec<Entry>, cols: usize) {
    const DIGIT_BITS: usize = 11;
    spare.resize(entries.len(), Entry::default());
    for shift in (0..cols.next_power_of_two().ilog2()).step_by(DIGIT_BITS) {
        let digit = |entry: &Entry| (entry.column >> shift) as usize % (1 << DIGIT_BITS);
        let mut next = [0; 1 << DIGIT_BITS];
        for entry in entries.iter() {
            next[digit(entry)] += 1;
        }
        // Turns the counts into the places where each digit's entries start.
        let mut start = 0;
        for count in &mut next {
            start += std::mem::replace(count, start);
        }
        for entry in entries.iter() {
            spare[next[digit(entry)]] = *entry;
            next[digit(entry)] += 1;
        }
        std::mem::swap(entries, spare);
    }
}

impl Layout for Tiles {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        operands.scale(y);
        for tile in &self.tiles {
            operands.progress.advance(tile.entries.len());
            let (x, y) = (&operands.x[tile.first_column..], &mut y[tile.first_row..]);
            let mut add = |(&[row, column], value): (&[u16; 2], &f64)| {
                // SAFETY: an entry's row lies within y, and its column within x.
                unsafe {
                    let term = value * x.get_unchecked(usize::from(column));
                    *y.get_unchecked_mut(usize::from(row)) += operands.alpha * term;
                }
            };
            let (places, last_places) = self.places[tile.entries.clone()].as_chunks::<STEP>();
            let (values, last_values) = self.values[tile.entries.clone()].as_chunks::<STEP>();
            for (step, (own, values)) in places.iter().zip(values).enumerate() {
                fetch_line::<false>(own.as_ptr().wrapping_add(STEP * ENTRIES_AHEAD).cast());
                fetch_line::<false>(values.as_ptr().wrapping_add(STEP * ENTRIES_AHEAD).cast());
                if let Some(later) = places.get(step + X_AHEAD) {
                    for [_, column] in [later[0], later[STEP / 2]] {
                        fetch_line::<true>(x.as_ptr().wrapping_add(column.into()).cast());
                    }
                }
                own.iter().zip(values).for_each(&mut add);
            }
            last_places.iter().zip(last_values).for_each(add);
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        // A band's tiles meet each row's entries in their own order.
        for band in self.tiles.chunk_by(|left, right| left.first_row == right.first_row) {
            let top = rows.start + band[0].first_row;
            let mut next = csr.starts[top..rows.end.min(top + MOST_HEIGHT)].to_vec();
            let entries = band[0].entries.start..band[band.len() - 1].entries.end;
            // Read in order once, the band's values are in the cache for the scattered reads.
            let own = &csr.values[next[0]..next[0] + entries.len()];
            own.iter()
                .step_by(STEP)
                .for_each(|value| fetch_line::<false>(std::ptr::from_ref(value).cast()));
            let stored = self.values[entries.clone()].iter_mut();
            for (value, &[row, _]) in stored.zip(&self.places[entries]) {
                *value = csr.values[next[usize::from(row)]];
                next[usize::from(row)] += 1;
            }
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.tiles) + 12 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        "cache tiles (columns scattered over a long x)"
    }
}
