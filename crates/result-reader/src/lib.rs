//! The one reader of results, for the analyzer, for `tune` and for replays.
//!
//! It finds the [`files`] under a folder, gathers them into [`launches`], and does the reductions
//! over ranks that all three must agree on. Its interface may change with them.

#![allow(missing_docs, reason = "only the workspace uses it, and plain names say enough")]

mod callers;
mod cut_short;
mod damage;
pub mod display;
pub mod exchanges;
pub mod find;
mod gather;
mod launch;
mod rank_file;
mod rounds;
mod timelines;

pub use callers::telling_callers;
pub use damage::{Damage, Harm};
pub use find::{Files, files};
pub use gather::launches;
pub use launch::{Launch, latest_recording};
pub use rounds::{LaunchTimes, RoundTimes, Sample};
