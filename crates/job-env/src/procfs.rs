//! The `label value` files of `/proc` and `/sys`.

use std::path::Path;
use std::{fs, io};

/// The first number on the line of `file` that starts with `label`.
pub(crate) fn number(file: impl AsRef<Path>, label: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

/// The ids of this process's threads.
pub(crate) fn threads() -> io::Result<Vec<i32>> {
    let tasks = fs::read_dir("/proc/self/task")?.flatten();
    Ok(tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect())
}

/// This process's parent, that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = u64> {
    let parent = |pid: &u64| number(format!("/proc/{pid}/status"), "PPid:");
    std::iter::successors(parent(&std::process::id().into()), parent)
}
