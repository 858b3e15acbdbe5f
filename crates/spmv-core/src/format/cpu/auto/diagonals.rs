//! For stencils and bands: HDIA without its nearly empty diagonals, and with half storage.

use std::ops::Range;

use crate::csr::CsrView;
use crate::format::cpu::coo::Coo;
use crate::format::cpu::hdia::{HdiaRows, Outline};
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::simd::{Lanes, Simd, X32, first};
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::{Diagonal, DiagonalFinder};

pub(super) struct Diagonals {
    plain: HdiaRows,
    /// Entries that also stand for their mirror images.
    folded: Option<HdiaRows>,
    /// The entries of diagonals too empty to store.
    strays: Coo,
}

impl Diagonal {
    pub(super) fn is_worth_storing(self) -> bool {
        self.mask.count_ones() >= 6
    }

    /// The part whose columns lie in `columns`, and the rest, for a hack that begins at `row`.
    fn split(self, row: usize, columns: &Range<usize>) -> (Self, Self) {
        let first_column = row as i64 + i64::from(self.offset);
        let below = |column: usize| first((column as i64 - first_column).max(0) as usize);
        let inside = below(columns.end) & !below(columns.start);
        (Self { mask: self.mask & inside, ..self }, Self { mask: self.mask & !inside, ..self })
    }

    /// The row and the column of each entry, for a hack that begins at `first_row`.
    fn places(self, first_row: usize) -> impl Iterator<Item = (u32, u32)> {
        let mut lanes = self.mask;
        std::iter::from_fn(move || {
            if lanes == 0 {
                return None;
            }
            let row = first_row as u32 + lanes.trailing_zeros();
            // Clears the lowest bit that is set.
            lanes &= lanes - 1;
            Some((row, row.wrapping_add_signed(self.offset)))
        })
    }
}

impl Diagonals {
    /// `fold` needs a symmetric block.
    pub(super) fn new(csr: &CsrView, rows: Range<usize>, fold: bool) -> Self {
        let (mut plain, mut folded) = (Outline::default(), Outline::default());
        let (mut finder, mut strays) = (DiagonalFinder::default(), Vec::new());
        let (mut plain_list, mut folded_list) = (Vec::new(), Vec::new());
        for hack in pieces(rows.clone(), HACK) {
            plain_list.clear();
            folded_list.clear();
            for &diagonal in finder.find(csr, hack.clone()) {
                let foldable = if fold && diagonal.offset != 0 { rows.clone() } else { 0..0 };
                let (inside, outside) = diagonal.split(hack.start, &foldable);
                if outside.is_worth_storing() {
                    plain_list.push(outside);
                } else {
                    strays.extend(outside.places(hack.start));
                }
                if inside.offset < 0 && inside.is_worth_storing() {
                    folded_list.push(inside);
                } else if inside.offset < 0 {
                    for (row, column) in inside.places(hack.start) {
                        strays.extend([(row, column), (column, row)]);
                    }
                }
            }
            plain.add_hack(&plain_list);
            folded.add_hack(&folded_list);
        }
        Self {
            plain: plain.finish(rows.start),
            folded: fold.then(|| folded.finish(rows.start)),
            strays: Coo::from_places(strays, rows.start),
        }
    }

    /// # Safety
    ///
    /// As for [`Layout::multiply`].
    #[inline(always)]
    unsafe fn multiply_folded<S: Simd>(
        &self,
        folded: &HdiaRows,
        operands: Operands,
        y: &mut [f64],
    ) {
        let (rows, y) = (y.len(), y.as_mut_ptr());
        for ((plain, below), row) in self.plain.iter().zip(folded.iter()).zip((0..).step_by(HACK)) {
            let live = first(rows - row);
            operands.progress.advance(plain.slots() + 2 * below.slots());
            // SAFETY: a folded entry's row and column both lie in this segment, and so within x
            // and y. Its column's row of y was finished by this hack or an earlier one.
            unsafe {
                let (x, y) = (operands.x.as_ptr().add(folded.first_row + row), y.add(row));
                let sums = plain.add_terms::<S>(Lanes::splat(0.0), x);
                operands.finish_lanes(below.add_terms::<S>(sums, x), y, live);
                let xs = X32::<S>::load_masked(x, live).mul(Lanes::splat(operands.alpha));
                below.add_images::<S>(xs, y);
            }
        }
    }
}

impl Layout for Diagonals {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        // SAFETY: all three pieces have this layout's rows and columns, which y and x fit.
        unsafe {
            match &self.folded {
                Some(folded) => self.multiply_folded::<S>(folded, operands, y),
                None => self.plain.multiply::<S>(operands, y),
            }
            self.strays.multiply::<S>(Operands { beta: 1.0, ..operands }, y);
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        self.plain.fill(csr, rows.clone());
        if let Some(folded) = &mut self.folded {
            folded.fill(csr, rows.clone());
        }
        self.strays.fill(csr, rows);
    }

    fn is_folded(&self) -> bool {
        self.folded.is_some()
    }

    fn bytes(&self) -> usize {
        self.plain.bytes() + self.folded.as_ref().map_or(0, HdiaRows::bytes) + self.strays.bytes()
    }

    fn summary(&self) -> &'static str {
        match self.folded {
            Some(_) => "half-stored diagonals (symmetric, and neighbouring rows share offsets)",
            None => "diagonals (neighbouring rows share offsets)",
        }
    }
}
