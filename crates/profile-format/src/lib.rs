//! What Haloscope keeps on disk, and the Score-P filter language.
//!
//! The types here are version 1 of each file, field for field. A later version gets new types and
//! a migration, so these never change. `docs/results.md` describes the files.

pub mod conditions;
mod document;
pub mod filter;
pub mod formats;
mod launch;
pub mod profile;
pub mod study;
pub mod timeline;

pub use document::{Document, Error, Origin};
pub use launch::{DEFAULT_RESULTS_DIR, LaunchFolder};
