//! A matrix spread over ranks by rows, and the ways to spread it.

pub(crate) mod assemble;
mod block;
mod distributed;
pub(crate) mod entries;
mod from_rows;
mod graph;
pub(crate) mod partition;
pub(crate) mod provenance;
mod repartition;
mod transpose;
mod value_order;
mod values;

pub(crate) use block::{BlockBuilder, LocalBlock};
pub use distributed::{Matrix, ReferenceRow};
pub use partition::Partition;
