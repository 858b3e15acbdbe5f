//! The CPU's formats. Each kernel is written once, for all instruction sets.

mod auto;
mod block;
mod block_index;
mod coo;
mod csr;
mod dense_block;
mod ell;
mod hdia;
mod in_place;
mod isa;
mod layout;
mod names;
mod progress;
#[cfg(test)]
mod samples;
mod segment;
mod simd;
mod survey;
mod sweep;
mod symmetry;
#[cfg(test)]
mod tests;

pub(crate) use block::CpuMatrix;
pub(crate) use in_place::InPlaceMatrix;
pub use names::CpuFormat;
pub(crate) use survey::Survey;
pub use sweep::{Sor, Split, Structure, Sweeps};
