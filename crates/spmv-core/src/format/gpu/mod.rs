//! The GPU's formats: conversion from [`Csr`], and their kernels in the `.cu` beside each.

mod balanced;
mod cusparse;
mod hdia;
mod hybrid;
mod packed;
mod sliced;
mod strips;

pub(crate) use balanced::Balanced;

use super::{HACK, Hdia, Sliced, pieces};
use crate::choice::choice;
use crate::csr::Csr;
use crate::device::cuda::{Address, Stream};
use crate::{Gpu, Result};
use cusparse::{Algorithm, Cusparse};
use hdia::HdiaOnGpu;
use hybrid::Hybrid;
use packed::Packing;
use sliced::SlicedOnGpu;
use strips::Strips;

pub(crate) const SOURCES: &str = concat!(
    include_str!("common.cu"),
    include_str!("balanced.cu"),
    include_str!("hdia.cu"),
    include_str!("packed.cu"),
    include_str!("sliced.cu"),
);

const WARP: usize = 32;

choice! {
    /// How a matrix is stored for a product on a GPU.
    pub enum GpuFormat {
        /// Unpadded slices with few or no column indices, or `CSRG` where rows are too uneven.
        #[default]
        Auto = "AUTO",
        /// Compressed sparse rows, shared evenly among warps.
        Csrg = "CSRG",
        /// Every row padded to the longest.
        Elg = "ELG",
        /// Hacks of 32 rows, each padded to its own longest row.
        Hlg = "HLG",
        /// `ELG` for the usual row length, and `CSRG` for the rest.
        Hybg = "HYBG",
        /// Hacks of 32 rows, each stored as its diagonals.
        Hdiag = "HDIAG",
        /// A baseline: cuSPARSE's `CUSPARSE_SPMV_CSR_ALG1`.
        CusparseCsr1 = "CUSPARSE_CSR_ALG1",
        /// A baseline: cuSPARSE's `CUSPARSE_SPMV_CSR_ALG2`.
        CusparseCsr2 = "CUSPARSE_CSR_ALG2",
        /// A baseline: cuSPARSE's sliced ELL, with slices of 32 rows.
        CusparseSell = "CUSPARSE_SELL",
    }
}

impl GpuFormat {
    /// Whether the product is cuSPARSE's, which must then be installed.
    pub fn is_cusparse(self) -> bool {
        matches!(self, Self::CusparseCsr1 | Self::CusparseCsr2 | Self::CusparseSell)
    }
}

/// All of `y = αAx + βy` but A, with the vectors in device memory.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    pub(crate) alpha: f64,
    pub(crate) x: Address,
    pub(crate) beta: f64,
    pub(crate) y: Address,
}

impl Operands {
    /// For a further part of the matrix, which adds to what the first left in y.
    pub(crate) fn adding(self) -> Self {
        Self { beta: 1.0, ..self }
    }

    /// α, x, β and y, as kernels take them.
    fn arguments(self) -> [u64; 4] {
        [self.alpha.to_bits(), self.x, self.beta.to_bits(), self.y]
    }
}

/// A block in device memory.
pub(crate) trait Stored {
    /// Queues `y = αAx + βy`.
    ///
    /// # Safety
    /// x and y must have the block's columns and rows, and outlive the queued work.
    unsafe fn multiply(&self, stream: &Stream, operands: Operands) -> Result<()>;

    /// What a product reads of the block.
    fn bytes(&self) -> usize;
}

type Described = (Box<dyn Stored>, String);

fn described(stored: impl Stored + 'static, description: impl Into<String>) -> Described {
    (Box::new(stored), description.into())
}

/// Converts and uploads a block, and says in a sentence how it is stored.
pub(crate) fn convert(gpu: &Gpu, csr: &Csr, format: GpuFormat) -> Result<Described> {
    let sliced = |height, description| {
        Sliced::check(csr, height, format.name(), "HYBG or CSRG")?;
        Ok(described(SlicedOnGpu::new(gpu, csr, height)?, description))
    };
    let cusparse = |algorithm| Ok(described(Cusparse::new(gpu, csr, algorithm)?, "cuSPARSE's own"));
    match format {
        GpuFormat::Auto => choose(gpu, csr),
        GpuFormat::Csrg => {
            Ok(described(Balanced::new(gpu, csr)?, "rows shared evenly among warps"))
        }
        GpuFormat::Elg => sliced(Sliced::ell_height(csr.rows()), "rows padded to the longest"),
        GpuFormat::Hlg => sliced(HACK, "hacks of 32 rows, each padded to its longest"),
        GpuFormat::Hybg => {
            let width = hybrid::width(csr);
            let description = format!("ELL of width {width}, and CSR for the rest");
            Ok(described(Hybrid::new(gpu, csr, width)?, description))
        }
        GpuFormat::Hdiag => {
            Hdia::check(csr, format.name(), "HLG or CSRG")?;
            Ok(described(
                HdiaOnGpu::new(gpu, csr)?,
                "hacks of 32 rows, each stored as its diagonals",
            ))
        }
        GpuFormat::CusparseCsr1 => cusparse(Algorithm::Csr1),
        GpuFormat::CusparseCsr2 => cusparse(Algorithm::Csr2),
        GpuFormat::CusparseSell => cusparse(Algorithm::Sell),
    }
}

/// A thread a row moves the fewest bytes, provided that x stays in the cache and that the lanes and
/// the device stay busy.
fn choose(gpu: &Gpu, csr: &Csr) -> Result<Described> {
    /// A lone warp takes about as long over one step as the whole device over this many entries.
    const ENTRIES_A_STEP: usize = 40_000;
    /// Rows up to this length are done in about the time that a launch takes anyway.
    const SHORT_ROW: usize = 32;

    let strips = strips::count(csr, gpu.cache_bytes() as usize);
    if strips > 1 {
        let description =
            format!("{strips} strips of CSRG, because columns are scattered over a long x");
        return Ok(described(Strips::new(gpu, csr, strips)?, description));
    }
    let widths = pieces(0..csr.rows(), WARP)
        .map(|slice| slice.map(|row| csr.row_len(row)).max().unwrap_or(0));
    let (steps, longest) =
        widths.fold((0, 0), |(steps, longest), width| (steps + width, width.max(longest)));
    let obstacle = if 2 * csr.entries() < WARP * steps {
        "rows are so uneven that most lanes would idle".to_owned()
    } else if longest > SHORT_ROW.max(csr.entries() / ENTRIES_A_STEP) {
        format!("one thread would take too long over a row of {longest} entries")
    } else {
        let packing = Packing::new(csr);
        let description = format!("{}, because rows are even", packing.describe());
        return Ok(described(packing.upload(gpu, csr.rows())?, description));
    };
    Ok(described(Balanced::new(gpu, csr)?, format!("CSRG, because {obstacle}")))
}
