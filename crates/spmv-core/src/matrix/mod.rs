//! A matrix spread over ranks by rows, and the ways to spread it.

pub(crate) mod assemble;
mod block;
pub(crate) mod block_rule;
mod distributed;
pub(crate) mod entries;
mod from_rows;
pub(crate) mod graph;
mod half;
pub(crate) mod partition;
pub(crate) mod provenance;
mod repartition;
mod transpose;
mod value_order;
mod values;

pub(crate) use block::{BlockBuilder, LocalBlock};
pub use distributed::{Matrix, ReferenceRow};
pub use partition::Partition;
