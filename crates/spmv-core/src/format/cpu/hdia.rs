//! HDIA as the CPU multiplies it. Hacks with the same offsets and masks share one list of them,
//! so a stencil's product reads next to nothing but values.

use std::collections::HashMap;
use std::ops::Range;

use super::layout::{Layout, Operands};
use super::simd::{Lanes, Simd, X32, first, prefetch_far};
use crate::format::buffer::Buffer;
use crate::format::hack::HACK;
use crate::format::hdia::{Diagonal, Hdia};

pub(super) struct HdiaRows {
    pub(super) first_row: usize,
    /// Where each hack's list is in `diagonals`.
    lists: Vec<Range<usize>>,
    diagonals: Vec<Diagonal>,
    values: Buffer<f64>,
}

/// The diagonals of 32 rows, and their values.
#[derive(Clone, Copy)]
pub(super) struct Hack<'a>(&'a [Diagonal], &'a [[f64; HACK]]);

impl From<Hdia> for HdiaRows {
    fn from(hdia: Hdia) -> Self {
        let (mut known, mut diagonals) = (HashMap::new(), Vec::new());
        let list_of = |span: &[usize]| {
            let (offsets, masks) = (&hdia.offsets[span[0]..span[1]], &hdia.masks[span[0]..span[1]]);
            let start = *known.entry((offsets, masks)).or_insert_with(|| {
                diagonals.extend(
                    offsets.iter().zip(masks).map(|(&offset, &mask)| Diagonal { offset, mask }),
                );
                diagonals.len() - masks.len()
            });
            start..start + masks.len()
        };
        let lists = hdia.starts.windows(2).map(list_of).collect();
        Self { first_row: hdia.first_row, lists, diagonals, values: hdia.values }
    }
}

impl HdiaRows {
    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = Hack<'_>> {
        let mut rest = self.values.as_chunks().0;
        self.lists.iter().map_while(move |list| {
            Some(Hack(&self.diagonals[list.clone()], rest.split_off(..list.len())?))
        })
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
            // SAFETY: the caller's, and the mask covers only this piece of y.
            unsafe {
                let sums = hack.add_terms::<S>(Lanes::splat(0.0), x);
                operands.finish_lanes(sums, y.as_mut_ptr(), first(y.len()));
            }
            x = x.wrapping_add(HACK);
            operands.progress.advance(hack.slots());
        }
    }

    fn values_mut(&mut self) -> Vec<&mut [f64]> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.lists) + size_of_val(&*self.diagonals) + size_of_val(&*self.values)
    }

    fn summary(&self) -> &'static str {
        "hacks of 32 rows, each stored as its diagonals"
    }
}
