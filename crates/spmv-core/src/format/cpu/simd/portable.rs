//! Vectors of plain numbers, which the compiler maps to whatever the target has.

// Each function is one unsafe operation, under the contract of `Lanes`.
#![allow(unsafe_op_in_unsafe_fn)]

use super::lanes::{Index, Lanes, Mask, Simd};
use super::pair::Pair;

pub(crate) struct Portable;

impl Simd for Portable {
    type X4 = Pair<Pair<f64>>;
    type X8 = Pair<Self::X4>;

    #[inline(always)]
    fn add_product(sum: f64, a: f64, b: f64) -> f64 {
        sum + a * b
    }
}

impl Lanes for f64 {
    const LANES: usize = 1;
    const HAS_MASKS: bool = false;

    #[inline(always)]
    unsafe fn splat(value: f64) -> Self {
        value
    }

    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        *from
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const f64, mask: Mask) -> Self {
        if mask & 1 == 1 { *from } else { 0.0 }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        *to = self;
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut f64, mask: Mask) {
        if mask & 1 == 1 {
            *to = self;
        }
    }

    #[inline(always)]
    unsafe fn gather<I: Index>(x: *const f64, columns: *const I) -> Self {
        *x.add((*columns).into() as usize)
    }

    #[inline(always)]
    unsafe fn longer(lengths: *const u32, step: u32) -> Mask {
        Mask::from(*lengths > step)
    }

    #[inline(always)]
    unsafe fn keep(self, mask: Mask) -> Self {
        if mask & 1 == 1 { self } else { 0.0 }
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    unsafe fn mul(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        self + a * b
    }

    #[inline(always)]
    unsafe fn sum(self) -> f64 {
        self
    }
}
