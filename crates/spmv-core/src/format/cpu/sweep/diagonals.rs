//! Sweeps for stencils. A hack at a time, the far diagonals are summed by vectors, since they
//! need only rows that are done. The diagonal next to the main one is then a scalar recurrence.

use super::pass::Pass;
use super::split::{Side, Split, Triangle};
use crate::format::cpu::hdia::{Hack, HdiaRows};
use crate::format::cpu::layout::Layout;
use crate::format::cpu::simd::{Lanes, Mask, Simd, X32, first, prefetch_along};
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::{Diagonal, DiagonalFinder};

pub(super) struct DiagonalSweeps {
    rows: usize,
    lower: HdiaRows,
    upper: HdiaRows,
}

impl DiagonalSweeps {
    /// Whether some hacks from all over the block lie on few diagonals that the kernel can take.
    pub(super) fn seem_to_suit(split: &Split) -> bool {
        const SAMPLES: usize = 64;
        let stride = (split.rows() / HACK / SAMPLES).max(1);
        let (mut finder, mut slots, mut entries) = (DiagonalFinder::default(), 0, 0);
        for hack in pieces(0..split.rows(), HACK).step_by(stride) {
            for side in [Side::Lower, Side::Upper] {
                for diagonal in finder.find(&Triangle(split, side), hack.clone()) {
                    if !is_far_or_next(diagonal) {
                        return false;
                    }
                    slots += HACK;
                    entries += diagonal.mask.count_ones() as usize;
                }
            }
        }
        is_dense_enough(slots, entries)
    }

    /// Nothing if the rows that [`seem_to_suit`](Self::seem_to_suit) passed over do not suit.
    pub(super) fn new(split: &Split) -> Option<Self> {
        let rows = split.rows();
        let [lower, upper] =
            [Side::Lower, Side::Upper].map(|side| HdiaRows::new(&Triangle(split, side), 0..rows));
        let mut diagonals = lower.distinct_diagonals().iter().chain(upper.distinct_diagonals());
        let slots = lower.iter().chain(upper.iter()).map(Hack::slots).sum();
        let suits =
            diagonals.all(is_far_or_next) && is_dense_enough(slots, split.values.len() - rows);
        suits.then_some(Self { rows, lower, upper })
    }

    pub(super) fn fill(&mut self, split: &Split) {
        self.lower.store_values(&Triangle(split, Side::Lower), 0..self.rows);
        self.upper.store_values(&Triangle(split, Side::Upper), 0..self.rows);
    }

    pub(super) fn bytes(&self) -> usize {
        self.lower.bytes() + self.upper.bytes()
    }

    /// # Safety
    ///
    /// The pass's vectors have the block's rows, and the CPU has the instructions of `S`.
    #[inline(always)]
    pub(super) unsafe fn sweep<S: Simd, const BACKWARD: bool>(&self, pass: Pass) {
        let (mut lower, mut upper) = (self.lower.iter(), self.upper.iter());
        let (hacks, mut latest) = (self.rows.div_ceil(HACK), 0.0);
        for step in 0..hacks {
            let (top, done, other) = match BACKWARD {
                false => (step * HACK, lower.next(), upper.next()),
                true => ((hacks - 1 - step) * HACK, upper.next_back(), lower.next_back()),
            };
            let (Some(done), Some(other)) = (done, other) else { return };
            let (far, next) = without_next::<BACKWARD>(done);
            // SAFETY: the masks cover only rows and columns of the block.
            unsafe {
                let (x, mut sums) = (pass.x.add(top), X32::<S>::splat(0.0));
                if pass.takes_both {
                    sums = add_terms::<S, BACKWARD>(other, x, sums);
                }
                sums = add_terms::<S, BACKWARD>(far, x, sums);
                finish::<S, BACKWARD>(pass, top, first(self.rows - top), sums, next, &mut latest);
            }
        }
    }
}

fn is_far_or_next(diagonal: &Diagonal) -> bool {
    let distance = diagonal.offset.unsigned_abs() as usize;
    distance == 1 || distance >= HACK
}

/// A slot takes 8 bytes, where an entry with its column takes 12.
fn is_dense_enough(slots: usize, entries: usize) -> bool {
    8 * slots <= 12 * entries
}

/// A hack's far diagonals, and the values of the one next to the main diagonal.
#[inline(always)]
fn without_next<const BACKWARD: bool>(
    Hack(diagonals, values): Hack<'_>,
) -> (Hack<'_>, &[f64; HACK]) {
    match (diagonals, values) {
        ([Diagonal { offset: 1, .. }, far @ ..], [next, values @ ..]) if BACKWARD => {
            (Hack(far, values), next)
        }
        ([far @ .., Diagonal { offset: -1, .. }], [values @ .., next]) if !BACKWARD => {
            (Hack(far, values), next)
        }
        _ => (Hack(diagonals, values), &[0.0; HACK]),
    }
}

/// `sums`, and the hack's terms. Memory is read in the direction of the sweep.
///
/// # Safety
///
/// The CPU has the instructions of `S`, and `x` is at the hack's first row.
#[inline(always)]
unsafe fn add_terms<S: Simd, const BACKWARD: bool>(
    hack: Hack,
    x: *const f64,
    mut sums: X32<S>,
) -> X32<S> {
    for step in 0..hack.0.len() {
        let index = if BACKWARD { hack.0.len() - 1 - step } else { step };
        let (Diagonal { offset, mask }, values) = (hack.0[index], hack.1[index].as_ptr());
        prefetch_along::<_, BACKWARD>(values, HACK);
        // SAFETY: the mask covers only columns within x.
        unsafe {
            let xs = Lanes::load_masked(x.wrapping_offset(offset as isize), mask);
            sums = sums.add_product(Lanes::load(values), xs);
        }
    }
    sums
}

/// Writes x for the `live` rows of the hack at `top`, given the sums of their far terms and the
/// diagonal `next` to the main one. `latest` is the x that was written last.
///
/// # Safety
///
/// As for [`DiagonalSweeps::sweep`].
#[inline(always)]
unsafe fn finish<S: Simd, const BACKWARD: bool>(
    pass: Pass,
    top: usize,
    live: Mask,
    mut sums: X32<S>,
    next: &[f64; HACK],
    latest: &mut f64,
) {
    // SAFETY: the mask covers only rows of the block.
    unsafe {
        let x = pass.x.add(top);
        prefetch_along::<_, BACKWARD>(x, HACK);
        prefetch_along::<_, BACKWARD>(next.as_ptr(), HACK);
        if !pass.rhs.is_null() {
            prefetch_along::<_, BACKWARD>(pass.rhs.add(top), HACK);
            sums =
                sums.add_product(Lanes::splat(-1.0), Lanes::load_masked(pass.rhs.add(top), live));
        }
        let mut negated_scale = X32::<S>::splat(-pass.weight);
        if !pass.reciprocals.is_null() {
            prefetch_along::<_, BACKWARD>(pass.reciprocals.add(top), HACK);
            negated_scale = negated_scale.mul(Lanes::load_masked(pass.reciprocals.add(top), live));
        }
        sums = sums.mul(negated_scale);
        if pass.keep != 0.0 {
            sums = sums.add_product(Lanes::splat(pass.keep), Lanes::load_masked(x, live));
        }

        // What is left is x[i] = starts[i] + factors[i] * x[i - 1], or x[i + 1] going backward.
        let (mut starts, mut factors) = ([0.0; HACK], [0.0; HACK]);
        sums.store(starts.as_mut_ptr());
        negated_scale.mul(Lanes::load(next.as_ptr())).store(factors.as_mut_ptr());
        let rows = live.count_ones() as usize;
        for turn in 0..rows {
            let lane = if BACKWARD { rows - 1 - turn } else { turn };
            *latest = S::add_product(starts[lane], factors[lane], *latest);
            *x.add(lane) = *latest;
        }
    }
}
