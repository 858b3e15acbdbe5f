//! Tests of what `scripts/install` gives C, Fortran and PETSc programs. Each program here is built
//! from an installed prefix alone.

mod c_and_fortran;
#[allow(dead_code, reason = "other crates' tests use the rest")]
#[path = "../support/launch.rs"]
mod launch;
mod petsc;
mod prefix;
