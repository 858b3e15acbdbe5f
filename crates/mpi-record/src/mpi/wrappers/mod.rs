//! The wrappers, and what they record for each kind of call.
//!
//! # Safety
//! Every unsafe function here takes the arguments of a call of the program's, and reads through
//! them only what the MPI standard has MPI itself read or write in that call. Unless it says
//! otherwise, it runs after MPI has accepted them. Arguments that MPI ignores on a rank, such as
//! a gather's counts away from its root, may hold anything and are never touched.

#![allow(unsafe_op_in_unsafe_fn, reason = "one contract covers them all")]

mod arguments;
mod collective;
mod completion;
mod file;
mod generated;
mod lifetime;
mod management;
mod narrowing;
mod one_sided;
mod point_to_point;
