//! The dense blocks of a matrix whose values stay in their owner's array.
//!
//! A matrix of dense blocks spends nearly all its bytes on values, and those already lie in runs.
//! So an index of the blocks gives most of what a converted copy would, at a twentieth of the
//! memory, and new values cost nothing.

use std::ops::Range;

use super::dense_block::{Block, MOST_COLUMNS, WIDEST, blocks};
use super::simd::{Lanes, fetch_line};

/// How many rows ahead of the work the values are prefetched.
const ROWS_AHEAD: usize = 24;
/// The same in values, where the rows adjoin. Rows of unequal lengths would otherwise leave gaps.
const VALUES_AHEAD: isize = 768;
/// How many blocks ahead x is prefetched, since on a mesh the hardware cannot guess the columns.
const BLOCKS_AHEAD: usize = 48;

/// Rows that have the same columns.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) height: u32,
    /// Of each of its rows.
    entries: u32,
    /// Its place in the list of all blocks.
    first_block: u32,
    blocks: u32,
}

#[derive(Default)]
pub(super) struct BlockIndex {
    pub(super) nodes: Vec<Node>,
    blocks: Vec<Block>,
    /// Where each row's values start.
    starts: Vec<u32>,
    /// Of all rows together.
    entries: usize,
    /// Whether the rows fill their part of the values. One triangle of a matrix does not.
    rows_adjoin: bool,
}

impl BlockIndex {
    /// Whether 32 bits can number the entries and the blocks' columns.
    pub(super) fn can_index(cols: usize, entries: usize) -> bool {
        cols <= MOST_COLUMNS && entries <= u32::MAX as usize
    }

    /// Adds the next rows. Each has these columns, and its values from one of `starts` on.
    pub(super) fn add_node(
        &mut self,
        columns: &[u32],
        starts: impl ExactSizeIterator<Item = usize>,
    ) {
        let (height, first_block) = (starts.len() as u32, self.blocks.len() as u32);
        self.blocks.extend(blocks(columns));
        self.starts.extend(starts.map(|start| start as u32));
        let blocks = self.blocks.len() as u32 - first_block;
        self.nodes.push(Node { height, entries: columns.len() as u32, first_block, blocks });
        self.entries += height as usize * columns.len();
        if let [first, .., last] = self.starts[..] {
            self.rows_adjoin = 4 * self.entries >= 3 * first.abs_diff(last) as usize;
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.nodes) + size_of_val(&*self.blocks) + size_of_val(&*self.starts)
    }

    /// The rows of the node at `top`, ready to be multiplied.
    ///
    /// # Safety
    ///
    /// `node` is that of this index at row `top`, and has `H` rows. `values` is the owner's array.
    #[inline(always)]
    pub(super) unsafe fn rows<const H: usize, const BACKWARD: bool>(
        &self,
        node: Node,
        top: usize,
        values: *const f64,
    ) -> NodeRows<'_, H> {
        let blocks: Range<usize> =
            node.first_block as usize..(node.first_block + node.blocks) as usize;
        let ahead = ROWS_AHEAD.next_multiple_of(H);
        let later = if BACKWARD {
            top.saturating_sub(ahead)
        } else {
            (top + ahead).min(self.starts.len() - H)
        };
        let later_blocks = if BACKWARD {
            blocks.start.saturating_sub(BLOCKS_AHEAD)
        } else {
            (blocks.start + BLOCKS_AHEAD).min(self.blocks.len() - blocks.len())
        };
        let mut own = [values; H];
        // SAFETY: the index has these rows and blocks, and each row starts within the values.
        unsafe {
            let start = |row: usize| *self.starts.get_unchecked(row) as isize;
            for (row, own) in own.iter_mut().enumerate() {
                *own = values.offset(start(top + row));
            }
            let distance = start(later) - start(top);
            NodeRows {
                later_blocks: self.blocks.get_unchecked(later_blocks..later_blocks + blocks.len()),
                blocks: self.blocks.get_unchecked(blocks),
                entries: node.entries as usize,
                own,
                ahead: if self.rows_adjoin { distance.signum() * VALUES_AHEAD } else { distance },
            }
        }
    }
}

pub(super) struct NodeRows<'a, const H: usize> {
    blocks: &'a [Block],
    /// As many again, whose x will be needed soon.
    later_blocks: &'a [Block],
    pub(super) entries: usize,
    /// The first value of each row.
    pub(super) own: [*const f64; H],
    /// How far on the values of rows lie that will be needed soon.
    ahead: isize,
}

impl<const H: usize> NodeRows<'_, H> {
    /// Adds each row's terms to its sum. `BACKWARD` takes the last column first, so that a sweep
    /// needs its newest results last.
    ///
    /// # Safety
    ///
    /// x has an element for each column, and the CPU has the instructions of `V`.
    #[inline(always)]
    pub(super) unsafe fn add_terms<V: Lanes, const BACKWARD: bool>(
        &self,
        sums: &mut [V; H],
        x: *const f64,
    ) {
        let mut at = if BACKWARD { self.entries } else { 0 };
        for step in 0..self.blocks.len() {
            let place = if BACKWARD { self.blocks.len() - 1 - step } else { step };
            let block = self.blocks[place];
            fetch_line::<false>(x.wrapping_add(self.later_blocks[place].column()).cast());
            if BACKWARD {
                at -= block.width();
            }
            // SAFETY: the block's mask covers its own values and columns alone.
            unsafe {
                let x = x.add(block.column());
                if block.width() == WIDEST {
                    self.add_block(
                        sums,
                        at,
                        V::load(x),
                        #[inline(always)]
                        |values| V::load(values),
                    );
                } else {
                    let xs = V::load_masked(x, block.mask());
                    self.add_block(
                        sums,
                        at,
                        xs,
                        #[inline(always)]
                        |values| V::load_masked(values, block.mask()),
                    );
                }
            }
            if !BACKWARD {
                at += block.width();
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::add_terms`], with a block at the place `at` of the rows.
    #[inline(always)]
    unsafe fn add_block<V: Lanes>(
        &self,
        sums: &mut [V; H],
        at: usize,
        xs: V,
        load: impl Fn(*const f64) -> V,
    ) {
        for (sum, own) in sums.iter_mut().zip(self.own) {
            fetch_line::<false>(own.wrapping_add(at).wrapping_offset(self.ahead).cast());
            // SAFETY: each row has the block.
            *sum = unsafe { sum.add_product(load(own.add(at)), xs) };
        }
    }

    /// Adds the terms of the transpose to y, given these rows' elements of x.
    ///
    /// # Safety
    ///
    /// y has an element for each column, and the CPU has the instructions of `V`.
    #[inline(always)]
    pub(super) unsafe fn add_images<V: Lanes>(&self, xs: &[V; H], y: *mut f64) {
        let mut at = 0;
        for block in self.blocks {
            // SAFETY: the block's mask covers its own values and columns alone.
            unsafe {
                let mut terms = V::splat(0.0);
                for (&x, row) in xs.iter().zip(self.own) {
                    fetch_line::<false>(row.add(at).wrapping_offset(self.ahead).cast());
                    terms = terms.add_product(V::load_masked(row.add(at), block.mask()), x);
                }
                let y = y.add(block.column());
                V::load_masked(y, block.mask()).add(terms).store_masked(y, block.mask());
            }
            at += block.width();
        }
    }
}
