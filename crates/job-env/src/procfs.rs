//! The `label value` files of `/proc`.

use std::fs;

/// The first number on the line of `file` that starts with `label`.
pub(crate) fn number(file: &str, label: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

/// This process's parent, that one's parent, and so on.
pub(crate) fn ancestors() -> impl Iterator<Item = u64> {
    let parent = |pid: &u64| number(&format!("/proc/{pid}/status"), "PPid:");
    std::iter::successors(parent(&std::process::id().into()), parent)
}
