//! What the build script makes of `calls.txt`, and the names that the table may use.

#![allow(clippy::too_many_arguments, reason = "they are MPI's")]
#![allow(
    clippy::redundant_closure,
    reason = "one template serves actions with and without arguments"
)]

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use profile_format::profile::{RegionKind, Role};
use profile_format::timeline::Operation::*;

use super::arguments::Buffer::*;
use super::arguments::Mode;
use super::completion::Completed::*;
use super::{
    collective, completion, file, lifetime, management, narrowing, one_sided, point_to_point,
};
use crate::mpi::call::{Call, from_fortran};
use crate::mpi::export::Symbol;
use crate::mpi::function::Function;
use crate::mpi::library::abi::{Arg, Status};

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));
