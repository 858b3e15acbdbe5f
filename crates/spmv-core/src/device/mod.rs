//! Where a product runs. A device owns the vectors, the packing, the staging and their order.

mod bandwidth;
mod cpu;
mod gpu;
mod interface;
mod pack;
mod vector;

pub use cpu::Cpu;
pub(crate) use cpu::CpuDevice;
pub(crate) use gpu::GpuDevice;
pub use gpu::{Gpu, GpuOptions, Staging, load_cray_gtl};
pub use interface::Storage;
pub(crate) use interface::{Device, Steps};
pub use vector::Vector;
