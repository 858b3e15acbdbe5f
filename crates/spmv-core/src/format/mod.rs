//! The CPU's formats: conversion from [`Csr`](crate::csr::Csr), and their kernels.

mod auto;
mod buffer;
mod compressed;
mod coordinates;
mod cpu;
pub(crate) mod gpu;
mod hacks;
mod hdia;
mod layout;
#[cfg(test)]
pub(crate) mod samples;
mod simd;
mod sliced;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::choice::choice;
pub(crate) use cpu::{CpuMatrix, GhostMatrix};
pub(crate) use hdia::Hdia;
pub(crate) use sliced::Sliced;

/// The rows in a slice of HLL or HDIA, as in PSBLAS.
pub(crate) const HACK: usize = 32;

choice! {
    /// How a matrix is stored for a product on the CPU.
    ///
    /// ```
    /// use spmv_core::CpuFormat;
    ///
    /// assert_eq!("hll".parse(), Ok(CpuFormat::Hll));
    /// assert_eq!(CpuFormat::default().to_string(), "AUTO");
    /// ```
    pub enum CpuFormat {
        /// Inspects the matrix and gives each stretch of rows the layout that suits it.
        #[default]
        Auto = "AUTO",
        /// A row, a column and a value for each entry.
        Coo = "COO",
        /// Compressed sparse rows.
        Csr = "CSR",
        /// Every row padded to the longest.
        Ell = "ELL",
        /// Hacks of 32 rows, each padded to its own longest row.
        Hll = "HLL",
        /// Hacks of 32 rows, each stored as its diagonals.
        Hdia = "HDIA",
    }
}

/// Cuts `range` into pieces of `size`, the last perhaps shorter.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
