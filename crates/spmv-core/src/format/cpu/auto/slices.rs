//! The storage of SELL-C-σ with C = 8: slices of eight rows of about the same length, by column.
//!
//! A step of a slice holds up to one entry for each lane, with columns counted from the step's own
//! base. An entry out of reach of that base waits for a later step. So 16 bits serve a matrix of any
//! bandwidth, as long as neighbouring rows have their columns in the same few places.

use std::hint::select_unpredictable as select;
use std::ops::Range;

use crate::csr::Csr;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::Operands;
use crate::format::cpu::simd::{Index, Lanes, Mask, Simd, fetch_line, first, prefetch};
use crate::format::hack::pieces;

pub(super) const LANES: usize = 8;
/// A row this long gets a slice to itself, so that it pads no others.
const LONG: usize = 64;
/// The low bits of a step's header are its mask, and the others its base.
const MASK_BITS: u32 = 0xff;

#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub(super) kind: SliceKind,
    /// The first of the rows that were sorted together, counted from the first row stored.
    pub(super) group: u32,
    /// Counted from `group`.
    pub(super) rows: [u16; LANES],
    pub(super) steps: u32,
    /// The last column of the short rows so far. Past it, x is not yet in the cache.
    pub(super) last_column: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SliceKind {
    /// One row, dealt across the lanes.
    Long,
    /// Eight rows in their own order.
    Consecutive,
    /// So many rows, from anywhere in the group.
    Scattered(u8),
}

/// Which rows share a slice, before anything is stored. Empty rows are in none.
pub(super) struct SlicePlan<'a> {
    csr: &'a Csr,
    pub(super) first_row: usize,
    pub(super) has_empty_rows: bool,
    slices: Vec<Slice>,
    /// The steps of each slice under 16-bit columns.
    narrow_steps: Vec<u32>,
}

impl<'a> SlicePlan<'a> {
    /// Sorts each `sigma` rows by length.
    pub(super) fn new(csr: &'a Csr, rows: Range<usize>, sigma: usize) -> Self {
        let mut plan = Self {
            csr,
            first_row: rows.start,
            has_empty_rows: false,
            slices: Vec::new(),
            narrow_steps: Vec::new(),
        };
        let mut by_length = std::array::from_fn(|_| Vec::new());
        pieces(rows, sigma).for_each(|group| plan.add_group(group, &mut by_length));
        plan.narrow_steps = plan.slices.iter().map(|slice| plan.count_narrow(slice)).collect();
        plan
    }

    /// Whether 16-bit columns pay. They save a sixth of a step's bytes, and may add steps.
    pub(super) fn is_narrow(&self) -> bool {
        let wide: usize = self.slices.iter().map(|slice| slice.steps as usize).sum();
        10 * self.narrow_steps.iter().map(|&steps| steps as usize).sum::<usize>() <= 11 * wide
    }

    fn add_group(&mut self, rows: Range<usize>, by_length: &mut [Vec<u16>; LONG]) {
        let (csr, group) = (self.csr, (rows.start - self.first_row) as u32);
        let mut last_column = self.slices.last().map_or(0, |slice| slice.last_column);
        by_length.iter_mut().for_each(Vec::clear);
        for (offset, row) in (0..).zip(rows.clone()) {
            match csr.row_len(row) {
                0 => self.has_empty_rows = true,
                short @ ..LONG => by_length[short].push(offset),
                long => {
                    let (rows, steps) = ([offset; LANES], long.div_ceil(LANES) as u32);
                    self.slices.push(Slice {
                        kind: SliceKind::Long,
                        group,
                        rows,
                        steps,
                        last_column,
                    });
                }
            }
        }
        let columns = |&offset: &u16| csr.row(rows.start + usize::from(offset)).0;
        for members in by_length.concat().rchunks(LANES) {
            let mut rows = [0; LANES];
            rows[..members.len()].copy_from_slice(members);
            let kind = match rows.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
                true => SliceKind::Consecutive,
                false => SliceKind::Scattered(members.len() as u8),
            };
            let steps = columns(&members[members.len() - 1]).len() as u32;
            last_column = members
                .iter()
                .map(columns)
                .fold(last_column, |last, row| last.max(row[row.len() - 1]));
            self.slices.push(Slice { kind, group, rows, steps, last_column });
        }
    }

    fn count_narrow(&self, slice: &Slice) -> u32 {
        let mut steps = 0;
        let ends = self.lanes(slice).into_iter().filter(|lane| !lane.is_empty());
        let (first, last) = ends.fold((u32::MAX, 0), |(first, last), lane| {
            (first.min(self.csr.columns[lane.start]), last.max(self.csr.columns[lane.end - 1]))
        });
        if last - (first & !MASK_BITS) <= u16::LAST {
            return slice.steps;
        }
        self.deal::<u16>(slice, |_, _, _| steps += 1);
        steps
    }

    /// The entries of each lane. A long row's lanes take every eighth of theirs.
    fn lanes(&self, slice: &Slice) -> [Range<usize>; LANES] {
        std::array::from_fn(|lane| {
            let row = self.first_row + slice.group as usize + usize::from(slice.rows[lane]);
            let all = self.csr.span(row..row + 1);
            match slice.kind {
                SliceKind::Long => all.start + lane..all.end,
                SliceKind::Scattered(height) if lane >= height.into() => 0..0,
                SliceKind::Scattered(_) | SliceKind::Consecutive => all,
            }
        })
    }

    /// Calls `step` with each header of a slice, and with its columns and values. Padding gets the
    /// step's least column, which is sure to be in reach.
    #[inline]
    fn deal<I: Index>(&self, slice: &Slice, mut step: impl FnMut(u32, [I; LANES], [f64; LANES])) {
        let (mut lanes, Csr { columns, values, .. }) = (self.lanes(slice), self.csr);
        let (stride, last) =
            (if slice.kind == SliceKind::Long { LANES } else { 1 }, columns.len() - 1);
        let values = &values[..columns.len()];
        loop {
            let mut next = [0; LANES];
            for (next, lane) in next.iter_mut().zip(&lanes) {
                *next = select(lane.start < lane.end, columns[lane.start.min(last)], u32::MAX);
            }
            let least = next.into_iter().fold(u32::MAX, u32::min);
            if least == u32::MAX {
                return;
            }
            let base = least & !MASK_BITS;
            let (mut header, mut offsets, mut stored) = (base, [I::default(); LANES], [0.0; LANES]);
            for (index, lane) in lanes.iter_mut().enumerate() {
                let is_in_reach = next[index] <= base + I::LAST;
                header |= u32::from(is_in_reach) << index;
                offsets[index] = I::narrowed(select(is_in_reach, next[index], least) - base);
                let bits = values[lane.start.min(last)].to_bits();
                stored[index] = f64::from_bits(select(is_in_reach, bits, 0));
                lane.start += select(is_in_reach, stride, 0);
            }
            step(header, offsets, stored);
        }
    }

    pub(super) fn store<I: Index>(mut self) -> Slices<I> {
        if I::LAST == u16::LAST {
            self.slices
                .iter_mut()
                .zip(&self.narrow_steps)
                .for_each(|(it, &steps)| it.steps = steps);
        }
        let steps = self.slices.iter().map(|slice| slice.steps as usize).sum();
        let (mut headers, mut columns, mut values) =
            (Buffer::zeroed(steps), Buffer::zeroed(LANES * steps), Buffer::zeroed(LANES * steps));
        let mut room =
            headers.iter_mut().zip(columns.as_chunks_mut().0).zip(values.as_chunks_mut().0);
        for slice in &self.slices {
            self.deal(slice, |header, columns: [I; LANES], values: [f64; LANES]| {
                let ((to_header, to_columns), to_values) = room.next().expect("they were counted");
                (*to_header, *to_columns, *to_values) = (header, columns, values);
            });
        }
        Slices { slices: self.slices, headers, columns, values }
    }
}

/// Columns are stored as `I`.
pub(super) struct Slices<I> {
    pub(super) slices: Vec<Slice>,
    headers: Buffer<u32>,
    columns: Buffer<I>,
    pub(super) values: Buffer<f64>,
}

impl<I: Index> Slices<I> {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.slices)
            + size_of_val(&*self.headers)
            + (size_of::<I>() + 8) * self.values.len()
    }

    pub(super) fn steps(&self) -> StepReader<I> {
        let Self { headers, columns, values, .. } = self;
        StepReader { header: headers.as_ptr(), columns: columns.as_ptr(), values: values.as_ptr() }
    }
}

/// Goes through the steps of all the slices.
pub(super) struct StepReader<I> {
    header: *const u32,
    columns: *const I,
    values: *const f64,
}

pub(super) struct Step<I, V> {
    pub(super) base: usize,
    pub(super) mask: Mask,
    /// Eight of them. The padding's are columns of an entry too.
    pub(super) columns: *const I,
    pub(super) values: V,
}

impl<I: Index> StepReader<I> {
    /// # Safety
    ///
    /// A step is left, and the CPU has the instructions of `S`.
    #[inline(always)]
    pub(super) unsafe fn read<S: Simd, const UNCACHED: bool>(&mut self) -> Step<I, S::X8> {
        const STEPS_AHEAD: usize = 64;
        let Self { header, columns, values } = *self;
        if UNCACHED {
            // The misses on x fill the first-level cache's queue, so the matrix goes to the second.
            fetch_line::<false>(values.wrapping_add(LANES * STEPS_AHEAD).cast());
            fetch_line::<false>(columns.wrapping_add(LANES * STEPS_AHEAD).cast());
            fetch_line::<true>(header.wrapping_add(2 * STEPS_AHEAD).cast());
        } else {
            prefetch(values, LANES);
        }
        // SAFETY: each step has a header, and eight columns and values.
        unsafe {
            *self = Self {
                header: header.add(1),
                columns: columns.add(LANES),
                values: values.add(LANES),
            };
            let (base, mask) = ((*header & !MASK_BITS) as usize, *header);
            Step { base, mask, columns, values: Lanes::load(values) }
        }
    }
}

impl<I: Index, V: Lanes> Step<I, V> {
    /// `sums`, and each lane's term.
    ///
    /// # Safety
    ///
    /// `x` has an element for each column, and the CPU has the instructions of `V`.
    #[inline(always)]
    pub(super) unsafe fn add_terms(&self, sums: V, x: *const f64) -> V {
        // SAFETY: the caller's.
        unsafe {
            sums.add_product(self.values, V::gather(x.add(self.base), self.columns).keep(self.mask))
        }
    }
}

impl Slice {
    /// Turns the sums of the lanes into this slice's rows of y.
    ///
    /// # Safety
    ///
    /// `y` has an element for each row stored, and the CPU has the instructions of `V`.
    #[inline(always)]
    pub(super) unsafe fn finish<V: Lanes>(&self, operands: Operands, sums: V, y: *mut f64) {
        // SAFETY: the caller's.
        unsafe {
            let y = y.add(self.group as usize);
            let top = y.add(self.rows[0].into());
            match self.kind {
                SliceKind::Long => operands.finish(sums.sum(), &mut *top),
                SliceKind::Consecutive => operands.finish_lanes(sums, top, first(LANES)),
                SliceKind::Scattered(height) => {
                    let mut lanes = [0.0; LANES];
                    sums.store(lanes.as_mut_ptr());
                    for (&row, sum) in self.rows.iter().zip(lanes).take(height.into()) {
                        operands.finish(sum, &mut *y.add(row.into()));
                    }
                }
            }
        }
    }
}
