//! Variable-block CSR (BCSR), for finite elements: consecutive rows with the same columns form a
//! block row, which is cut into small dense blocks.
//!
//! The sizes come from the matrix, block row by block row, so nodes may have any mix of unknowns and
//! nothing is padded.

use std::ops::Range;

use crate::csr::Csr;
use crate::format::buffer::Buffer;
use crate::format::cpu::layout::{Layout, Operands};
use crate::format::cpu::simd::{Lanes, Mask, Simd, first, prefetch};

const TALLEST: usize = 8;
const WIDEST: usize = 4;
/// A block keeps its mask in the low bits of its column.
pub(super) const MOST_COLUMNS: usize = 1 << (32 - WIDEST);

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

/// Up to four consecutive columns of a block row.
#[derive(Clone, Copy)]
pub(super) struct Block(u32);

impl Block {
    fn column(self) -> usize {
        (self.0 >> WIDEST) as usize
    }

    fn mask(self) -> Mask {
        self.0
    }

    fn width(self) -> usize {
        (self.0 & first(WIDEST)).count_ones() as usize
    }
}

/// Groups `rows` into block rows.
pub(super) fn block_rows(csr: &Csr, mut rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let top = rows.next()?;
        let alike = |&row: &usize| csr.row(row).0 == csr.row(top).0;
        rows.start += rows.clone().take(TALLEST - 1).take_while(alike).count();
        Some(top..rows.start)
    })
}

/// Cuts a block row's columns into blocks.
pub(super) fn blocks(mut columns: &[u32]) -> impl Iterator<Item = Block> {
    std::iter::from_fn(move || {
        let &start = columns.first()?;
        let width = columns.iter().take(WIDEST).zip(start..).filter(|&(&a, b)| a == b).count();
        columns = &columns[width..];
        Some(Block(start << WIDEST | first(width)))
    })
}

/// The entries of a row whose columns lie in `range`.
fn between(columns: &[u32], range: Range<usize>) -> Range<usize> {
    let below = |limit| columns.partition_point(|&column| (column as usize) < limit);
    below(range.start)..below(range.end)
}

impl VariableBcsr {
    /// `fold` needs a symmetric block.
    pub(super) fn new(csr: &Csr, rows: Range<usize>, fold: bool) -> Self {
        assert!(csr.cols <= MOST_COLUMNS);
        let mut values = Buffer::with_capacity(csr.span(rows.clone()).len());
        let (mut all_block_rows, mut all_blocks) = (Vec::new(), Vec::new());
        for block_row in block_rows(csr, rows.clone()) {
            let columns = csr.row(block_row.start).0;
            let mut store = |entries: Range<usize>| {
                let (mut entry, before) = (entries.start, all_blocks.len());
                for block in blocks(&columns[entries]) {
                    for start in &csr.starts[block_row.clone()] {
                        values.extend_by_few(&csr.values[start + entry..], block.width());
                    }
                    entry += block.width();
                    all_blocks.push(block);
                }
                (all_blocks.len() - before) as u32
            };
            let (folded, plain) = if fold {
                let lower = between(columns, rows.start..block_row.start);
                let upper = between(columns, block_row.end..rows.end);
                let plain = [0..lower.start, lower.end..upper.start, upper.end..columns.len()];
                (store(lower), plain.into_iter().map(store).sum())
            } else {
                (0, store(0..columns.len()))
            };
            all_block_rows.push(BlockRow { height: block_row.len() as u32, folded, plain });
        }
        Self {
            first_row: rows.start,
            is_folded: fold,
            block_rows: all_block_rows,
            blocks: all_blocks,
            values,
        }
    }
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
            // SAFETY: the caller's.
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
            // SAFETY: the caller's, and each block row leaves the cursor at the next.
            unsafe {
                match block_row.height {
                    1 => cursor.multiply::<S::X4, 1>(block_row),
                    2 => cursor.multiply::<S::X4, 2>(block_row),
                    3 => cursor.multiply::<S::X4, 3>(block_row),
                    4 => cursor.multiply::<S::X4, 4>(block_row),
                    5 => cursor.multiply::<S::X4, 5>(block_row),
                    6 => cursor.multiply::<S::X4, 6>(block_row),
                    7 => cursor.multiply::<S::X4, 7>(block_row),
                    _ => cursor.multiply::<S::X4, TALLEST>(block_row),
                }
            }
        }
    }

    fn values_mut(&mut self) -> Vec<&mut [f64]> {
        vec![&mut self.values]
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
