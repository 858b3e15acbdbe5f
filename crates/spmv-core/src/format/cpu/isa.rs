//! The choice among instruction sets, at run time.

#[cfg(target_arch = "x86_64")]
use super::simd::x86;
use super::simd::{Portable, Simd};

/// Work that is written once for all instruction sets, with its arguments.
pub(super) trait Kernel {
    /// Implementations are `#[inline(always)]`, which compiles them for the caller's instructions.
    ///
    /// # Safety
    ///
    /// The CPU has the instructions of `S`, and the arguments are as the kernel's type says.
    unsafe fn run<S: Simd>(self);
}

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

    /// `HALOSCOPE_ISA` names a lesser one, for benchmarks of the kernels that other CPUs get.
    pub(super) fn best() -> Self {
        let asked = std::env::var("HALOSCOPE_ISA").unwrap_or_default();
        let named = Self::available().find(|isa| isa.name().eq_ignore_ascii_case(&asked));
        named.or(Self::available().next()).unwrap_or(Self(Level::Portable))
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
    /// Its arguments are as its type says.
    pub(super) unsafe fn run(self, kernel: impl Kernel) {
        // SAFETY: an `Isa` is made only for instructions that the CPU has.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => with_avx512(kernel),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => with_avx2(kernel),
                Level::Portable => kernel.run::<Portable>(),
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,popcnt")]
unsafe fn with_avx2(kernel: impl Kernel) {
    // SAFETY: this function runs only on a CPU with these instructions.
    unsafe { kernel.run::<x86::Avx2>() }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,popcnt,avx512f,avx512vl,avx512dq,avx512bw")]
unsafe fn with_avx512(kernel: impl Kernel) {
    // SAFETY: this function runs only on a CPU with these instructions.
    unsafe { kernel.run::<x86::Avx512>() }
}
