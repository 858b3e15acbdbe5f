//! Where a product runs. A device owns the vectors, the packing, the staging and their order.

mod bandwidth;
mod cpu;
pub(crate) mod cuda;
mod pack;
mod vector;

pub use cpu::Cpu;
pub(crate) use cpu::CpuDevice;
pub(crate) use cuda::CudaDevice;
pub use cuda::{Gpu, GpuOptions, Staging};
pub use vector::Vector;

use crate::halo::Halo;
use crate::{Result, Window};

/// Which parts of a product run, and in what order.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Steps {
    Overlapped,
    /// The exchange, and only then the kernels.
    InTurn,
    ComputeOnly,
    ExchangeOnly,
}

/// The vectors that reach a device have the matrix's lengths.
pub(crate) trait Device {
    fn multiply(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &Vector,
        beta: f64,
        y: &mut Vector,
    ) -> Result<()>;

    fn multiply_host(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &[f64],
        beta: f64,
        y: &mut [f64],
    ) -> Result<()>;

    fn vector(&self, values: &[f64]) -> Result<Vector>;

    /// One halo, or one for each stage of a pipeline.
    fn halos(&self) -> &[Halo];

    fn halos_mut(&mut self) -> &mut [Halo];

    /// The ghosts that the latest product used, halo after halo.
    fn ghosts(&mut self) -> Result<Vec<f64>>;

    fn default_window(&self) -> Window {
        Window::Allocate
    }

    /// Collective. Follows the opening of a backend, which may have brought buffers of its own.
    fn adopt_backend_memory(&mut self) -> Result<()> {
        Ok(())
    }

    /// Precedes the closing of a backend. Afterwards nothing touches its buffers.
    fn release_backend_memory(&mut self) -> Result<()> {
        Ok(())
    }

    fn synchronize(&mut self) -> Result<()> {
        Ok(())
    }

    fn report_stream_times(&mut self) -> Result<()> {
        Ok(())
    }
}
