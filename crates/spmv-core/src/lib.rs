//! A distributed sparse product, `y = αAx + βy`.

mod affinity;
mod comm;
mod csr;
mod error;
mod format;
mod generate;
mod matrix;
mod pool;
mod read;
mod resources;

pub use error::{Error, ErrorKind, Result};
pub use format::CpuFormat;
pub use generate::Generator;
pub use matrix::{Matrix, Partition, ReferenceRow};
