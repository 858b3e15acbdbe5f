//! The GPU's formats: conversion from [`Csr`](crate::csr::Csr), and the kernels in the `.cu` file
//! beside each.

mod adaptive_csr;
mod convert;
mod cusparse;
mod ell;
mod hdia;
mod hyb;
mod kernels;
mod layout;
mod names;
mod strips;
mod tuning;
mod unpadded_ell;

pub(crate) use adaptive_csr::AdaptiveCsr;
pub(crate) use convert::convert;
pub(crate) use kernels::Kernels;
pub(crate) use layout::{GpuLayout, GpuOperands, WARP};
pub use names::GpuFormat;
pub(crate) use tuning::GpuTuning;
