//! A distributed sparse product, `y = αAx + βy`.

mod comm;
mod csr;
mod error;
mod matrix;

pub use error::{Error, ErrorKind, Result};
pub use matrix::Matrix;
