//! The vector operations of the kernels, for each instruction set.

mod lanes;
mod pair;
mod portable;
mod prefetch;
#[cfg(target_arch = "x86_64")]
pub(super) mod x86;

pub(super) use lanes::{Index, Lanes, Mask, Simd, first};
pub(super) use pair::X32;
pub(super) use portable::Portable;
pub(super) use prefetch::{fetch_line, prefetch, prefetch_along, prefetch_far};
