//! Each part of the crate uses only those on the floors below it, as docs/architecture.md draws them.

use std::fs;
use std::path::Path;

/// From the bottom.
const FLOORS: [&[&str]; 10] = [
    &["error", "csr", "hash"],
    &["choice", "comm", "cuda", "pool"],
    &["resources", "router"],
    &["halo"],
    &["format"],
    &["matrix"],
    &["read", "generate"],
    &["device", "halo_plan", "save"],
    &["operator", "local"],
    &["lib"],
];

fn floor(part: &str) -> usize {
    let floor = FLOORS.iter().position(|parts| parts.contains(&part));
    floor.unwrap_or_else(|| {
        panic!("`{part}` is on no floor; import things from where they are defined")
    })
}

fn check(part: &str, path: &Path) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| check(part, &entry.unwrap().path()));
    }
    for line in fs::read_to_string(path).unwrap().lines() {
        let Some(import) = line.trim().strip_prefix("use crate::") else { continue };
        let used = import.split([':', ';']).next().unwrap();
        assert!(used == part || floor(used) < floor(part), "{} has `{line}`", path.display());
    }
}

#[test]
fn imports_only_go_down() {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        check(path.file_stem().unwrap().to_str().unwrap(), &path);
    }
}
