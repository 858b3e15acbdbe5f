//! The storage of SELL-C-σ with C = 8: slices of eight rows of about the same length, by column.
//!
//! A step of a slice holds up to one entry for each lane, with columns counted from the step's own
//! base. An entry out of reach of that base waits for a later step. So 16 bits serve a matrix of any
//! bandwidth, as long as neighbouring rows have their columns in the same few places.

use std::ops::Range;

use crate::csr::CsrView;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::Operands;
use crate::format::cpu::simd::{Index, Lanes, Mask, Simd, fetch_line, first, prefetch};

pub(super) const LANES: usize = 8;
/// The low bits of a step's header are its mask, and the others its base.
pub(super) const MASK_BITS: u32 = 0xff;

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

/// Where each row's entries start and end in a block's arrays. Rows count from the first stored.
#[derive(Clone, Copy)]
pub(super) struct RowSpans<'a> {
    pub(super) starts: &'a [usize],
    pub(super) ends: &'a [usize],
}

impl<'a> RowSpans<'a> {
    /// All the entries of `rows`.
    pub(super) fn whole(csr: &CsrView<'a>, rows: Range<usize>) -> Self {
        Self { starts: &csr.starts[rows.clone()], ends: &csr.starts[rows.start + 1..=rows.end] }
    }

    #[inline]
    pub(super) fn of(self, row: usize) -> Range<usize> {
        self.starts[row]..self.ends[row]
    }
}

/// Columns are stored as `I`.
pub(super) struct Slices<I> {
    pub(super) slices: Vec<Slice>,
    pub(super) headers: Buffer<u32>,
    pub(super) columns: Buffer<I>,
    pub(super) values: Buffer<f64>,
}

impl<I: Index> Slices<I> {
    /// Stores the values. The masks say which lanes take their next entry in each step.
    pub(super) fn fill(&mut self, spans: RowSpans, values: &[f64]) {
        let mut steps = self.headers.iter().zip(self.values.as_chunks_mut::<LANES>().0);
        for slice in &self.slices {
            let mut next = slice.lanes(spans).map(|lane| lane.start);
            let stride = slice.stride();
            for (header, stored) in steps.by_ref().take(slice.steps as usize) {
                for lane in 0..LANES {
                    if header >> lane & 1 == 1 {
                        stored[lane] = values[next[lane]];
                        next[lane] += stride;
                    }
                }
            }
        }
    }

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
        // SAFETY: the step's columns, the padding's too, lie within x.
        unsafe {
            sums.add_product(self.values, V::gather(x.add(self.base), self.columns).keep(self.mask))
        }
    }
}

impl Slice {
    /// The entries of each lane. A lane takes every [`stride`](Self::stride)-th of them.
    #[inline]
    pub(super) fn lanes(&self, spans: RowSpans) -> [Range<usize>; LANES] {
        std::array::from_fn(|lane| {
            let all = spans.of(self.group as usize + usize::from(self.rows[lane]));
            match self.kind {
                SliceKind::Long => all.start + lane..all.end,
                SliceKind::Scattered(height) if lane >= height.into() => 0..0,
                SliceKind::Scattered(_) | SliceKind::Consecutive => all,
            }
        })
    }

    #[inline]
    pub(super) fn stride(&self) -> usize {
        if self.kind == SliceKind::Long { LANES } else { 1 }
    }

    /// Turns the sums of the lanes into this slice's rows of y.
    ///
    /// # Safety
    ///
    /// `y` has an element for each row stored, and the CPU has the instructions of `V`.
    #[inline(always)]
    pub(super) unsafe fn finish<V: Lanes>(&self, operands: Operands, sums: V, y: *mut f64) {
        // SAFETY: the slice's rows lie within y.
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
