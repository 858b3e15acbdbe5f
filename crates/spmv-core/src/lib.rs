//! A distributed sparse product, `y = αAx + βy`.

mod affinity;
mod comm;
mod csr;
mod error;
mod format;
mod matrix;
mod pool;

pub use error::{Error, ErrorKind, Result};
pub use format::CpuFormat;
pub use matrix::Matrix;
