//! Matrices that are stored as arrays of binary numbers. Each rank decodes a share of the entries.

mod array;
mod batches;
mod compressed;
mod number_type;

pub(super) use array::{Array, Content};
pub(super) use batches::Batches;
pub(super) use compressed::{Compressed, Pointers};
pub(super) use number_type::{NumberKind, NumberType};
