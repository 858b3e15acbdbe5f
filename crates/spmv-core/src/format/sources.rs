//! Puts new values into any of the GPU's layouts, without knowing it.
//!
//! A block whose values are the numbers of its entries is converted like any other. Each stored
//! value then says which entry belongs in its place.

use super::buffer::Buffer;
use crate::csr::Csr;
use crate::error::{Error, Result};

/// What [`numbered`] and [`sources`] take for each entry, beside the layout.
pub(crate) const NUMBERING_BYTES: f64 = 24.0;

/// Refuses a block whose entries 32 bits cannot number.
pub(crate) fn check_numbering(csr: &Csr) -> Result<()> {
    if u32::try_from(csr.entries()).is_err() {
        let error = Error::unsupported("new values need fewer than 2³² entries on each rank");
        return Err(error.with_remedy("use more ranks, or make a new operator"));
    }
    Ok(())
}

/// The pattern of `csr`, with the values 1, 2, 3 and on. That leaves 0 for padding.
pub(crate) fn numbered(csr: &Csr) -> Csr {
    Csr {
        cols: csr.cols,
        starts: csr.starts.clone(),
        columns: csr.columns.clone(),
        values: (1..=csr.entries() as u32).map(f64::from).collect(),
    }
}

/// The entry that each place of one array of a layout holds, from the array as a [`numbered`] block
/// left it. Padding gets an entry past any last one.
pub(crate) fn sources(numbers: &[f64]) -> Buffer<u32> {
    let mut sources = Buffer::zeroed(numbers.len());
    sources.iter_mut().zip(numbers).for_each(|(to, &number)| *to = (number as u32).wrapping_sub(1));
    sources
}

/// What belongs in a place whose source is `entry`.
#[inline(always)]
pub(crate) fn value_of(values: &[f64], entry: u32) -> f64 {
    *values.get(entry as usize).unwrap_or(&0.0)
}
