//! A distributed sparse product, `y = αAx + βy`.

mod affinity;
mod choice;
mod comm;
mod csr;
mod device;
mod error;
mod format;
mod generate;
mod halo;
mod matrix;
mod operator;
mod pool;
mod read;
mod resources;
mod router;

pub use device::{Cpu, Gpu, GpuOptions, Staging, Vector};
pub use error::{Error, ErrorKind, Result};
pub use format::CpuFormat;
pub use format::gpu::GpuFormat;
pub use generate::Generator;
pub use halo::{Backend, Window};
pub use matrix::{Matrix, Partition, ReferenceRow};
pub use operator::{Operator, Storage};
