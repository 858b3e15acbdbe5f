//! SELL-C-σ with C = 8 and σ = 256, for irregular rows: slices of eight rows of about the same length, stored by column.

use std::ops::Range;

use crate::csr::Csr;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::simd::{Index, Lanes, Simd, first, prefetch};
use crate::format::hack::pieces;

const LANES: usize = 8;
/// A row this long gets a slice to itself, so that it pads no others.
const LONG: usize = 64;
/// Sorting more rows would pad less, but hides the order of x and y from the prefetcher.
const SORTED_TOGETHER: usize = 256;

/// Columns are stored as `I`, counted from their slice's base.
pub(super) struct Sell<I> {
    /// Empty rows are in no slice.
    has_empty_rows: bool,
    slices: Vec<Slice>,
    /// For each step of each slice, the lanes that hold an entry.
    masks: Vec<u8>,
    columns: Buffer<I>,
    values: Buffer<f64>,
}

struct Slice {
    kind: SliceKind,
    /// Counted from the first row stored here.
    rows: [u32; LANES],
    base: u32,
    steps: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum SliceKind {
    /// One row, dealt across the lanes.
    Long,
    /// Eight rows in their own order.
    Consecutive,
    /// So many rows, from anywhere in the window.
    Scattered(u8),
}

/// The least range that holds the columns of `rows`.
pub(super) fn column_range(csr: &Csr, rows: Range<usize>) -> Range<u32> {
    let ends =
        rows.map(|row| csr.row(row).0).filter_map(|row| Some(*row.first()?..row.last()? + 1));
    ends.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

impl<I: Index> Sell<I> {
    /// Sorts within each `window` of rows, whose [`column_range`] must fit `I`.
    pub(super) fn new(csr: &Csr, rows: Range<usize>, window: usize) -> Self {
        let mut slices = Vec::new();
        for together in pieces(rows.clone(), window).flat_map(|rows| pieces(rows, SORTED_TOGETHER))
        {
            plan_slices(csr, together, rows.start, &mut slices);
        }
        let steps = slices.iter().map(|slice| slice.steps as usize).sum();
        let mut sell = Self {
            has_empty_rows: rows.clone().any(|row| csr.row_len(row) == 0),
            slices: Vec::new(),
            masks: vec![0; steps],
            columns: Buffer::zeroed(LANES * steps),
            values: Buffer::zeroed(LANES * steps),
        };
        let mut step = 0;
        for slice in &slices {
            sell.fill(slice, step, |lane| csr.row(rows.start + slice.rows[lane] as usize));
            step += slice.steps as usize;
        }
        Self { slices, ..sell }
    }

    /// Stores a slice from `step` on, given the row of each lane.
    fn fill<'a>(
        &mut self,
        slice: &Slice,
        step: usize,
        row: impl Fn(usize) -> (&'a [u32], &'a [f64]),
    ) {
        let masks = &mut self.masks[step..];
        let (columns, values) =
            (&mut self.columns[LANES * step..], &mut self.values[LANES * step..]);
        let narrowed = |&column: &u32| I::narrowed(column - slice.base);
        let height = match slice.kind {
            SliceKind::Consecutive => LANES,
            SliceKind::Scattered(height) => height.into(),
            SliceKind::Long => {
                let row = row(0);
                columns.iter_mut().zip(row.0).for_each(|(slot, column)| *slot = narrowed(column));
                values[..row.1.len()].copy_from_slice(row.1);
                masks
                    .iter_mut()
                    .zip(row.0.chunks(LANES))
                    .for_each(|(mask, step)| *mask = first(step.len()) as u8);
                return;
            }
        };
        let (columns, values) =
            (columns.as_chunks_mut::<LANES>().0, values.as_chunks_mut::<LANES>().0);
        for lane in 0..height.min(LANES) {
            let row = row(lane);
            for (entry, (column, &value)) in row.0.iter().zip(row.1).enumerate() {
                columns[entry][lane] = narrowed(column);
                values[entry][lane] = value;
                masks[entry] |= 1 << lane;
            }
        }
    }
}

fn plan_slices(csr: &Csr, window: Range<usize>, first_row: usize, slices: &mut Vec<Slice>) {
    let base = column_range(csr, window.clone()).start;
    let length = |row: u32| csr.row_len(first_row + row as usize);
    let mut by_length: [Vec<u32>; LONG] = std::array::from_fn(|_| Vec::new());
    for row in window.map(|row| (row - first_row) as u32) {
        match length(row) {
            0 => {}
            short @ ..LONG => by_length[short].push(row),
            long => {
                let steps = long.div_ceil(LANES) as u32;
                slices.push(Slice { kind: SliceKind::Long, rows: [row; LANES], base, steps });
            }
        }
    }
    for group in by_length.concat().rchunks(LANES) {
        let mut rows = [0; LANES];
        rows[..group.len()].copy_from_slice(group);
        let in_order = rows.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let kind =
            if in_order { SliceKind::Consecutive } else { SliceKind::Scattered(group.len() as u8) };
        slices.push(Slice { kind, rows, base, steps: length(group[group.len() - 1]) as u32 });
    }
}

impl<I: Index> Layout for Sell<I> {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, mut operands: Operands, y: &mut [f64]) {
        if self.has_empty_rows {
            operands.scale(y);
            operands.beta = 1.0;
        }
        let (mut columns, mut values) = (self.columns.as_ptr(), self.values.as_ptr());
        let (mut masks, y) = (self.masks.as_ptr(), y.as_mut_ptr());
        for slice in &self.slices {
            operands.progress.advance(LANES * slice.steps as usize);
            // SAFETY: each step has a mask, and eight values and columns. The columns, the
            // padding's too, lie within x, and the slice's rows within y.
            unsafe {
                let x = operands.x.as_ptr().add(slice.base as usize);
                let mut sums = S::X8::splat(0.0);
                for _ in 0..slice.steps {
                    prefetch(columns, LANES);
                    prefetch(values, LANES);
                    let xs = S::X8::gather(x, columns).keep((*masks).into());
                    sums = sums.add_product(S::X8::load(values), xs);
                    (masks, columns, values) =
                        (masks.add(1), columns.add(LANES), values.add(LANES));
                }
                let top = y.add(slice.rows[0] as usize);
                match slice.kind {
                    SliceKind::Long => operands.finish(sums.sum(), &mut *top),
                    SliceKind::Consecutive => operands.finish_lanes(sums, top, first(LANES)),
                    SliceKind::Scattered(height) => {
                        let mut lanes = [0.0; LANES];
                        sums.store(lanes.as_mut_ptr());
                        for (&row, sum) in slice.rows.iter().zip(lanes).take(height.into()) {
                            operands.finish(sum, &mut *y.add(row as usize));
                        }
                    }
                }
            }
        }
    }

    fn values_mut(&mut self) -> Vec<&mut [f64]> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.slices) + self.masks.len() + (size_of::<I>() + 8) * self.values.len()
    }

    fn summary(&self) -> &'static str {
        match size_of::<I>() {
            2 => "sorted slices with 16-bit columns (irregular rows, nearby columns)",
            _ => "sorted slices (irregular rows)",
        }
    }
}
