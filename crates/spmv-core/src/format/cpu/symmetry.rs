//! Half storage: an entry below the diagonal also stands for its mirror image.
//!
//! Only pairs with both ends in one segment are folded. So a segment still writes only its own
//! rows of y, and threads need neither locks nor private copies.

use std::ops::Range;

use crate::csr::{CsrView, count_below};
use crate::format::cpu::simd::prefetch_far;

/// Whether the square block `rows × rows` equals its transpose bit for bit.
///
/// Looking up each entry's image would wait for memory every time. So each entry is hashed with its
/// value and its unordered pair of indices, and the sums of the two triangles are compared. An
/// unsymmetric block passes with a chance of about 2⁻⁶⁴.
pub(super) fn is_symmetric(csr: &CsrView, rows: Range<usize>) -> bool {
    // Most unsymmetric blocks show it in their first corner.
    const CORNER: usize = 256;
    let corner = rows.start..rows.end.min(rows.start + CORNER);
    rows.end <= csr.cols && triangles_hash_alike(csr, corner) && triangles_hash_alike(csr, rows)
}

fn triangles_hash_alike(csr: &CsrView, rows: Range<usize>) -> bool {
    let mut balance = 0_u64;
    for row in rows.clone() {
        let (columns, values) = csr.row(row);
        prefetch_far(values.as_ptr(), values.len());
        let inside = count_below(columns, rows.start)..count_below(columns, rows.end);
        for (&column, value) in columns[inside.clone()].iter().zip(&values[inside]) {
            let (row, column) = (row as u64, u64::from(column));
            let hash = hash(row.min(column) << 32 | row.max(column), value.to_bits());
            // Each entry adds its hash below the diagonal, and takes it away above.
            let sign = u64::from(column < row).wrapping_sub(u64::from(column > row));
            balance = balance.wrapping_add(hash.wrapping_mul(sign));
        }
    }
    balance == 0
}

/// The folded multiplication of wyhash. A value would have to be one particular NaN to zero it.
#[inline(always)]
fn hash(indices: u64, value: u64) -> u64 {
    let key = indices.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ 0xd6e8_feb8_6659_fd93;
    let product = u128::from(key) * u128::from(value ^ 0x7ff6_1d64_78bd_642f);
    product as u64 ^ (product >> 64) as u64
}
