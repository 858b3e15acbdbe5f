//! One of PETSc's blocks, converted for one job.

use mpi::topology::SimpleCommunicator;
use spmv_core::local::{
    CholeskySweeps, Estimate, LocalProduct, ProductOptions, Share, Sor, Structure, Sweeps,
};
use spmv_core::{CpuFormat, Gpu, GpuOptions, Matrix, Operator};

use super::block::Block;
use super::exchange;
use crate::failure::Result;
use crate::options::{Device, Options};

/// `haloscope_job` of `petsc/local.h`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
#[expect(dead_code, reason = "the plug-in makes the values")]
pub(super) enum Job {
    Product,
    TransposedProduct,
    PointSor,
    BlockSor,
    LuSolve,
    CholeskySolve,
}

pub(super) struct Request {
    pub(super) job: Job,
    pub(super) options: Options,
    pub(super) share: Share,
}

pub(super) enum Served {
    Product { product: LocalProduct, is_transposed: bool },
    OnGpu { operator: Operator, matrix: Box<Matrix> },
    Sweeps(Sweeps),
    Cholesky(CholeskySweeps),
}

impl Request {
    /// Under `device=cuda`, the transpose stays on the CPU.
    fn for_cpu(&self) -> ProductOptions {
        let (format, threads) = match self.options.device {
            Device::Cpu { format, threads } => (format, threads),
            Device::Cuda { .. } => (CpuFormat::Auto, 1),
        };
        let is_transposed = self.job == Job::TransposedProduct;
        ProductOptions { format, threads, share: self.share, is_transposed }
    }

    pub(super) fn estimate(&self, block: &Block) -> Result<Estimate> {
        let pattern = block.pattern()?;
        Ok(match self.job {
            Job::Product | Job::TransposedProduct => self.for_cpu().estimate(&pattern.csr()),
            Job::BlockSor => Estimate::of_sweeps(Structure::Nodes),
            Job::PointSor | Job::LuSolve => Estimate::of_sweeps(Structure::of(&pattern.split()?)),
            Job::CholeskySolve => CholeskySweeps::estimate(&pattern.csr()),
        })
    }

    pub(super) fn convert(&self, block: &Block) -> Result<Served> {
        if let (Job::Product, Device::Cuda { options, ordinal, .. }) =
            (self.job, self.options.device)
        {
            return on_gpu(block, options, ordinal);
        }
        let pattern = block.pattern()?;
        let entry_bytes = 12.0 * block.values().len() as f64;
        Ok(match self.job {
            Job::Product | Job::TransposedProduct => {
                let options = self.for_cpu();
                let product = LocalProduct::new(&pattern.csr(), options)?;
                Served::Product { product, is_transposed: options.is_transposed }
            }
            Job::BlockSor => {
                Served::Sweeps(Sweeps::by_blocks(&pattern.split()?, &block.node_heights())?)
            }
            Job::PointSor | Job::LuSolve => {
                self.share.admit(entry_bytes)?;
                Served::Sweeps(Sweeps::new(&pattern.split()?)?)
            }
            Job::CholeskySolve => {
                // Two triangles, and a copy of each.
                self.share.admit(4.0 * entry_bytes)?;
                Served::Cholesky(CholeskySweeps::new(&pattern.csr())?)
            }
        })
    }
}

fn on_gpu(block: &Block, options: GpuOptions, ordinal: Option<usize>) -> Result<Served> {
    let (alone, pattern) = (SimpleCommunicator::self_comm(), block.pattern()?);
    let gpu = match ordinal {
        Some(ordinal) => Gpu::open(ordinal)?,
        None => Gpu::for_rank(&alone)?,
    };
    let csr = pattern.csr();
    let matrix = Box::new(Matrix::from_csr(&alone, csr.cols, csr.starts, csr.columns, csr.values)?);
    Ok(Served::OnGpu { operator: Operator::on_gpu(&matrix, &gpu, options)?, matrix })
}

impl Served {
    pub(super) fn update(&mut self, block: &Block) -> Result<()> {
        match self {
            Self::Product { product, .. } if product.reads_values_in_place() => {}
            Self::Product { product, .. } => product.update(&block.pattern()?.csr())?,
            Self::OnGpu { operator, matrix } => {
                matrix.set_values(block.values())?;
                operator.update_values(matrix)?;
            }
            Self::Sweeps(sweeps) => sweeps.update(&block.pattern()?.split()?)?,
            Self::Cholesky(sweeps) => sweeps.update(&block.pattern()?.csr())?,
        }
        Ok(())
    }

    /// Of x and y in a product.
    pub(super) fn vector_lengths(&self, block: &Block) -> (usize, usize) {
        match self {
            Self::Product { is_transposed: true, .. } => (block.rows, block.cols),
            _ => (block.cols, block.rows),
        }
    }

    pub(super) fn multiply(
        &mut self,
        block: &Block,
        x: &[f64],
        beta: f64,
        y: &mut [f64],
    ) -> Result<()> {
        match self {
            Self::Product { product, .. } => {
                product.multiply(block.values(), x, beta, y, &exchange::progress)?
            }
            Self::OnGpu { operator, .. } => operator.multiply(1.0, x, beta, y)?,
            Self::Sweeps(_) | Self::Cholesky(_) => unreachable!("it was converted for sweeps"),
        }
        Ok(())
    }

    pub(super) fn relax(&self, block: &Block, sor: Sor, b: &[f64], x: &mut [f64]) {
        let Self::Sweeps(sweeps) = self else { unreachable!("it was not converted for SOR") };
        sweeps.relax(block.values(), sor, b, x);
    }

    pub(super) fn solve(&self, block: &Block, b: Option<&[f64]>, x: &mut [f64]) {
        match self {
            Self::Sweeps(sweeps) => sweeps.solve(block.values(), b, x),
            Self::Cholesky(sweeps) => sweeps.solve(b, x),
            Self::Product { .. } | Self::OnGpu { .. } => {
                unreachable!("it was converted for products")
            }
        }
    }

    /// The layout in a few words, and the memory that it takes.
    pub(super) fn describe(&self) -> (String, usize) {
        match self {
            Self::Product { product, .. } => (product.describe(), product.bytes()),
            Self::OnGpu { operator, .. } => {
                let storage = operator.storage();
                (format!("{} on a GPU", storage.description), storage.bytes)
            }
            Self::Sweeps(sweeps) => (sweeps.describe(), sweeps.bytes()),
            Self::Cholesky(sweeps) => (sweeps.describe(), sweeps.bytes()),
        }
    }
}
