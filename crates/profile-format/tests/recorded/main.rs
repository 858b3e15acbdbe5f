//! Filters, and every kind of result file.

mod documents;
mod filter;
mod timeline;

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};

/// A file as a release wrote it. These never change.
fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
