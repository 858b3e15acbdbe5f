//! Variable-block CSR (BCSR), for finite elements: consecutive rows with the same columns form a
//! block row, which is cut into small dense blocks.
//!
//! The sizes come from the matrix, block row by block row, so nodes may have any mix of unknowns and
//! nothing is padded.

use std::ops::Range;

use crate::csr::{CsrView, count_below};
use crate::format::buffer::Buffer;
use crate::format::cpu::dense_block::{Block, MOST_COLUMNS, TALLEST, WIDEST, blocks, with_height};
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::simd::{Lanes, Mask, Simd, fetch_line, first, prefetch};

pub(super) struct VariableBcsr {
    first_row: usize,
    is_folded: bool,
    block_rows: Vec<BlockRow>,
    blocks: Vec<Block>,
    /// Block after block, each by rows.
    values: Buffer<f64>,
}

struct BlockRow {
    height: u32,
    /// How many blocks come first that also stand for their transposes.
    folded: u32,
    plain: u32,
}

impl VariableBcsr {
    /// `fold` needs a symmetric block.
    pub(super) fn new(csr: &CsrView, rows: Range<usize>, fold: bool) -> Self {
        assert!(csr.cols <= MOST_COLUMNS);
        let (mut block_rows, mut all_blocks, mut stored) = (Vec::new(), Vec::new(), 0);
        for block_row in csr.alike_rows(rows.clone(), TALLEST) {
            let columns = csr.row(block_row.start).0;
            let mut store = |entries: Range<usize>| {
                let before = all_blocks.len();
                stored += block_row.len() * entries.len();
                all_blocks.extend(blocks(&columns[entries]));
                (all_blocks.len() - before) as u32
            };
            let (folded, plain) = if fold {
                let [inside, own, above, outside] =
                    [rows.start, block_row.start, block_row.end, rows.end]
                        .map(|limit| count_below(columns, limit));
                let folded = store(inside..own);
                (folded, store(0..inside) + store(own..above) + store(outside..columns.len()))
            } else {
                (0, store(0..columns.len()))
            };
            block_rows.push(BlockRow { height: block_row.len() as u32, folded, plain });
        }
        let values = Buffer::zeroed(stored);
        Self { first_row: rows.start, is_folded: fold, block_rows, blocks: all_blocks, values }
    }
}

/// Copies the values of a block row's blocks to `stored`, from the place `to` on. Returns the
/// place after them.
#[inline]
fn fill_block_row<const H: usize>(
    csr: &CsrView,
    top: usize,
    blocks: &[Block],
    stored: &mut [f64],
    mut to: usize,
) -> usize {
    let (columns, start) = (csr.row(top).0, csr.starts[top]);
    let mut place = 0;
    for block in blocks {
        // Half storage leaves gaps between the blocks, and changes their order.
        if columns.get(place) != Some(&(block.column() as u32)) {
            place = count_below(columns, block.column());
        }
        let width = block.width();
        prefetch(stored.as_ptr().wrapping_add(to), H * WIDEST);
        for row in 0..H {
            let from = &csr.values[start + row * columns.len() + place..];
            // Half storage skips half of each row, which defeats the hardware's prefetcher.
            fetch_line::<false>(from.as_ptr().wrapping_add(4 * H * columns.len()).cast());
            // A copy of fixed length is one instruction, where any other is a call. What it copies
            // too much is overwritten by the next.
            match (from.first_chunk::<WIDEST>(), stored[to..].first_chunk_mut()) {
                (Some(from), Some(room)) => *room = *from,
                _ => stored[to..to + width].copy_from_slice(&from[..width]),
            }
            to += width;
        }
        place += width;
    }
    to
}

/// A product's way through the arrays. x and y are both indexed as the source's rows are.
struct Cursor<'a> {
    operands: Operands<'a>,
    y: *mut f64,
    row: usize,
    block: *const Block,
    values: *const f64,
}

impl Cursor<'_> {
    /// # Safety
    ///
    /// As for [`Layout::multiply`], with the cursor at this block row, of height `H`.
    #[inline(always)]
    unsafe fn multiply<V: Lanes, const H: usize>(&mut self, block_row: &BlockRow) {
        let x = self.operands.x.as_ptr();
        // SAFETY: the block row's rows lie within y and, if it is folded, within x.
        unsafe {
            let mut sums = [V::splat(0.0); H];
            if block_row.folded > 0 {
                let mut own = sums;
                for (i, own) in own.iter_mut().enumerate() {
                    *own = V::splat(self.operands.alpha * *x.add(self.row + i));
                }
                self.add_blocks(block_row.folded, &mut sums, Some(&own));
            }
            self.add_blocks(block_row.plain, &mut sums, None);
            for sum in sums {
                self.operands.finish(sum.sum(), &mut *self.y.wrapping_add(self.row));
                self.row += 1;
            }
        }
    }

    /// Adds the terms of the next `count` blocks to the sums. Given α times the block row's `own`
    /// elements of x, it also adds the terms of their transposes to y.
    ///
    /// # Safety
    ///
    /// As for [`Self::multiply`], with so many blocks left in the block row.
    #[inline(always)]
    unsafe fn add_blocks<V: Lanes, const H: usize>(
        &mut self,
        count: u32,
        sums: &mut [V; H],
        own: Option<&[V; H]>,
    ) {
        for _ in 0..count {
            // SAFETY: the block row has this block, and the cursor is at its values.
            unsafe {
                let block = *self.block;
                self.block = self.block.add(1);
                match block.width() {
                    // The widths along a lone row are too irregular to branch on.
                    width if V::HAS_MASKS || H == 1 => {
                        self.add_block(block.column(), width, block.mask(), sums, own)
                    }
                    // A constant mask is compiled away.
                    1 => self.add_block(block.column(), 1, first(1), sums, own),
                    2 => self.add_block(block.column(), 2, first(2), sums, own),
                    3 => self.add_block(block.column(), 3, first(3), sums, own),
                    _ => self.add_block(block.column(), WIDEST, first(WIDEST), sums, own),
                }
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::add_blocks`], with the place of the block whose values are next.
    #[inline(always)]
    unsafe fn add_block<V: Lanes, const H: usize>(
        &mut self,
        column: usize,
        width: usize,
        mask: Mask,
        sums: &mut [V; H],
        own: Option<&[V; H]>,
    ) {
        prefetch(self.values, H * WIDEST);
        // SAFETY: a block has `H` rows of values, as wide as its mask, and its columns lie within x.
        // A folded block's columns are rows of this segment, whose y is finished.
        unsafe {
            let xs = V::load_masked(self.operands.x.as_ptr().add(column), mask);
            let mut image = V::splat(0.0);
            for i in 0..H {
                let row = V::load_masked(self.values.add(i * width), mask);
                sums[i] = sums[i].add_product(row, xs);
                if let Some(own) = own {
                    image = image.add_product(row, own[i]);
                }
            }
            if own.is_some() {
                let y = self.y.wrapping_add(column);
                V::load_masked(y, mask).add(image).store_masked(y, mask);
            }
            self.values = self.values.add(H * width);
        }
    }
}

impl Layout for VariableBcsr {
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, operands: Operands, y: &mut [f64]) {
        let mut cursor = Cursor {
            operands,
            y: y.as_mut_ptr().wrapping_sub(self.first_row),
            row: self.first_row,
            block: self.blocks.as_ptr(),
            values: self.values.as_ptr(),
        };
        for block_row in &self.block_rows {
            let blocks = (2 * block_row.folded + block_row.plain) as usize;
            operands.progress.advance(blocks * block_row.height as usize * WIDEST);
            prefetch(cursor.block, 1);
            prefetch(block_row, 1);
            prefetch(cursor.y.wrapping_add(cursor.row), 1);
            prefetch(operands.x.as_ptr().wrapping_add(cursor.row), 1);
            // SAFETY: x and y fit the rows, and each block row leaves the cursor at the next.
            unsafe { with_height!(block_row.height, H => cursor.multiply::<S::X4, H>(block_row)) }
        }
    }

    fn fill(&mut self, csr: &CsrView, rows: Range<usize>) {
        let (mut top, mut blocks, mut to) = (rows.start, &self.blocks[..], 0);
        let stored = &mut self.values[..];
        for block_row in &self.block_rows {
            let (own, rest) = blocks.split_at((block_row.folded + block_row.plain) as usize);
            to =
                with_height!(block_row.height, H => fill_block_row::<H>(csr, top, own, stored, to));
            top += block_row.height as usize;
            blocks = rest;
        }
    }

    fn is_folded(&self) -> bool {
        self.is_folded
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.block_rows) + size_of_val(&*self.blocks) + size_of_val(&*self.values)
    }

    fn summary(&self) -> &'static str {
        if self.is_folded {
            "half-stored dense blocks (symmetric, and neighbouring rows share columns)"
        } else {
            "dense blocks (neighbouring rows share columns)"
        }
    }
}
