//! AVX2 and AVX-512.

// Each function is one unsafe operation, under the contract of `Lanes`.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::lanes::{Index, Lanes, Mask, Simd};
use super::pair::Pair;

pub(crate) struct Avx2;

impl Simd for Avx2 {
    type X4 = Ymm<false>;
    type X8 = Pair<Ymm<false>>;
}

pub(crate) fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("popcnt")
}

pub(crate) struct Avx512;

impl Simd for Avx512 {
    type X4 = Ymm<true>;
    type X8 = __m512d;
}

pub(crate) fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512bw")
}

/// Four lanes, masked by AVX-512's mask registers or else by vectors.
#[derive(Clone, Copy)]
pub(crate) struct Ymm<const MASK_REGISTERS: bool>(__m256d);

/// All ones in the lanes of the mask.
#[inline(always)]
unsafe fn spread(mask: Mask) -> __m256i {
    let bits = _mm256_setr_epi64x(1, 2, 4, 8);
    _mm256_cmpeq_epi64(_mm256_and_si256(_mm256_set1_epi32(mask as i32), bits), bits)
}

impl<const MASK_REGISTERS: bool> Lanes for Ymm<MASK_REGISTERS> {
    const LANES: usize = 4;
    const HAS_MASKS: bool = MASK_REGISTERS;

    #[inline(always)]
    unsafe fn splat(value: f64) -> Self {
        Self(_mm256_set1_pd(value))
    }

    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        Self(_mm256_loadu_pd(from))
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const f64, mask: Mask) -> Self {
        Self(if MASK_REGISTERS {
            _mm256_maskz_loadu_pd(mask as u8, from)
        } else {
            _mm256_maskload_pd(from, spread(mask))
        })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        _mm256_storeu_pd(to, self.0);
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut f64, mask: Mask) {
        if MASK_REGISTERS {
            _mm256_mask_storeu_pd(to, mask as u8, self.0);
        } else if mask & 0xf == 0xf {
            self.store(to);
        } else {
            // AVX2's masked store is microcoded on AMD's cores.
            let [a, b, c, d]: [f64; 4] = transmute(self.0);
            Pair(Pair(a, b), Pair(c, d)).store_masked(to, mask);
        }
    }

    #[inline(always)]
    unsafe fn gather<I: Index>(x: *const f64, columns: *const I) -> Self {
        let [a, b, c, d] = I::unpack(&*columns.cast());
        Self(_mm256_setr_pd(*x.add(a), *x.add(b), *x.add(c), *x.add(d)))
    }

    #[inline(always)]
    unsafe fn longer(lengths: *const u32, step: u32) -> Mask {
        let longer = _mm_cmpgt_epi32(_mm_loadu_si128(lengths.cast()), _mm_set1_epi32(step as i32));
        _mm_movemask_ps(_mm_castsi128_ps(longer)) as Mask
    }

    #[inline(always)]
    unsafe fn keep(self, mask: Mask) -> Self {
        Self(if MASK_REGISTERS {
            _mm256_maskz_mov_pd(mask as u8, self.0)
        } else {
            _mm256_and_pd(self.0, _mm256_castsi256_pd(spread(mask)))
        })
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(_mm256_add_pd(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn mul(self, other: Self) -> Self {
        Self(_mm256_mul_pd(self.0, other.0))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        Self(_mm256_fmadd_pd(a.0, b.0, self.0))
    }

    #[inline(always)]
    unsafe fn sum(self) -> f64 {
        let two = _mm_add_pd(_mm256_castpd256_pd128(self.0), _mm256_extractf128_pd::<1>(self.0));
        _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
    }
}

impl Lanes for __m512d {
    const LANES: usize = 8;
    const HAS_MASKS: bool = true;

    #[inline(always)]
    unsafe fn splat(value: f64) -> Self {
        _mm512_set1_pd(value)
    }

    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        _mm512_loadu_pd(from)
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const f64, mask: Mask) -> Self {
        _mm512_maskz_loadu_pd(mask as u8, from)
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        _mm512_storeu_pd(to, self);
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut f64, mask: Mask) {
        _mm512_mask_storeu_pd(to, mask as u8, self);
    }

    #[inline(always)]
    unsafe fn gather<I: Index>(x: *const f64, columns: *const I) -> Self {
        let Pair(low, high) = Pair::<Ymm<true>>::gather(x, columns);
        _mm512_insertf64x4::<1>(_mm512_castpd256_pd512(low.0), high.0)
    }

    #[inline(always)]
    unsafe fn longer(lengths: *const u32, step: u32) -> Mask {
        let lengths = _mm256_loadu_si256(lengths.cast());
        _mm256_cmpgt_epi32_mask(lengths, _mm256_set1_epi32(step as i32)).into()
    }

    #[inline(always)]
    unsafe fn keep(self, mask: Mask) -> Self {
        _mm512_maskz_mov_pd(mask as u8, self)
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        _mm512_add_pd(self, other)
    }

    #[inline(always)]
    unsafe fn mul(self, other: Self) -> Self {
        _mm512_mul_pd(self, other)
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        _mm512_fmadd_pd(a, b, self)
    }

    #[inline(always)]
    unsafe fn sum(self) -> f64 {
        _mm512_reduce_add_pd(self)
    }
}
