//! What the commands' flags share. Those that PSBLAS has keep its spelling.

mod format_names;
mod groups;
mod map;
mod values;

pub(crate) use format_names::{Format, Named};
pub(crate) use groups::{Bind, DeviceFlags, FormatFlags, HaloFlags, LimitFlags, MatrixFlags};
pub(crate) use values::{each_once, one_of, seconds, usage, without_repeats};
