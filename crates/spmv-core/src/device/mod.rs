//! Where a product runs. A device owns the vectors, the packing, the staging and their order.

mod bandwidth;
mod cpu;
mod cpu_vectors;
mod ghost_exchange;
mod gpu;
mod interface;
mod pack;
mod vector;
mod vector_ops;

pub use cpu::Cpu;
pub(crate) use cpu::CpuDevice;
pub use ghost_exchange::GhostExchange;
pub(crate) use gpu::GpuDevice;
pub use gpu::{Gpu, GpuOptions, Staging, load_cray_gtl};
pub use interface::Storage;
pub(crate) use interface::{Device, Steps};
pub use vector::Vector;
pub use vector_ops::VectorOps;
