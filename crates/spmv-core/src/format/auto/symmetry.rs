//! Half storage: an entry below the diagonal also stands for its mirror image.
//!
//! Only pairs with both ends in one segment are folded. So a segment still writes only its own
//! rows of y, and threads need neither locks nor private copies.

use std::ops::Range;

use crate::csr::Csr;

/// Whether the square block `rows × rows` equals its transpose, bit for bit.
pub(super) fn is_symmetric(csr: &Csr, rows: Range<usize>) -> bool {
    if rows.end > csr.cols {
        return false;
    }
    // Going down the rows meets the images of a row's upper entries in their own order.
    let mut unmatched: Vec<Range<usize>> = Vec::with_capacity(rows.len());
    for row in rows.clone() {
        let (columns, values) = csr.row(row);
        let lower = between(columns, rows.start..row);
        for (&column, value) in columns[lower.clone()].iter().zip(&values[lower]) {
            let is_image = |entry: usize| {
                csr.columns[entry] as usize == row && csr.values[entry].to_bits() == value.to_bits()
            };
            if !unmatched[column as usize - rows.start].next().is_some_and(is_image) {
                return false;
            }
        }
        let upper = between(columns, row + 1..rows.end);
        unmatched.push(csr.starts[row] + upper.start..csr.starts[row] + upper.end);
    }
    unmatched.iter().all(Range::is_empty)
}

/// The entries of a row whose columns lie in `range`.
#[inline]
pub(super) fn between(columns: &[u32], range: Range<usize>) -> Range<usize> {
    // Counting vectorises, and beats a binary search on rows of any usual length.
    let below = |limit| columns.iter().map(|&column| u32::from(column < limit as u32)).sum::<u32>();
    below(range.start) as usize..below(range.end) as usize
}
