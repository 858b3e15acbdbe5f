//! Runs of consecutive columns, which the layouts for finite elements share.

use super::simd::{Mask, first};

/// The most rows that are multiplied together.
pub(super) const TALLEST: usize = 8;
pub(super) const WIDEST: usize = 4;
/// A block keeps its mask in the low bits of its column.
pub(super) const MOST_COLUMNS: usize = 1 << (32 - WIDEST);

/// Up to four consecutive columns of a block row.
#[derive(Clone, Copy)]
pub(super) struct Block(u32);

impl Block {
    #[inline(always)]
    pub(super) fn column(self) -> usize {
        (self.0 >> WIDEST) as usize
    }

    #[inline(always)]
    pub(super) fn mask(self) -> Mask {
        self.0
    }

    #[inline(always)]
    pub(super) fn width(self) -> usize {
        (self.0 & first(WIDEST)).trailing_ones() as usize
    }
}

/// Cuts a block row's columns into blocks.
pub(super) fn blocks(mut columns: &[u32]) -> impl Iterator<Item = Block> {
    std::iter::from_fn(move || {
        let &start = columns.first()?;
        let mut width = 1;
        while width < WIDEST && columns.get(width) == Some(&(start + width as u32)) {
            width += 1;
        }
        columns = &columns[width..];
        Some(Block(start << WIDEST | first(width)))
    })
}

/// Evaluates `$work` with the constant `$name` set to a block row's height, so that its loops
/// over the rows are unrolled.
macro_rules! with_height {
    ($height:expr, $name:ident => $work:expr) => {
        match $height {
            1 => {
                const $name: usize = 1;
                $work
            }
            2 => {
                const $name: usize = 2;
                $work
            }
            3 => {
                const $name: usize = 3;
                $work
            }
            4 => {
                const $name: usize = 4;
                $work
            }
            5 => {
                const $name: usize = 5;
                $work
            }
            6 => {
                const $name: usize = 6;
                $work
            }
            7 => {
                const $name: usize = 7;
                $work
            }
            _ => {
                const $name: usize = 8;
                $work
            }
        }
    };
}

pub(super) use with_height;
