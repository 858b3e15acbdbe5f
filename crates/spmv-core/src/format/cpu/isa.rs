//! The choice among instruction sets, at run time.

use super::layout::{Layout, Operands};
use super::simd::Portable;
#[cfg(target_arch = "x86_64")]
use super::simd::x86;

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

    /// Runs the layout's kernel as compiled for this instruction set.
    ///
    /// # Safety
    ///
    /// The vectors are as [`Layout::multiply`] needs them.
    pub(super) unsafe fn run(self, layout: &impl Layout, operands: Operands, y: &mut [f64]) {
        // SAFETY: an `Isa` is made only for instructions that the CPU has.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => with_avx512(layout, operands, y),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => with_avx2(layout, operands, y),
                Level::Portable => layout.multiply::<Portable>(operands, y),
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,popcnt")]
unsafe fn with_avx2(layout: &impl Layout, operands: Operands, y: &mut [f64]) {
    // SAFETY: the caller's.
    unsafe { layout.multiply::<x86::Avx2>(operands, y) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,popcnt,avx512f,avx512vl,avx512dq,avx512bw")]
unsafe fn with_avx512(layout: &impl Layout, operands: Operands, y: &mut [f64]) {
    // SAFETY: the caller's.
    unsafe { layout.multiply::<x86::Avx512>(operands, y) }
}
