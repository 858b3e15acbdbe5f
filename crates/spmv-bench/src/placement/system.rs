//! What Linux says of this process's CPUs, and telling it which to use.

use std::path::Path;
use std::{fs, mem};

use anyhow::{Result, ensure};

use crate::ranges;

pub(super) const MOST_CPUS: usize = libc::CPU_SETSIZE as usize;

/// Where this thread may run.
pub(super) fn allowed_cpus() -> Vec<usize> {
    cpus_of(0)
}

/// Where the process that started this one may run.
pub(super) fn parents_cpus() -> Vec<usize> {
    cpus_of(std::os::unix::process::parent_id() as libc::pid_t)
}

fn cpus_of(process: libc::pid_t) -> Vec<usize> {
    // SAFETY: an empty set is all zeros, and the call writes at most the size that it is given.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::sched_getaffinity(process, size_of_val(&set), &mut set);
        (0..MOST_CPUS).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

/// Moves every thread, MPI's and CUDA's too, to `cpus`.
pub(super) fn confine_to(cpus: &[usize]) -> Result<()> {
    let tasks = fs::read_dir("/proc/self/task")?.flatten();
    let threads = tasks.filter_map(|task| task.file_name().to_str()?.parse().ok());
    // SAFETY: the set has room for every CPU put in it, and the call only reads it.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        cpus.iter().filter(|&&cpu| cpu < MOST_CPUS).for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        threads.for_each(|thread| _ = libc::sched_setaffinity(thread, size_of_val(&set), &set));
    }
    // Linux silently leaves out what the job's control group does not have.
    let allowed = allowed_cpus();
    let refused: Vec<_> = cpus.iter().copied().filter(|cpu| !allowed.contains(cpu)).collect();
    ensure!(refused.is_empty(), "this job has no CPU {} on this host", ranges::format(&refused));
    Ok(())
}

/// How many CPUs' worth of time the job's control groups allow, if they limit it.
pub(super) fn cpu_quota() -> Option<f64> {
    quota_under(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

fn quota_under(root: &Path, memberships: &str) -> Option<f64> {
    let quota = |folder: &Path| {
        let read = |name| fs::read_to_string(folder.join(name)).ok();
        let version_1 = || Some(read("cpu.cfs_quota_us")? + " " + &read("cpu.cfs_period_us")?);
        let text = read("cpu.max").or_else(version_1)?;
        // No limit is `max` or -1.
        let mut numbers = text.split_whitespace().map(|number| number.parse::<u64>().ok());
        Some(numbers.next()?? as f64 / numbers.next()?? as f64)
    };
    let tightest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let folders = Path::new(group).ancestors().map(|group| root.join(controllers).join(group));
        folders.filter_map(|folder| quota(&folder)).reduce(f64::min)
    };
    memberships.lines().filter_map(tightest).reduce(f64::min)
}

pub(crate) fn host_cpus() -> u32 {
    // SAFETY: only reads a setting.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}

/// The largest cache of the first CPU.
pub(crate) fn cache_bytes() -> Option<u64> {
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    let kibibytes = |cache: fs::DirEntry| {
        let size = fs::read_to_string(cache.path().join("size")).ok()?;
        size.trim().strip_suffix('K')?.parse::<u64>().ok()
    };
    caches.flatten().filter_map(kibibytes).max().map(|size| size << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_quota_of_either_cgroup_version_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/cpu.max", "400000 100000\n"),
            ("job/step/cpu.max", "max 100000\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
            ("cpu,cpuacct/pod/cpu.cfs_quota_us", "150000\n"),
            ("cpu,cpuacct/pod/cpu.cfs_period_us", "100000\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        assert_eq!(quota_under(root.path(), "0::/job/step\n"), Some(4.0));
        assert_eq!(quota_under(root.path(), "3:cpu,cpuacct:/pod\n0::/job\n"), Some(1.5));
        assert_eq!(quota_under(root.path(), "3:cpu,cpuacct:/\n0::/\n"), None);
    }
}
