//! What the commands' flags share. Those that PSBLAS has keep its spelling.

mod groups;
mod map;
mod values;

pub(crate) use groups::{Bind, DeviceFlags, FormatFlags, HaloFlags, MatrixFlags};
pub(crate) use values::{each_once, one_of, seconds, usage};
