//! The product on a CUDA GPU: the order of its work on two streams, and the halo's way to MPI.

mod blocks;
mod cray;
mod cuda_aware;
mod direct;
mod handle;
mod options;
mod product;
mod staging;
mod vectors;

pub use cray::load_cray_gtl;
pub use handle::Gpu;
pub use options::{GpuOptions, Staging};
pub(crate) use product::GpuDevice;
