//! The CPU's formats. Each kernel is written once, for all instruction sets.

mod auto;
mod block;
mod coo;
mod csr;
mod ell;
mod hdia;
mod isa;
mod layout;
mod names;
mod progress;
mod refill;
#[cfg(test)]
mod samples;
mod segment;
mod simd;
mod symmetry;
#[cfg(test)]
mod tests;

pub(crate) use block::CpuMatrix;
pub use names::CpuFormat;
