//! What Haloscope keeps on disk, and the Score-P filter language.
//!
//! A released type whose fields are all public never changes: new data goes in new types.
//! `docs/results.md` describes the files.

pub mod calibration;
pub mod conditions;
pub mod details;
mod document;
pub mod exchange;
pub mod filter;
pub mod formats;
mod launch;
pub mod mpi_calls;
mod pace;
pub mod plan;
pub mod profile;
pub mod program_exchange;
pub mod replay;
pub mod study;
mod text;
pub mod timeline;
pub mod warning;

pub use document::{Document, Error, Origin};
pub use launch::{DEFAULT_RESULTS_DIR, LaunchFolder};
pub use pace::SavePace;
pub use text::Plain;
