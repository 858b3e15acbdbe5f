//! What a process of a parallel job can learn from Linux and its environment, without MPI.
//!
//! This crate serves Haloscope's other crates, and its interface may change with them.

pub mod affinity;
mod cgroup;
pub mod host;
mod launcher;
pub mod limits;
mod procfs;
pub mod usage;

pub use launcher::{BadVariable, Launcher};
pub use procfs::ancestors;
