//! A counter that is cheap to read, and its relation to real time.

use std::time::{Instant, UNIX_EPOCH};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    counts_cycles: bool,
    began: Instant,
    began_ns: u64,
}

/// The counter and the time at one moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) ticks: u64,
    pub(crate) ns: u64,
}

impl Reading {
    pub(crate) fn tick_s_since(self, earlier: Self) -> f64 {
        (self.ns - earlier.ns) as f64 * 1e-9
            / self.ticks.saturating_sub(earlier.ticks).max(1) as f64
    }
}

impl Clock {
    pub(crate) fn new() -> Self {
        let began_ns = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        Self { began: Instant::now(), began_ns, counts_cycles: cycles::are_invariant() }
    }

    pub(crate) fn ticks(&self) -> u64 {
        if self.counts_cycles { cycles::read() } else { self.ns() }
    }

    /// Whether the ticks are [`cycles::read`], which needs no call.
    pub(crate) fn counts_cycles(&self) -> bool {
        self.counts_cycles
    }

    /// Nanoseconds since 1970, free of the jumps that the system's clock may make.
    pub(crate) fn ns(&self) -> u64 {
        self.began_ns + self.began.elapsed().as_nanos() as u64
    }

    /// The tightest of a few tries, since the thread may lose its core within one.
    pub(crate) fn read(&self) -> Reading {
        let tries = [(); 4].map(|()| {
            let (before, ns, after) = (self.ticks(), self.ns(), self.ticks());
            (after.wrapping_sub(before), before.midpoint(after), ns)
        });
        let (_, ticks, ns) = tries.into_iter().fold(tries[0], Ord::min);
        Reading { ticks, ns }
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod cycles {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    /// The processor promises a constant rate, and Linux has not found the cores out of step.
    pub(super) fn are_invariant() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        const SOURCES: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        __cpuid(0x8000_0000).eax >= POWER_LEAF
            && __cpuid(POWER_LEAF).edx & 1 << 8 != 0
            && std::fs::read_to_string(SOURCES)
                .map_or(true, |sources| sources.split_whitespace().any(|source| source == "tsc"))
    }

    #[inline(always)]
    pub(crate) fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) mod cycles {
    pub(super) fn are_invariant() -> bool {
        false
    }

    pub(crate) fn read() -> u64 {
        unreachable!("the cycle counter is read only where it is invariant")
    }
}
