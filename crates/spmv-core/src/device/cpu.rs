//! The product on host threads.

use std::cell::RefCell;
use std::rc::Rc;
use std::slice;
use std::time::Instant;

use tracing::info_span;

use super::bandwidth;
use super::interface::{Device, Steps, Storage};
use super::pack::Packer;
use super::vector::{Place, Vector, misplaced};
use crate::error::Result;
use crate::format::cpu::{CpuFormat, CpuMatrix, GhostMatrix};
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
    ghost: GhostMatrix,
    packer: Packer,
    halo: Halo,
}

impl CpuDevice {
    pub(crate) fn new(matrix: &Matrix, cpu: &Cpu, format: CpuFormat) -> Result<(Self, Storage)> {
        let (comm, block, pool) = (&matrix.comm, &matrix.block, Rc::clone(&cpu.0));
        let resources = Resources::of(comm);
        comm.agree(CpuMatrix::bytes_needed(&block.owned, format).and_then(|owned| {
            // The off-diagonal block is copied, and the copy converted.
            let ghost = 2.0 * CpuMatrix::bytes_needed(&block.ghost, CpuFormat::Auto)?;
            resources.admit_conversion(format.name(), owned + ghost)
        }))?;
        let began = Instant::now();
        let owned = CpuMatrix::new(&block.owned, format, &pool);
        let ghost = GhostMatrix::new(&block.ghost, &block.ghost_rows, &pool);
        let conversion = began.elapsed();
        let bytes = owned.bytes() + ghost.bytes();
        let storage = Storage { bytes, description: owned.describe().to_owned(), conversion };

        let GhostPattern { pattern, send_indices } =
            GhostPattern::negotiate(comm, &block.ghost_columns, &matrix.column_starts);
        let (halo, packer) =
            (Halo::new(&***comm, pattern)?, Packer::new(&send_indices, pool.threads()));
        Ok((Self { pool, owned, ghost, packer, halo }, storage))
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
        self.ghost.accumulate(&self.pool, alpha, self.halo.incoming()?, y);
        Ok(())
    }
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
        Ok(Vector(Place::Host(values.to_vec())))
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
