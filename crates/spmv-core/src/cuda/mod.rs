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
mod pointer;
mod primary;
mod stream;
mod stream_time;

pub(crate) use context::Context;
pub(crate) use identity::{Identity, current_ordinal, visible};
pub(crate) use memory::{
    Address, DeviceArray, PinnedArray, Registration, copy_bandwidth, copy_to_device, copy_to_host,
};
pub(crate) use module::Module;
#[cfg(test)]
pub(crate) use nvrtc::Compiler;
pub(crate) use pointer::{expect_on_device, is_device_memory};
pub(crate) use primary::Entered;
pub(crate) use stream::{Event, Kernel, Stream};
pub(crate) use stream_time::{Label, queue};
