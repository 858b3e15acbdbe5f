//! What a handle stands for: a matrix, and its operator under the caller's options.

use std::slice;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Root};
use spmv_core::local::Share;
use spmv_core::{Backend, Cpu, Gpu, Matrix, Operator};

use crate::array::Array;
use crate::failure::{Code, Failure, Result, agree};
use crate::options::{Device, Options};
use crate::rows::Rows;

pub(crate) struct Product {
    operator: Operator,
    matrix: Matrix,
    ranks: SimpleCommunicator,
    backend: Backend,
    gpu: Option<Gpu>,
    /// The program passes x and y in the GPU's memory.
    has_device_vectors: bool,
    given_values: usize,
    /// An update failed half way, on all ranks, so products would be wrong.
    is_half_updated: bool,
}

// SAFETY: every clone of its reference counts is inside it, so they move together. Its threads are
// not pinned, and they and its GPU serve whichever thread calls.
unsafe impl Send for Product {}

impl Product {
    /// Collective. `options` is this rank's string, or why it should not go on.
    pub(crate) fn new<T: Copy + Into<i64>, const BASE: i64>(
        ranks: SimpleCommunicator,
        rows: &Rows<T, BASE>,
        options: Result<&str>,
    ) -> Result<Self> {
        let options: Options = agree(&ranks, options.and_then(str::parse))?;
        expect_alike(&ranks, &options)?;
        let (matrix, given_values) = rows.assemble(&ranks)?;
        let (mut operator, gpu, has_device_vectors) = match options.device {
            Device::Cpu { format, threads } => {
                // More threads than the rank has cores would only wait for each other.
                let threads = Share { ranks_on_node: 1 }.threads(threads);
                let cpu = agree(&ranks, Cpu::new(threads).map_err(Failure::from))?;
                (Operator::on_cpu(&matrix, &cpu, format)?, None, false)
            }
            Device::Cuda { options, ordinal, holds_vectors } => {
                let gpu = match ordinal {
                    Some(ordinal) => agree(&ranks, Gpu::open(ordinal).map_err(Failure::from))?,
                    None => Gpu::for_rank(&ranks)?,
                };
                (Operator::on_gpu(&matrix, &gpu, options)?, Some(gpu), holds_vectors)
            }
        };
        let Options { window, overlap, .. } = options;
        let backend = options.backend.unwrap_or_default();
        operator.set_overlap(overlap);
        if let Some(window) = window {
            operator.set_window(window);
        }
        operator.open(backend)?;
        let is_half_updated = false;
        Ok(Self {
            operator,
            matrix,
            ranks,
            backend,
            gpu,
            has_device_vectors,
            given_values,
            is_half_updated,
        })
    }

    /// `y = αAx + βy`. A rank whose vectors are unusable still takes part in the exchange.
    pub(crate) fn multiply(
        &mut self,
        alpha: f64,
        x: Array<f64>,
        beta: f64,
        y: Array<f64>,
    ) -> Result<()> {
        if self.is_half_updated {
            return Err(Code::ARGUMENT.because("the latest update failed, and none has followed"));
        }
        let (cols, rows) = (self.matrix.local_cols(), self.matrix.local_rows());
        let (x, y) = match self.usable(x, y) {
            Ok(addresses) => addresses,
            Err(failure) => {
                // Telling the other ranks would cost every product a reduction. They get NaNs.
                self.operator.multiply(1.0, &vec![f64::NAN; cols], 0.0, &mut vec![0.0; rows])?;
                return Err(failure);
            }
        };
        // SAFETY: the arrays have these lengths and do not overlap. A GPU is done with them by the
        // time that this returns.
        unsafe {
            let (Some(gpu), true) = (&self.gpu, self.has_device_vectors) else {
                let (x, y) = (slice::from_raw_parts(x, cols), slice::from_raw_parts_mut(y, rows));
                return Ok(self.operator.multiply(alpha, x, beta, y)?);
            };
            let (x, mut y) = (gpu.vector_at(x, cols), gpu.vector_at(y, rows));
            self.operator.multiply_resident(alpha, &x, beta, &mut y)?;
        }
        Ok(self.operator.synchronize()?)
    }

    /// The addresses of x and y, if a product can use them.
    fn usable(&self, x: Array<f64>, y: Array<f64>) -> Result<(*mut f64, *mut f64)> {
        let (cols, rows) = (self.matrix.local_cols(), self.matrix.local_rows());
        let (x, y) = disjoint(x, cols, y, rows)?;
        let Some(gpu) = &self.gpu else { return Ok((x, y)) };
        for (name, address, len) in [("x", x, cols), ("y", y, rows)] {
            if len == 0 {
                continue;
            }
            if self.has_device_vectors {
                let refuse = |error| Code::ARGUMENT.because(format!("{name}: {error}"));
                gpu.expect_reachable(address).map_err(refuse)?;
            } else if gpu.is_device_memory(address)? {
                let cause = format!("{name} is in a GPU's memory, which needs vectors=device");
                return Err(Code::ARGUMENT.because(cause));
            }
        }
        Ok((x, y))
    }

    /// Collective.
    pub(crate) fn update(&mut self, values: Array<f64>) -> Result<()> {
        self.matrix.set_values(agree(&self.ranks, values.first(self.given_values))?)?;
        let updated = self.operator.update_values(&self.matrix);
        self.is_half_updated = updated.is_err();
        Ok(updated?)
    }

    /// One line on this rank's storage and the exchange.
    pub(crate) fn describe(&self) -> String {
        let (rows, entries) = (self.matrix.local_rows(), self.matrix.local_entries());
        let storage = self.operator.storage();
        let exchange = match self.ranks.size() {
            1 => String::new(),
            _ => format!("; halo by {}", self.backend),
        };
        let place = match &self.gpu {
            Some(gpu) => format!(" on GPU {}", gpu.ordinal()),
            None => String::new(),
        };
        format!(
            "{rows} rows and {entries} entries in {} bytes{place}: {}{exchange}",
            storage.bytes, storage.description
        )
    }

    /// Collective.
    pub(crate) fn close(mut self) -> Result<()> {
        Ok(self.operator.close()?)
    }
}

/// Collective.
fn expect_alike(ranks: &SimpleCommunicator, options: &Options) -> Result<()> {
    let (own, root) = (options.collective_part().into_bytes(), ranks.process_at_rank(0));
    let (mut first, mut length) = (own.clone(), own.len() as u64);
    root.broadcast_into(&mut length);
    first.resize(length as usize, 0);
    root.broadcast_into(&mut first[..]);
    let differs = || Code::OPTIONS.because("the device or the exchange differs from rank 0's");
    agree(ranks, (own == first).then_some(()).ok_or_else(differs))
}

/// The addresses of x and y.
fn disjoint(
    x: Array<f64>,
    cols: usize,
    y: Array<f64>,
    rows: usize,
) -> Result<(*mut f64, *mut f64)> {
    let (x, y) = (x.address(cols)?, y.address(rows)?);
    if x.max(y) < x.wrapping_add(cols).min(y.wrapping_add(rows)) {
        return Err(Code::ARGUMENT.because("x and y overlap"));
    }
    Ok((x, y))
}
