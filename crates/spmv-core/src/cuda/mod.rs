//! CUDA's driver, NVRTC and cuSPARSE, loaded at run time and put behind safe types. Nothing here
//! knows of matrices or of MPI.

mod context;
pub(crate) mod cusparse;
mod driver;
mod identity;
mod library;
mod memory;
mod module;
mod nvrtc;
mod stream;
mod stream_time;

pub(crate) use context::Context;
pub(crate) use identity::{Identity, visible};
pub(crate) use memory::{
    Address, DeviceArray, PinnedArray, Registration, copy_bandwidth, copy_to_device, copy_to_host,
};
pub(crate) use module::Module;
#[cfg(test)]
pub(crate) use nvrtc::Compiler;
pub(crate) use stream::{Event, Kernel, Stream};
pub(crate) use stream_time::{Label, queue};
