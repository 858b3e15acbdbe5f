//! Sweeps for any pattern, by level scheduling within windows of rows.
//!
//! Row by row, each result waits for the one before, and every row's length is a mispredicted
//! branch. So the rows of a window are sorted into levels whose rows do not depend on each other,
//! and each level is stored in slices of up to four rows of about the same length, by column.

use std::ops::Range;

use super::pass::Pass;
use super::split::{Side, Split};
use crate::format::buffer::Buffer;
use crate::format::cpu::simd::{Lanes, Simd, fetch_line, first};
use crate::format::hack::pieces;

const LANES: usize = 4;
/// Longer windows have fuller levels, but their parts of the vectors must stay in the cache.
const WINDOW: usize = 2048;
const STEPS_AHEAD: usize = 64;

#[derive(Clone, Copy)]
struct Slice {
    rows: [u32; LANES],
    steps: u32,
    /// A lone row is dealt across the lanes.
    height: u32,
}

/// One triangle, in the order of its sweep. Padding has the value 0, and a column that another
/// entry of its slice has.
struct Schedule {
    slices: Vec<Slice>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

pub(super) struct LevelSweeps {
    rows: usize,
    lower: Schedule,
    upper: Schedule,
}

impl Slice {
    /// The entries of each lane, and the distance between those that it takes.
    #[inline]
    fn lanes(&self, split: &Split, side: Side) -> ([Range<usize>; LANES], usize) {
        let span = |lane: usize| split.span(side, self.rows[lane] as usize);
        if self.height == 1 {
            let all = span(0);
            return (std::array::from_fn(|lane| all.start + lane..all.end), LANES);
        }
        (std::array::from_fn(|lane| if lane < self.height as usize { span(lane) } else { 0..0 }), 1)
    }
}

/// The rows of a window, sorted by level and then by length. Each is a number with the level in
/// its highest bits, then the length, and then the row's place in the window.
fn sort_window(split: &Split, side: Side, window: Range<usize>, order: &mut Vec<u64>) {
    let mut levels = [0_u16; WINDOW];
    order.clear();
    for turn in 0..window.len() {
        let place = if side == Side::Upper { window.len() - 1 - turn } else { turn };
        let columns = split.columns_of(side, window.start + place);
        let mut level = 0;
        for &column in columns {
            // Rows outside the window are done before it begins.
            let needed = (column as usize).wrapping_sub(window.start);
            level = level.max(levels.get(needed).map_or(0, |&level| level));
        }
        levels[place] = level + 1;
        order.push(u64::from(level) << 48 | (columns.len() as u64) << 16 | place as u64);
    }
    order.sort_unstable();
}

impl Schedule {
    fn new(split: &Split, side: Side) -> Self {
        let mut windows = Vec::from_iter(pieces(0..split.rows(), WINDOW));
        if side == Side::Upper {
            windows.reverse();
        }
        let (mut slices, mut order) = (Vec::new(), Vec::new());
        for window in windows {
            sort_window(split, side, window.clone(), &mut order);
            let length = |key: u64| (key >> 16) as u32;
            for mut level in order.chunk_by(|left, right| left >> 48 == right >> 48) {
                while let Some(&last) = level.last() {
                    // A row that is far longer than the next would only pad them.
                    let is_alike =
                        |&&key: &&u64| length(last) <= 2 * length(key) + 2 * LANES as u32;
                    let height = level.iter().rev().take(LANES).take_while(is_alike).count();
                    let (rest, members) = level.split_at(level.len() - height);
                    let row = |lane: usize| {
                        (window.start + members[lane.min(height - 1)] as u16 as usize) as u32
                    };
                    let steps = if height == 1 {
                        length(last).div_ceil(LANES as u32)
                    } else {
                        length(last)
                    };
                    slices.push(Slice {
                        rows: std::array::from_fn(row),
                        steps,
                        height: height as u32,
                    });
                    level = rest;
                }
            }
        }
        let slots = LANES * slices.iter().map(|slice| slice.steps as usize).sum::<usize>();
        let mut columns = Buffer::zeroed(slots);
        deal(&slices, split, side, split.columns, &mut columns, |last| last);
        Self { slices, columns, values: Buffer::zeroed(slots) }
    }

    fn fill(&mut self, split: &Split, side: Side) {
        deal(&self.slices, split, side, split.values, &mut self.values, |_| 0.0);
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.slices) + 12 * self.values.len()
    }

    /// Calls `finish` with each row and the sum of its terms, in the order of the sweep.
    ///
    /// # Safety
    ///
    /// x has the block's rows, and the CPU has the instructions of `S`.
    #[inline(always)]
    unsafe fn for_each_sum<S: Simd>(&self, x: *const f64, mut finish: impl FnMut(usize, f64)) {
        let (mut columns, mut values) = (self.columns.as_ptr(), self.values.as_ptr());
        for slice in &self.slices {
            fetch_line::<true>(std::ptr::from_ref(slice).wrapping_add(16).cast());
            // SAFETY: the slice has so many steps, and their columns lie within x.
            unsafe {
                let mut sums = S::X4::splat(0.0);
                for _ in 0..slice.steps {
                    fetch_line::<true>(values.wrapping_add(LANES * STEPS_AHEAD).cast());
                    fetch_line::<true>(columns.wrapping_add(LANES * STEPS_AHEAD).cast());
                    sums = sums.add_product(Lanes::load(values), Lanes::gather(x, columns));
                    (columns, values) = (columns.add(LANES), values.add(LANES));
                }
                if slice.height == 1 {
                    finish(slice.rows[0] as usize, sums.sum());
                    continue;
                }
                let mut lanes = [0.0; LANES];
                sums.store_masked(lanes.as_mut_ptr(), first(LANES));
                for (&row, sum) in slice.rows.iter().zip(lanes).take(slice.height as usize) {
                    finish(row as usize, sum);
                }
            }
        }
    }
}

/// Moves the columns or the values to their slots. `padding` is given a real item of the slice.
fn deal<T: Copy>(
    slices: &[Slice],
    split: &Split,
    side: Side,
    from: &[T],
    to: &mut [T],
    padding: impl Fn(T) -> T,
) {
    use std::hint::select_unpredictable as select;
    let mut rest = to.as_chunks_mut::<LANES>().0;
    for slice in slices.iter().filter(|slice| slice.steps > 0) {
        let steps = rest.split_off_mut(..slice.steps as usize).expect("the steps were counted");
        let (lanes, stride) = slice.lanes(split, side);
        // The longest row comes last. Its farthest column is the one that was done first.
        let longest = split.span(side, slice.rows[LANES - 1] as usize);
        let spare =
            padding(from[if side == Side::Lower { longest.start } else { longest.end - 1 }]);
        for (step, slots) in steps.iter_mut().enumerate() {
            for (slot, lane) in slots.iter_mut().zip(&lanes) {
                let entry = lane.start + step * stride;
                *slot = select(entry < lane.end, from[entry.min(from.len() - 1)], spare);
            }
        }
    }
}

impl LevelSweeps {
    pub(super) fn new(split: &Split) -> Self {
        let [lower, upper] = [Side::Lower, Side::Upper].map(|side| Schedule::new(split, side));
        Self { rows: split.rows(), lower, upper }
    }

    pub(super) fn fill(&mut self, split: &Split) {
        self.lower.fill(split, Side::Lower);
        self.upper.fill(split, Side::Upper);
    }

    pub(super) fn bytes(&self) -> usize {
        self.lower.bytes() + self.upper.bytes()
    }

    /// # Safety
    ///
    /// The pass's vectors have the block's rows, and the CPU has the instructions of `S`.
    #[inline(always)]
    pub(super) unsafe fn sweep<S: Simd, const BACKWARD: bool>(&self, mut pass: Pass) {
        let (done, other) =
            if BACKWARD { (&self.upper, &self.lower) } else { (&self.lower, &self.upper) };
        // The other triangle has an order of its own, so its terms go into the right-hand side first.
        let mut rhs = Vec::new();
        // SAFETY: the schedules have only the block's rows and columns.
        unsafe {
            if pass.takes_both {
                rhs.resize(self.rows, 0.0);
                other.for_each_sum::<S>(
                    pass.x,
                    #[inline(always)]
                    |row, sum| rhs[row] = pass.rhs_of(row) - sum,
                );
                pass.rhs = rhs.as_ptr();
            }
            done.for_each_sum::<S>(
                pass.x,
                #[inline(always)]
                |row, sum| {
                    let later = if BACKWARD { row.wrapping_sub(WINDOW) } else { row + WINDOW };
                    for vector in [pass.rhs, pass.reciprocals, pass.x] {
                        if !vector.is_null() {
                            fetch_line::<false>(vector.wrapping_add(later).cast());
                        }
                    }
                    let residual = pass.rhs_of(row) - sum;
                    *pass.x.add(row) =
                        S::add_product(pass.kept_of(row), pass.scale_of(row), residual);
                },
            );
        }
    }
}
