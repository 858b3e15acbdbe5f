//! HDIA as the CPU multiplies it. Hacks with the same offsets and masks share one list of them,
//! so a stencil's product reads next to nothing but values.

use std::collections::HashMap;
use std::ops::Range;

use super::layout::{Layout, Operands};
use super::simd::{Lanes, Simd, X32, first, prefetch_far};
use crate::csr::{CsrView, SparseRows};
use crate::format::buffer::Buffer;
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::{Diagonal, DiagonalFinder, fill_hack};

pub(super) struct HdiaRows {
    pub(super) first_row: usize,
    /// Where each hack's list is in `diagonals`.
    lists: Vec<Range<usize>>,
    diagonals: Vec<Diagonal>,
    values: Buffer<f64>,
}

/// The diagonals of 32 rows, and their values.
#[derive(Clone, Copy)]
pub(super) struct Hack<'a>(pub(super) &'a [Diagonal], pub(super) &'a [[f64; HACK]]);

/// Collects the diagonals of one hack after another.
#[derive(Default)]
pub(super) struct Outline {
    lists: Vec<Range<usize>>,
    diagonals: Vec<Diagonal>,
    known: HashMap<Vec<Diagonal>, Range<usize>>,
}

impl Outline {
    pub(super) fn add_hack(&mut self, diagonals: &[Diagonal]) {
        let like_latest =
            self.lists.last().filter(|&list| self.diagonals[list.clone()] == *diagonals);
        if let Some(list) = like_latest.or_else(|| self.known.get(diagonals)) {
            self.lists.push(list.clone());
            return;
        }
        let list = self.diagonals.len()..self.diagonals.len() + diagonals.len();
        self.diagonals.extend_from_slice(diagonals);
        self.known.insert(diagonals.to_vec(), list.clone());
        self.lists.push(list);
    }

    /// With room for the values.
    pub(super) fn finish(self, first_row: usize) -> HdiaRows {
        let slots: usize = self.lists.iter().map(|list| HACK * list.len()).sum();
        let Self { lists, diagonals, .. } = self;
        HdiaRows { first_row, lists, diagonals, values: Buffer::zeroed(slots) }
    }
}

impl HdiaRows {
    pub(super) fn new(source: &impl SparseRows, rows: Range<usize>) -> Self {
        let (mut finder, mut outline) = (DiagonalFinder::default(), Outline::default());
        for hack in pieces(rows.clone(), HACK) {
            outline.add_hack(finder.find(source, hack));
        }
        outline.finish(rows.start)
    }

    pub(super) fn store_values(&mut self, source: &impl SparseRows, rows: Range<usize>) {
        let mut rest = self.values.as_chunks_mut().0;
        for (hack, list) in pieces(rows, HACK).zip(&self.lists) {
            let slots = rest.split_off_mut(..list.len()).expect("the slots were counted");
            // Each row writes to all of the hack's diagonals, which the hardware does not foresee.
            prefetch_far(rest.as_ptr(), slots.len());
            fill_hack(source, hack, &self.diagonals[list.clone()], slots);
        }
    }

    /// Those of all the hacks, with each list once.
    pub(super) fn distinct_diagonals(&self) -> &[Diagonal] {
        &self.diagonals
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> Hacks<'_> {
        Hacks { lists: &self.lists, diagonals: &self.diagonals, values: self.values.as_chunks().0 }
    }
}

/// The hacks that are left, from either end.
pub(super) struct Hacks<'a> {
    lists: &'a [Range<usize>],
    diagonals: &'a [Diagonal],
    values: &'a [[f64; HACK]],
}

impl<'a> Iterator for Hacks<'a> {
    type Item = Hack<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Hack<'a>> {
        let list = self.lists.split_off_first()?;
        Some(Hack(&self.diagonals[list.clone()], self.values.split_off(..list.len())?))
    }
}

impl DoubleEndedIterator for Hacks<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        let list = self.lists.split_off_last()?;
        let first = self.values.len() - list.len();
        Some(Hack(&self.diagonals[list.clone()], self.values.split_off(first..)?))
    }
}

impl Hack<'_> {
    #[inline(always)]
    pub(super) fn slots(self) -> usize {
        HACK * self.1.len()
    }

    /// Adds the terms of these rows to `sums`.
    ///
    /// # Safety
    ///
    /// As for [`Layout::multiply`], with `x` moved on by the number of the hack's first row.
    #[inline(always)]
    pub(super) unsafe fn add_terms<S: Simd>(self, mut sums: X32<S>, x: *const f64) -> X32<S> {
        for (&Diagonal { offset, mask }, values) in self.0.iter().zip(self.1) {
            prefetch_far(values.as_ptr(), HACK);
            // SAFETY: the mask covers only columns within x.
            unsafe {
                let xs = Lanes::load_masked(x.wrapping_offset(offset as isize), mask);
                sums = sums.add_product(Lanes::load(values.as_ptr()), xs);
            }
        }
        sums
    }

    /// Adds the terms of the transpose to y, given these rows' elements of x.
    ///
    /// # Safety
    ///
    /// As for [`Lanes`]. `y` points at the hack's first row, and has a row for each of its columns.
    #[inline(always)]
    pub(super) unsafe fn add_images<S: Simd>(self, xs: X32<S>, y: *mut f64) {
        for (&Diagonal { offset, mask }, values) in self.0.iter().zip(self.1) {
            let y = y.wrapping_offset(offset as isize);
            // SAFETY: the mask covers only the hack's columns.
            unsafe {
                let before = X32::<S>::load_masked(y, mask);
                before.add_product(Lanes::load(values.as_ptr()), xs).store_masked(y, mask);
            }
        }
    }
}

impl Layout for HdiaRows {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        let mut x = operands.x.as_ptr().wrapping_add(self.first_row);
        for (hack, y) in self.iter().zip(y.chunks_mut(HACK)) {
            // SAFETY: x has the source's columns, and the mask covers only this piece of y.
            unsafe {
                let sums = hack.add_terms::<S>(Lanes::splat(0.0), x);
                operands.finish_lanes(sums, y.as_mut_ptr(), first(y.len()));
            }
            x = x.wrapping_add(HACK);
            operands.progress.advance(hack.slots());
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        self.store_values(csr, rows);
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.lists) + size_of_val(&*self.diagonals) + size_of_val(&*self.values)
    }

    fn summary(&self) -> &'static str {
        "hacks of 32 rows, each stored as its diagonals"
    }
}
