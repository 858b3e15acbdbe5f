//! Hacks, which is PSBLAS's word for slices of 32 rows.

use std::ops::Range;

/// The rows in a slice of HLL or HDIA.
pub(super) const HACK: usize = 32;

/// Cuts `range` into pieces of `size`, the last perhaps shorter.
pub(super) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
