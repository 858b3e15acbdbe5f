//! Half storage: an entry below the diagonal also stands for its mirror image.
//!
//! Only pairs with both ends in one segment are folded. So a segment still writes only its own
//! rows of y, and threads need neither locks nor private copies.

use std::ops::Range;

use crate::csr::Csr;
use crate::format::buffer::Buffer;

/// Whether the square block `rows × rows`, with these values, equals its transpose bit for bit.
pub(super) fn is_symmetric(csr: &Csr, values: &[f64], rows: Range<usize>) -> bool {
    all_pairs(csr, rows, |entry, image| values[entry].to_bits() == values[image].to_bits())
}

/// Whether the block's pattern is symmetric, and `accept` takes each entry below the diagonal with
/// its mirror image.
pub(super) fn all_pairs(
    csr: &Csr,
    rows: Range<usize>,
    mut accept: impl FnMut(usize, usize) -> bool,
) -> bool {
    if rows.end > csr.cols {
        return false;
    }
    // Going down the rows meets the images of a row's upper entries in their own order. So each
    // row needs only the place of its first upper entry that has not been met yet.
    let mut buffer = Buffer::<u32>::zeroed(rows.len());
    let unmet = &mut buffer[..];
    for row in rows.clone() {
        let mut passed: u32 = 0;
        for &column in csr.row(row).0.iter().take_while(|&&column| column as usize <= row) {
            let entry = csr.starts[row] + passed as usize;
            passed += 1;
            let column = column as usize;
            if (rows.start..row).contains(&column) {
                let place = &mut unmet[column - rows.start];
                let image = csr.starts[column] + *place as usize;
                if image == csr.starts[column + 1]
                    || csr.columns[image] as usize != row
                    || !accept(entry, image)
                {
                    return false;
                }
                *place += 1;
            }
        }
        unmet[row - rows.start] = passed;
    }
    let is_outside = |&column: &u32| column as usize >= rows.end;
    rows.clone()
        .zip(unmet)
        .all(|(row, place)| csr.row(row).0.get(*place as usize).is_none_or(is_outside))
}
