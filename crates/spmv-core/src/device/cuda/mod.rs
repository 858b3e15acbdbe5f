//! CUDA: the driver behind safe types, and the order of a product on two streams.

mod compile;
mod driver;
mod gpu;
mod memory;
mod product;
mod staging;
mod stream_time;

pub(crate) use driver::{Kernel, Stream};
pub use gpu::Gpu;
pub(crate) use memory::{Address, DeviceArray};
pub(crate) use product::CudaDevice;
pub use product::GpuOptions;
pub use staging::Staging;
