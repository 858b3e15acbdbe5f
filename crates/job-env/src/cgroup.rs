//! The limits of a process's control groups, in version 1 or 2.

use std::fs;
use std::path::{Path, PathBuf};

use crate::procfs;

/// The folders of a process's groups and of all groups above them, whose limits hold too.
pub(crate) struct Groups(Vec<PathBuf>);

impl Groups {
    pub(crate) fn of_process() -> Self {
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self::under(Path::new("/sys/fs/cgroup"), &memberships)
    }

    /// Each line of `memberships` is `ID:CONTROLLERS:/GROUP`. Version 2 names no controllers.
    fn under(root: &Path, memberships: &str) -> Self {
        let groups = memberships.lines().filter_map(|it| it.split_once(':')?.1.split_once(":/"));
        let folders = groups.flat_map(|(controllers, group)| {
            Path::new(group).ancestors().map(move |group| root.join(controllers).join(group))
        });
        Self(folders.collect())
    }

    /// The bytes left under the tightest limit. Cached files give way, so they count as free.
    pub(crate) fn free_memory(&self) -> Option<u64> {
        let free = |folder: &PathBuf| {
            let limit =
                read(folder, "memory.max").or_else(|| read(folder, "memory.limit_in_bytes"));
            let limit: u64 = limit?.trim().parse().ok()?;
            let used = |label| procfs::number(folder.join("memory.stat"), label);
            Some(limit.saturating_sub(used("anon ").or_else(|| used("total_rss ")).unwrap_or(0)))
        };
        self.0.iter().filter_map(free).min()
    }

    /// The tightest, in CPUs.
    pub(crate) fn cpu_quota(&self) -> Option<f64> {
        let quota = |folder: &PathBuf| {
            let read = |name| read(folder, name);
            let version_1 = || Some(read("cpu.cfs_quota_us")? + " " + &read("cpu.cfs_period_us")?);
            let text = read("cpu.max").or_else(version_1)?;
            // No limit is `max` or -1.
            let mut numbers = text.split_whitespace().map(|number| number.parse::<u64>().ok());
            Some(numbers.next()?? as f64 / numbers.next()?? as f64)
        };
        self.0.iter().filter_map(quota).reduce(f64::min)
    }
}

fn read(folder: &Path, name: &str) -> Option<String> {
    fs::read_to_string(folder.join(name)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_of_either_version_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/cpu.max", "400000 100000\n"),
            ("job/memory.max", "5096\n"),
            ("job/memory.stat", "anon 1000\nfile 3000\nanon_thp 7\n"),
            ("job/step/cpu.max", "max 100000\n"),
            ("job/step/memory.max", "max\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
            ("cpu,cpuacct/pod/cpu.cfs_quota_us", "150000\n"),
            ("cpu,cpuacct/pod/cpu.cfs_period_us", "100000\n"),
            ("memory/pod/memory.limit_in_bytes", "1124\n"),
            ("memory/pod/memory.stat", "rss 50\ntotal_rss 100\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let limits = |memberships| {
            let groups = Groups::under(root.path(), memberships);
            (groups.cpu_quota(), groups.free_memory())
        };
        assert_eq!(limits("0::/job/step\n"), (Some(4.0), Some(4096)));
        assert_eq!(limits("3:cpu,cpuacct:/pod\n2:memory:/pod\n0::/job\n"), (Some(1.5), Some(1024)));
        assert_eq!(limits("3:cpu,cpuacct:/\n0::/\n"), (None, None));
    }
}
