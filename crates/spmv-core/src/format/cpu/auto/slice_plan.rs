//! Decides which rows share a slice of SELL-C-σ, and lays out their columns.

use std::ops::Range;

use super::slices::{LANES, MASK_BITS, RowSpans, Slice, SliceKind, Slices};
use crate::format::buffer::Buffer;
use crate::format::cpu::simd::Index;
use crate::format::hack::pieces;

/// A row this long gets a slice to itself, so that it pads no others.
const LONG: usize = 64;

/// Which rows share a slice, before anything is stored. Empty rows are in none.
pub(super) struct SlicePlan<'a> {
    columns: &'a [u32],
    spans: RowSpans<'a>,
    pub(super) has_empty_rows: bool,
    slices: Vec<Slice>,
    /// The steps of each slice under 16-bit columns.
    narrow_steps: Vec<u32>,
}

impl<'a> SlicePlan<'a> {
    /// Sorts each `sigma` rows by length.
    pub(super) fn new(columns: &'a [u32], spans: RowSpans<'a>, sigma: usize) -> Self {
        let (slices, narrow_steps) = (Vec::new(), Vec::new());
        let mut plan = Self { columns, spans, has_empty_rows: false, slices, narrow_steps };
        let mut by_length = std::array::from_fn(|_| Vec::new());
        for group in pieces(0..spans.starts.len(), sigma) {
            plan.add_group(group, &mut by_length);
        }
        plan
    }

    /// Whether 16-bit columns pay. They save a sixth of a step's bytes, and may add steps.
    pub(super) fn is_narrow(&self) -> bool {
        let wide: usize = self.slices.iter().map(|slice| slice.steps as usize).sum();
        let narrow: usize = self.narrow_steps.iter().map(|&steps| steps as usize).sum();
        10 * narrow <= 11 * wide
    }

    fn add_group(&mut self, rows: Range<usize>, by_length: &mut [Vec<u16>; LONG]) {
        let group = rows.start as u32;
        by_length.iter_mut().for_each(Vec::clear);
        for (offset, row) in (0..).zip(rows.clone()) {
            match self.spans.of(row).len() {
                0 => self.has_empty_rows = true,
                short @ ..LONG => by_length[short].push(offset),
                long => {
                    self.add_slice(SliceKind::Long, group, [offset; LANES], long.div_ceil(LANES))
                }
            }
        }
        for members in by_length.concat().rchunks(LANES) {
            let mut offsets = [0; LANES];
            offsets[..members.len()].copy_from_slice(members);
            let kind = match offsets.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
                true => SliceKind::Consecutive,
                false => SliceKind::Scattered(members.len() as u8),
            };
            let longest = rows.start + usize::from(members[members.len() - 1]);
            self.add_slice(kind, group, offsets, self.spans.of(longest).len());
        }
    }

    fn add_slice(&mut self, kind: SliceKind, group: u32, rows: [u16; LANES], steps: usize) {
        let last_column = self.slices.last().map_or(0, |slice| slice.last_column);
        let mut slice = Slice { kind, group, rows, steps: steps as u32, last_column };
        let lanes = slice.lanes(self.spans);
        let (least, greatest) = self.column_range(&lanes);
        if kind != SliceKind::Long {
            slice.last_column = last_column.max(greatest);
        }
        let mut narrow_steps = slice.steps;
        if greatest - (least & !MASK_BITS) > u16::LAST {
            narrow_steps = 0;
            self.deal::<u16>(lanes, slice.stride(), |_, _| narrow_steps += 1);
        }
        self.slices.push(slice);
        self.narrow_steps.push(narrow_steps);
    }

    #[inline]
    fn column_range(&self, lanes: &[Range<usize>; LANES]) -> (u32, u32) {
        let (mut least, mut greatest) = (u32::MAX, 0);
        for lane in lanes.iter().filter(|lane| !lane.is_empty()) {
            least = least.min(self.columns[lane.start]);
            greatest = greatest.max(self.columns[lane.end - 1]);
        }
        (least, greatest)
    }

    /// Calls `step` with each header of a slice, and with its columns. Padding gets the step's
    /// least column, which is sure to be in reach.
    #[inline]
    fn deal<I: Index>(
        &self,
        mut lanes: [Range<usize>; LANES],
        stride: usize,
        mut step: impl FnMut(u32, [I; LANES]),
    ) {
        use std::hint::select_unpredictable as select;
        let last = self.columns.len() - 1;
        loop {
            let mut next = [0; LANES];
            for (next, lane) in next.iter_mut().zip(&lanes) {
                *next = select(lane.start < lane.end, self.columns[lane.start.min(last)], u32::MAX);
            }
            let least = next.into_iter().fold(u32::MAX, u32::min);
            if least == u32::MAX {
                return;
            }
            let base = least & !MASK_BITS;
            let (mut header, mut offsets) = (base, [I::default(); LANES]);
            for (index, lane) in lanes.iter_mut().enumerate() {
                let is_in_reach = next[index] <= base + I::LAST;
                header |= u32::from(is_in_reach) << index;
                offsets[index] = I::narrowed(select(is_in_reach, next[index], least) - base);
                lane.start += select(is_in_reach, stride, 0);
            }
            step(header, offsets);
        }
    }

    /// Like [`deal`](Self::deal), and faster, where one base reaches all of a slice's columns.
    #[inline]
    fn copy<I: Index>(
        &self,
        lanes: [Range<usize>; LANES],
        stride: usize,
        least: u32,
        headers: &mut [u32],
        offsets: &mut [[I; LANES]],
    ) {
        let base = least & !MASK_BITS;
        headers.fill(base);
        for (index, lane) in lanes.into_iter().enumerate() {
            // Padding repeats the lane's last column, whose element of x is in the cache already.
            let (mut entry, mut column) = (lane.start, least);
            for (header, offsets) in headers.iter_mut().zip(offsets.iter_mut()) {
                if entry < lane.end {
                    column = self.columns[entry];
                    *header |= 1 << index;
                    entry += stride;
                }
                offsets[index] = I::narrowed(column - base);
            }
        }
    }

    /// Lays out the columns, and makes room for the values.
    pub(super) fn store<I: Index>(mut self) -> Slices<I> {
        if I::LAST == u16::LAST {
            for (slice, &steps) in self.slices.iter_mut().zip(&self.narrow_steps) {
                slice.steps = steps;
            }
        }
        let steps = self.slices.iter().map(|slice| slice.steps as usize).sum();
        let (mut headers, mut columns) = (Buffer::zeroed(steps), Buffer::zeroed(LANES * steps));
        let (all_headers, all_offsets) = (&mut headers[..], columns.as_chunks_mut().0);
        let mut done = 0;
        for slice in &self.slices {
            let (lanes, own) = (slice.lanes(self.spans), done..done + slice.steps as usize);
            let (least, greatest) = self.column_range(&lanes);
            if greatest - (least & !MASK_BITS) <= I::LAST {
                let (headers, offsets) =
                    (&mut all_headers[own.clone()], &mut all_offsets[own.clone()]);
                self.copy(lanes, slice.stride(), least, headers, offsets);
                done = own.end;
            } else {
                self.deal(lanes, slice.stride(), |header, offsets| {
                    (all_headers[done], all_offsets[done]) = (header, offsets);
                    done += 1;
                });
            }
        }
        Slices { slices: self.slices, headers, columns, values: Buffer::zeroed(LANES * steps) }
    }
}
