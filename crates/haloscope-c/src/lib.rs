//! `libhaloscope.so`: spmv-core's product for C and Fortran programs.
//!
//! The interface is `include/haloscope.h` and `include/haloscope.f90`, which `docs/c-api.md`
//! explains. This crate has none for Rust.

mod array;
mod c_functions;
mod communicator;
mod failure;
mod fortran_functions;
mod handles;
mod local;
mod options;
mod product;
mod rows;
