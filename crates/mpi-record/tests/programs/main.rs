//! Programs under `mpi-record`, on the MPI that `MPICC` and `MPIEXEC` name. Their sources are in
//! the workspace's `tests/programs`.

mod applications;
mod calls;
mod endings;
mod exchanges;
mod generated;
mod hooks;
mod languages;
#[path = "../../../../tests/support/launch.rs"]
#[allow(dead_code, reason = "other crates use the rest")]
mod launch;
mod libraries;
mod recorded;
mod samples;
mod shapes;
mod streams;
mod support;
mod transparency;
mod unrecordable;
