//! The CPU's kernel for ELL and HLL.

use std::ops::Range;

use super::layout::{Layout, Operands};
use super::simd::{Lanes, Simd, X32, first, prefetch};
use crate::csr::CsrView;
use crate::format::ell::SlicedEll;
use crate::format::hack::HACK;

impl Layout for SlicedEll {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        let (x, columns, values) =
            (operands.x.as_ptr(), self.columns.as_ptr(), self.values.as_ptr());
        let mut hacks = y.chunks_mut(HACK).zip(self.lengths.chunks(HACK));
        for &start in &self.starts {
            for (hack, (y, lengths)) in hacks.by_ref().take(self.height / HACK).enumerate() {
                let mut at = start + hack * HACK;
                let steps = lengths.iter().copied().fold(0, u32::max);
                operands.progress.advance(HACK * steps as usize);
                // SAFETY: a slice holds whole hacks up to its longest row, and every column, the
                // padding's too, lies within x.
                unsafe {
                    let mut sums = X32::<S>::splat(0.0);
                    for step in 0..steps {
                        prefetch(columns.add(at), HACK);
                        prefetch(values.add(at), HACK);
                        let live = X32::<S>::longer(lengths.as_ptr(), step);
                        let xs = X32::<S>::gather(x, columns.add(at)).keep(live);
                        sums = sums.add_product(Lanes::load(values.add(at)), xs);
                        at += self.height;
                    }
                    operands.finish_lanes(sums, y.as_mut_ptr(), first(y.len()));
                }
            }
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        self.store_values(csr, rows);
    }

    fn bytes(&self) -> usize {
        8 * self.starts.len() + 4 * self.lengths.len() + 12 * self.values.len()
    }

    fn summary(&self) -> &'static str {
        if self.height == HACK {
            "hacks of 32 rows, each padded to its longest"
        } else {
            "rows padded to the longest"
        }
    }
}
