//! The parts of long timelines whose waits are examined, so that memory stays bounded.

/// Timelines of this many bytes together are examined whole.
const WHOLE_BYTES: u64 = 24 << 20;
/// How many stretches are spread over a longer run. It is prime, so as not to keep step with the program.
const STRETCHES: f64 = 13.0;

/// The first `length_ns` of every `period_ns`.
#[derive(Clone, Copy)]
pub(super) struct Stretches {
    period_ns: u64,
    length_ns: u64,
}

impl Stretches {
    pub(super) fn new(bytes: u64, elapsed_s: f64) -> Self {
        let period_ns = ((1e9 * elapsed_s / STRETCHES) as u64).clamp(1_000_000, 1 << 60);
        // The margins triple what is kept.
        let share =
            if bytes <= WHOLE_BYTES { 1.0 } else { WHOLE_BYTES as f64 / (3.0 * bytes as f64) };
        Self { period_ns, length_ns: (share * period_ns as f64).ceil() as u64 }
    }

    /// Their part of the run.
    pub(super) fn share(self) -> f64 {
        self.length_ns as f64 / self.period_ns as f64
    }

    pub(super) fn holds(self, time_ns: u64) -> bool {
        time_ns % self.period_ns < self.length_ns
    }

    /// With a margin on each side, since a wait is for what other ranks did a little earlier or later.
    pub(super) fn is_near(self, time_ns: u64) -> bool {
        time_ns.wrapping_add(self.length_ns) % self.period_ns < 3 * self.length_ns
    }
}
