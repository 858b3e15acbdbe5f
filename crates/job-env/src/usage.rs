//! What the kernel has counted for this process.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, mem};

use crate::procfs;

/// The calling thread's number in the kernel. glibc has a function for it only from 2.30 on.
pub fn thread_id() -> i32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as i32 }
}

/// For how many nanoseconds a thread of this process has so far been ready to run while its CPU ran
/// something else. It is the second number of the thread's `schedstat`, if the kernel keeps that.
pub fn queue_ns(thread: i32) -> Option<u64> {
    scheduled_ns(thread, 1)
}

/// For how many it has run, which is the first number there.
pub fn cpu_ns(thread: i32) -> Option<u64> {
    scheduled_ns(thread, 0)
}

fn scheduled_ns(thread: i32, place: usize) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/self/task/{thread}/schedstat")).ok()?;
    text.split_whitespace().nth(place)?.parse().ok()
}

/// Each thread's [`queue_ns`].
#[derive(Debug)]
pub struct QueueTimes(BTreeMap<i32, u64>);

impl QueueTimes {
    /// Reads them all.
    pub fn now() -> Self {
        let waited = |thread| Some((thread, queue_ns(thread)?));
        Self(procfs::threads().unwrap_or_default().into_iter().filter_map(waited).collect())
    }

    /// The longest that any thread has waited since `earlier`, if the kernel keeps these times.
    pub fn longest_since(&self, earlier: &Self) -> Option<Duration> {
        let before = |thread| earlier.0.get(thread).copied().unwrap_or(0);
        let waits = self.0.iter().map(|(thread, waited)| waited.saturating_sub(before(thread)));
        waits.max().map(Duration::from_nanos)
    }
}

/// The memory that this process holds, and the bytes that it has moved to and from files.
///
/// A rank that waits in MPI uses as much processor time as one that works, but these stand still.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    resident_bytes: u64,
    file_bytes: u64,
}

impl Footprint {
    /// Reads the counters.
    pub fn now() -> Self {
        const BLOCK_BYTES: u64 = 512;
        // SAFETY: all zeros is a valid `rusage`, and the call writes only that.
        let usage = unsafe {
            let mut usage: libc::rusage = mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        Self {
            resident_bytes: procfs::number("/proc/self/status", "VmRSS:").unwrap_or(0) << 10,
            file_bytes: (usage.ru_inblock + usage.ru_oublock) as u64 * BLOCK_BYTES,
        }
    }

    /// By how many bytes the two differ.
    pub fn distance(self, other: Self) -> u64 {
        self.resident_bytes.abs_diff(other.resident_bytes)
            + self.file_bytes.abs_diff(other.file_bytes)
    }
}
