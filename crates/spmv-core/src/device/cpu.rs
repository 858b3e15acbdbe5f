//! The product on host threads.

use std::cell::RefCell;
use std::rc::Rc;
use std::slice;
use std::time::Instant;

use tracing::info_span;

use super::bandwidth;
use super::cpu_vectors::CpuVectors;
use super::interface::{Device, Steps, Storage, VectorKernels};
use super::pack::Packer;
use super::vector::{Place, Vector, misplaced};
use crate::error::Result;
use crate::format::cpu::{CpuFormat, CpuMatrix};
use crate::halo::{GhostPattern, Halo};
use crate::matrix::Matrix;
use crate::pool::ThreadPool;
use crate::resources::Resources;

/// A rank's persistent threads. The caller is the first of them, and the only one to call MPI.
///
/// ```
/// let cpu = spmv_core::Cpu::new(2)?;
/// assert_eq!(cpu.threads(), 2);
/// println!("{:.1} GB/s from the cache", cpu.memory_bandwidth(1 << 20) / 1e9);
/// # Ok::<(), spmv_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Cpu(Rc<ThreadPool>);

impl Cpu {
    /// Starts threads that the operating system places.
    pub fn new(threads: usize) -> Result<Self> {
        Self::pinned(threads, &[])
    }

    /// Starts threads that take the logical CPUs in `cpus` in turn, the caller first.
    pub fn pinned(threads: usize, cpus: &[usize]) -> Result<Self> {
        Ok(Self(Rc::new(ThreadPool::new(threads, cpus)?)))
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.0.threads()
    }

    /// Measures bytes read a second by all the threads, in the best of a few passes over `bytes`.
    /// To measure memory, choose several times the cache.
    pub fn memory_bandwidth(&self, bytes: usize) -> f64 {
        bandwidth::measure(&self.0, bytes)
    }
}

pub(crate) struct CpuDevice {
    pool: Rc<ThreadPool>,
    owned: CpuMatrix,
    ghost: CpuMatrix,
    format: CpuFormat,
    packer: Packer,
    halo: Halo,
}

impl CpuDevice {
    pub(crate) fn new(matrix: &Matrix, cpu: &Cpu, format: CpuFormat) -> Result<(Self, Storage)> {
        let (comm, block, pool) = (&matrix.comm, &matrix.block, Rc::clone(&cpu.0));
        admit_conversion(matrix, format)?;
        let began = Instant::now();
        let owned = CpuMatrix::new(&block.owned.view(), format, &pool);
        // With its empty rows put back it is a matrix like any other, and AUTO stores none of them.
        let ghost =
            CpuMatrix::new(&block.ghost.spread(&block.ghost_rows).view(), CpuFormat::Auto, &pool);
        let storage = storage(&owned, &ghost, began);

        let GhostPattern { pattern, send_indices } =
            GhostPattern::negotiate(comm, &block.ghost_columns, &matrix.column_starts);
        let (halo, packer) =
            (Halo::new(&***comm, pattern)?, Packer::new(&send_indices, pool.threads()));
        Ok((Self { pool, owned, ghost, format, packer, halo }, storage))
    }

    fn pack(&mut self, x: &[f64]) -> Result<()> {
        let _region = info_span!(target: "halo", "pack", role = "pack").entered();
        self.packer.pack(&self.pool, x, self.halo.outgoing()?);
        Ok(())
    }

    fn owned_block(&mut self, alpha: f64, x: &[f64], beta: f64, y: &mut [f64]) {
        let _region = info_span!(target: "kernel", "owned", role = "compute").entered();
        let halo = RefCell::new(&mut self.halo);
        // The halo keeps an error, and returns it again when it is finished.
        self.owned.multiply(&self.pool, (alpha, x, beta), y, &|| _ = halo.borrow_mut().progress());
    }

    fn ghost_block(&mut self, alpha: f64, y: &mut [f64]) -> Result<()> {
        let _region = info_span!(target: "kernel", "ghost", role = "compute").entered();
        self.ghost.multiply(&self.pool, (alpha, self.halo.incoming()?, 1.0), y, &|| ());
        Ok(())
    }
}

/// Refuses a conversion that does not fit. Collective.
fn admit_conversion(matrix: &Matrix, format: CpuFormat) -> Result<()> {
    let (block, resources) = (&matrix.block, Resources::of(&matrix.comm));
    matrix.comm.agree(CpuMatrix::bytes_needed(&block.owned.view(), format).and_then(|owned| {
        // The off-diagonal block is copied, and the copy converted.
        let ghost = 2.0 * CpuMatrix::bytes_needed(&block.ghost.view(), CpuFormat::Auto)?;
        resources.admit_conversion(format.name(), owned + ghost)
    }))
}

fn storage(owned: &CpuMatrix, ghost: &CpuMatrix, began: Instant) -> Storage {
    let (bytes, description) = (owned.bytes() + ghost.bytes(), owned.describe().to_owned());
    Storage { bytes, description, conversion: began.elapsed() }
}

impl Device for CpuDevice {
    fn multiply_host(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &[f64],
        beta: f64,
        y: &mut [f64],
    ) -> Result<()> {
        if steps != Steps::ComputeOnly {
            self.pack(x)?;
            self.halo.start()?;
            if steps == Steps::Overlapped {
                self.owned_block(alpha, x, beta, y);
            }
            self.halo.finish()?;
        }
        if matches!(steps, Steps::InTurn | Steps::ComputeOnly) {
            self.owned_block(alpha, x, beta, y);
        }
        if steps == Steps::ExchangeOnly {
            // Until they are read, ghosts put into shared memory stay in the sender's cache.
            bandwidth::fetch(self.halo.incoming()?);
            return Ok(());
        }
        self.ghost_block(alpha, y)
    }

    fn multiply(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &Vector,
        beta: f64,
        y: &mut Vector,
    ) -> Result<()> {
        match (&x.0, &mut y.0) {
            (Place::Host(x), Place::Host(y)) => self.multiply_host(steps, alpha, x, beta, y),
            _ => Err(misplaced()),
        }
    }

    fn vector(&self, values: &[f64]) -> Result<Vector> {
        Ok(Vector(Place::Host(CpuVectors(Rc::clone(&self.pool)).copy_of(values))))
    }

    fn vector_kernels(&self) -> Result<Box<dyn VectorKernels>> {
        Ok(Box::new(CpuVectors(Rc::clone(&self.pool))))
    }

    fn update_values(&mut self, matrix: &Matrix) -> Result<Option<Storage>> {
        let (comm, block) = (&matrix.comm, &matrix.block);
        let (owned, spread) = (block.owned.view(), block.ghost.spread(&block.ghost_rows));
        let has_owned = self.owned.refill(&owned, &self.pool);
        let has_ghost = self.ghost.refill(&spread.view(), &self.pool);
        if comm.min((has_owned && has_ghost).into()) == 1 {
            return Ok(None);
        }
        admit_conversion(matrix, self.format)?;
        let began = Instant::now();
        if !has_ghost {
            self.ghost = CpuMatrix::new(&spread.view(), CpuFormat::Auto, &self.pool);
        }
        if has_owned {
            return Ok(None);
        }
        self.owned.clear();
        self.owned = CpuMatrix::new(&owned, self.format, &self.pool);
        Ok(Some(storage(&self.owned, &self.ghost, began)))
    }

    fn halos(&self) -> &[Halo] {
        slice::from_ref(&self.halo)
    }

    fn halos_mut(&mut self) -> &mut [Halo] {
        slice::from_mut(&mut self.halo)
    }

    fn transferred(&self, x: &[f64]) -> Result<Vec<[Vec<f64>; 2]>> {
        let mut sent = vec![0.0; self.halo.pattern().send_len()];
        self.packer.pack(&self.pool, x, &mut sent);
        Ok(vec![[sent, self.halo.incoming()?.to_vec()]])
    }
}
