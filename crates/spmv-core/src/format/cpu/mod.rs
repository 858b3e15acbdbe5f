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
#[cfg(test)]
mod samples;
mod segment;
mod simd;
#[cfg(test)]
mod tests;

pub(crate) use block::{CpuMatrix, GhostMatrix};
pub use names::CpuFormat;
