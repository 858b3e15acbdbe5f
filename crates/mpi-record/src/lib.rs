//! Records the MPI calls of any program, which needs no change and no rebuild:
//!
//! ```text
//! mpirun -np 8 mpi-record PROGRAM ARGS...
//! ```
//!
//! This crate has no Rust interface. `docs/mpi-record.md` is its manual.

mod host;
mod mpi;
mod own_regions;

/// A Rust program that uses the layer finds this, and records into the same profile.
#[unsafe(export_name = "haloscope_recorder_v1")]
static HOST: region_recorder::Host = region_recorder::Host::THIS;
