//! Whether the recorded thread has its core.

use std::time::Instant;

use job_env::usage::{cpu_ns, queue_ns, thread_id};
use profile_format::conditions::CpuWait;

/// Follows the thread that started it. Other threads are left out, since the saver and MPI's
/// helpers often share that thread's core and wait for it without harm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CpuWaitMeter {
    thread: i32,
    began: Instant,
    waited_ns: u64,
    ran_ns: u64,
}

impl CpuWaitMeter {
    pub(crate) fn start() -> Option<Self> {
        let thread = thread_id();
        Some(Self {
            thread,
            began: Instant::now(),
            waited_ns: queue_ns(thread)?,
            ran_ns: cpu_ns(thread)?,
        })
    }

    /// Its CPU time so far.
    pub(crate) fn cpu_s(self) -> Option<f64> {
        Some(cpu_ns(self.thread)?.saturating_sub(self.ran_ns) as f64 * 1e-9)
    }

    /// Nothing once the thread has ended.
    pub(crate) fn read(self) -> Option<CpuWait> {
        let waited_s = queue_ns(self.thread)?.saturating_sub(self.waited_ns) as f64 * 1e-9;
        Some(CpuWait { elapsed_s: self.began.elapsed().as_secs_f64(), waited_s })
    }
}
