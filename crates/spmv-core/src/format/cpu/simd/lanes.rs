//! The few vector operations that the kernels are written in.

/// Bit `i` stands for lane `i`. Bits past the last lane are ignored.
pub(crate) type Mask = u32;

/// A mask of the first `lanes` lanes, or of all if there are fewer.
#[inline(always)]
pub(crate) fn first(lanes: usize) -> Mask {
    ((1u64 << lanes.min(32)) - 1) as Mask
}

/// A stored column number.
pub(crate) trait Index: Copy + Default + Into<u32> + Send + Sync + 'static {
    /// The greatest that is ever stored.
    const LAST: u32;

    /// For a column that fits.
    fn narrowed(column: u32) -> Self;

    /// Four columns, in as few loads as can be: loads are what a gather runs out of.
    #[cfg(target_arch = "x86_64")]
    fn unpack(columns: &[Self; 4]) -> [usize; 4];
}

impl Index for u16 {
    const LAST: u32 = Self::MAX as u32;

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
    const LAST: u32 = i32::MAX as u32;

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
pub(crate) trait Lanes: Copy {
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
pub(crate) trait Simd {
    type X4: Lanes;
    type X8: Lanes;

    /// `sum + a * b`, in one instruction where there is one.
    #[inline(always)]
    fn add_product(sum: f64, a: f64, b: f64) -> f64 {
        a.mul_add(b, sum)
    }
}
