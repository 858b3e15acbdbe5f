//! The few vector operations that the kernels are written in, and the choice among their
//! implementations.

mod pair;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::buffer::CACHE_LINE;
use super::layout::{Kernel, Product};
use pair::Pair;

/// Bit `i` stands for lane `i`. Bits past the last lane are ignored.
pub(super) type Mask = u32;

/// A mask of the first `lanes` lanes, or of all if there are fewer.
#[inline(always)]
pub(super) fn first(lanes: usize) -> Mask {
    ((1u64 << lanes.min(32)) - 1) as Mask
}

/// A stored column number.
pub(super) trait Index: Copy + Default + Into<u32> + Send + Sync + 'static {
    /// For a column that fits.
    fn narrowed(column: u32) -> Self;

    /// Four columns, in as few loads as can be: loads are what a gather runs out of.
    #[cfg(target_arch = "x86_64")]
    fn unpack(columns: &[Self; 4]) -> [usize; 4];
}

impl Index for u16 {
    fn narrowed(column: u32) -> Self {
        column as Self
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn unpack(columns: &[Self; 4]) -> [usize; 4] {
        let bits: u64 = bytemuck::cast(*columns);
        let (low, high) = (bits as u32, (bits >> 32) as u32);
        [low & 0xffff, low >> 16, high & 0xffff, high >> 16].map(|column| column as usize)
    }
}

impl Index for u32 {
    fn narrowed(column: u32) -> Self {
        column
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn unpack(columns: &[Self; 4]) -> [usize; 4] {
        let [low, high]: [u64; 2] = bytemuck::cast(*columns);
        [low & 0xffff_ffff, low >> 32, high & 0xffff_ffff, high >> 32].map(|column| column as usize)
    }
}

/// Lanes of `f64`.
///
/// # Safety
///
/// Every function needs a CPU with the type's instructions, and pointers that are valid for the
/// lanes it touches. Lanes outside a mask are not touched.
pub(super) trait Vector: Copy {
    const LANES: usize;
    /// Whether a mask costs nothing. If it does not, a branch that avoids it pays.
    const HAS_MASKS: bool;

    unsafe fn splat(value: f64) -> Self;
    unsafe fn load(from: *const f64) -> Self;
    /// Zero outside the mask.
    unsafe fn load_masked(from: *const f64, mask: Mask) -> Self;
    unsafe fn store(self, to: *mut f64);
    unsafe fn store_masked(self, to: *mut f64, mask: Mask);
    /// `x[columns[i]]` in lane `i`, by plain loads: gather instructions are slower on AMD's cores,
    /// and on Intel's with the Downfall microcode.
    unsafe fn gather<I: Index>(x: *const f64, columns: *const I) -> Self;
    /// The lanes `i` with `lengths[i] > step`, both below 2³¹.
    unsafe fn longer(lengths: *const u32, step: u32) -> Mask;
    /// Zero outside the mask, whatever was there.
    unsafe fn keep(self, mask: Mask) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    /// `self + a * b`
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
    unsafe fn sum(self) -> f64;
}

/// An instruction set's vectors of 4 and 8 lanes.
pub(super) trait Simd {
    type X4: Vector;
    type X8: Vector;
}

/// A lane for each row of a hack.
pub(super) type X32<S> = Pair<Pair<<S as Simd>::X8>>;

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Isa(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Isa {
    /// Best first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(Level::Avx2),
            Some(Level::Portable),
        ];
        levels.into_iter().flatten().map(Self)
    }

    pub(super) fn best() -> Self {
        Self::available().next().unwrap_or(Self(Level::Portable))
    }

    pub(super) fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "AVX2",
            Level::Portable => "portable",
        }
    }

    /// Runs the kernel as compiled for this instruction set.
    ///
    /// # Safety
    ///
    /// The vectors are as [`Kernel::multiply`] needs them.
    pub(super) unsafe fn run(self, kernel: &impl Kernel, product: Product, y: &mut [f64]) {
        // SAFETY: an `Isa` is made only for instructions that the CPU has.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => x86::with_avx512(kernel, product, y),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => x86::with_avx2(kernel, product, y),
                Level::Portable => kernel.multiply::<portable::Portable>(product, y),
            }
        }
    }
}

/// Asks for the `count` items that a stream now at `position` will reach shortly.
#[inline(always)]
pub(super) fn prefetch<T>(position: *const T, count: usize) {
    for line in 0..(count * size_of::<T>()).div_ceil(CACHE_LINE) {
        fetch_line::<true>(position.cast::<u8>().wrapping_add((8 + line) * CACHE_LINE));
    }
}

/// Like [`prefetch`], for a kernel that does little but wait for memory. Fetching into the second
/// cache level lets more lines be under way at once.
#[inline(always)]
pub(super) fn prefetch_far<T>(position: *const T, count: usize) {
    const PAGE: usize = 4096;
    for line in 0..(count * size_of::<T>()).div_ceil(CACHE_LINE) {
        fetch_line::<false>(position.cast::<u8>().wrapping_add((20 + line) * CACHE_LINE));
    }
    // Once a page, touch a much later one, so that its address is translated in good time.
    if position.addr() % PAGE < count * size_of::<T>() {
        fetch_line::<false>(position.cast::<u8>().wrapping_add(8 * PAGE));
    }
}

/// Asks for one line, into the first or the second cache level. Any address will do.
#[inline(always)]
pub(super) fn fetch_line<const FIRST_LEVEL: bool>(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if FIRST_LEVEL {
            _mm_prefetch::<_MM_HINT_T0>(_address.cast());
        } else {
            _mm_prefetch::<_MM_HINT_T1>(_address.cast());
        }
    }
}
