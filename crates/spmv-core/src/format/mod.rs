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

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::error::{Error, Result};
pub(crate) use cpu::{CpuMatrix, GhostMatrix};
pub(crate) use hdia::Hdia;
pub(crate) use sliced::Sliced;

/// The rows in a slice of HLL or HDIA, as in PSBLAS.
pub(crate) const HACK: usize = 32;

/// How a matrix is stored for a product on the CPU.
///
/// ```
/// use spmv_core::CpuFormat;
///
/// assert_eq!("hll".parse(), Ok(CpuFormat::Hll));
/// assert_eq!(CpuFormat::default().to_string(), "AUTO");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CpuFormat {
    /// Inspects the matrix and gives each stretch of rows the layout that suits it.
    #[default]
    Auto,
    /// A row, a column and a value for each entry.
    Coo,
    /// Compressed sparse rows.
    Csr,
    /// Every row padded to the longest.
    Ell,
    /// Hacks of 32 rows, each padded to its own longest row.
    Hll,
    /// Hacks of 32 rows, each stored as its diagonals.
    Hdia,
}

impl CpuFormat {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Auto, Self::Coo, Self::Csr, Self::Ell, Self::Hll, Self::Hdia];

    /// The name in upper case, as PSBLAS spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "AUTO",
            Self::Coo => "COO",
            Self::Csr => "CSR",
            Self::Ell => "ELL",
            Self::Hll => "HLL",
            Self::Hdia => "HDIA",
        }
    }
}

impl fmt::Display for CpuFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for CpuFormat {
    type Err = Error;

    /// Ignores case.
    fn from_str(text: &str) -> Result<Self> {
        let mut formats = Self::ALL.iter().copied();
        formats.find(|format| format.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            Error::input(format!("unknown CPU format {text:?}; choose from {}", names.join(", ")))
        })
    }
}

/// Cuts `range` into pieces of `size`, the last perhaps shorter.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
