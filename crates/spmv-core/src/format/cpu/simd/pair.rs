//! Wide vectors made of narrow ones.

// Each function is one unsafe operation, under the contract of `Lanes`.
#![allow(unsafe_op_in_unsafe_fn)]

use super::lanes::{Index, Lanes, Mask, Simd, first};

/// A lane for each row of a hack.
pub(crate) type X32<S> = Pair<Pair<<S as Simd>::X8>>;

/// The low lanes, then the high ones.
#[derive(Clone, Copy)]
pub(crate) struct Pair<V>(pub(crate) V, pub(crate) V);

impl<V: Lanes> Pair<V> {
    /// Whether to go without the mask: it covers every lane, and applying it would cost.
    #[inline(always)]
    fn can_ignore(mask: Mask) -> bool {
        !V::HAS_MASKS && !mask & first(Self::LANES) == 0
    }
}

impl<V: Lanes> Lanes for Pair<V> {
    const LANES: usize = 2 * V::LANES;
    const HAS_MASKS: bool = V::HAS_MASKS;

    #[inline(always)]
    unsafe fn splat(value: f64) -> Self {
        Self(V::splat(value), V::splat(value))
    }

    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        Self(V::load(from), V::load(from.add(V::LANES)))
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const f64, mask: Mask) -> Self {
        if Self::can_ignore(mask) {
            return Self::load(from);
        }
        let high = V::load_masked(from.wrapping_add(V::LANES), mask >> V::LANES);
        Self(V::load_masked(from, mask), high)
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        self.0.store(to);
        self.1.store(to.add(V::LANES));
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut f64, mask: Mask) {
        if Self::can_ignore(mask) {
            return self.store(to);
        }
        self.0.store_masked(to, mask);
        self.1.store_masked(to.wrapping_add(V::LANES), mask >> V::LANES);
    }

    #[inline(always)]
    unsafe fn gather<I: Index>(x: *const f64, columns: *const I) -> Self {
        Self(V::gather(x, columns), V::gather(x, columns.add(V::LANES)))
    }

    #[inline(always)]
    unsafe fn longer(lengths: *const u32, step: u32) -> Mask {
        V::longer(lengths, step) | V::longer(lengths.add(V::LANES), step) << V::LANES
    }

    #[inline(always)]
    unsafe fn keep(self, mask: Mask) -> Self {
        if Self::can_ignore(mask) {
            return self;
        }
        Self(self.0.keep(mask), self.1.keep(mask >> V::LANES))
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(self.0.add(other.0), self.1.add(other.1))
    }

    #[inline(always)]
    unsafe fn mul(self, other: Self) -> Self {
        Self(self.0.mul(other.0), self.1.mul(other.1))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        Self(self.0.add_product(a.0, b.0), self.1.add_product(a.1, b.1))
    }

    #[inline(always)]
    unsafe fn sum(self) -> f64 {
        self.0.add(self.1).sum()
    }
}
