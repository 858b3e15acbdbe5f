//! How much memory and processor time this process may use. `None` means that no limit is known.

use crate::cgroup::Groups;
use crate::procfs;

/// The bytes that the node has free, or that the job's control groups leave if that is less.
/// The job's other ranks on the node draw on the same memory.
pub fn node_memory() -> Option<u64> {
    let free = procfs::number("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes << 10);
    free.into_iter().chain(Groups::of_process().free_memory()).min()
}

/// The bytes that `ulimit -v` leaves to this process.
pub fn address_space() -> Option<u64> {
    let limit = procfs::number("/proc/self/limits", "Max address space")?;
    Some(limit.saturating_sub(procfs::number("/proc/self/status", "VmSize:")? << 10))
}

/// How many CPUs' worth of time the job's control groups allow.
pub fn cpu_quota() -> Option<f64> {
    Groups::of_process().cpu_quota()
}
