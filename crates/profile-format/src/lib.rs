//! What Haloscope keeps on disk, and the Score-P filter language.
//!
//! Each file has one type, which may change: it is the stored files that every release must open.
//! `docs/results.md` describes the files.

pub mod calibration;
pub mod conditions;
mod document;
mod ending;
pub mod exchange;
pub mod filter;
pub mod formats;
mod launch;
mod migration;
pub mod mpi_calls;
mod name;
mod pace;
pub mod plan;
pub mod profile;
pub mod replay;
pub mod samples;
pub mod study;
mod text;
pub mod timeline;
pub mod warning;

pub use document::{Document, Error, Origin};
pub use ending::Ending;
pub use launch::{DEFAULT_RESULTS_DIR, LaunchFolder};
pub use name::Name;
pub use pace::SavePace;
pub use text::Plain;
