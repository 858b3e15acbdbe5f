//! Storage formats: their conversion from [`Csr`](crate::csr::Csr), and their kernels. What the
//! CPU and the GPU both store is at this level.

pub(crate) mod buffer;
pub(crate) mod cpu;
mod ell;
pub(crate) mod gpu;
mod hack;
mod hdia;
mod padding;
pub(crate) mod sources;
