//! What the fuzzers share.

use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;

/// Saves an input under `name`, for a reader that takes a path.
pub fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    let path = FOLDER.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}
