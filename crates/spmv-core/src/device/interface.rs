//! What the operator needs of a device.

use std::time::Duration;

use super::vector::Vector;
use crate::cuda::Entered;
use crate::error::Result;
use crate::halo::{Halo, Window};
use crate::matrix::Matrix;

/// How a rank's rows are stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Storage {
    /// What one product reads of the matrix.
    pub bytes: usize,
    /// The layout in a sentence, and for `AUTO` why it was chosen.
    pub description: String,
    /// How long the conversion took, with the upload on a GPU.
    pub conversion: Duration,
}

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

    fn vector_kernels(&self) -> Result<Box<dyn VectorKernels>>;

    /// Takes the values that the matrix has now, and says if that changed the storage. Collective.
    fn update_values(&mut self, matrix: &Matrix) -> Result<Option<Storage>>;

    /// One halo, or one for each stage of a pipeline.
    fn halos(&self) -> &[Halo];

    fn halos_mut(&mut self) -> &mut [Halo];

    /// For each halo, what it sends of `x`, and the ghosts that the latest product used.
    fn transferred(&self, x: &[f64]) -> Result<Vec<[Vec<f64>; 2]>>;

    /// Makes a GPU's context current, which a CUDA-aware MPI needs when it gets device memory.
    fn enter(&self) -> Result<Option<Entered>> {
        Ok(None)
    }

    fn default_window(&self) -> Window {
        Window::Allocate
    }

    /// Collective. Follows the opening of a backend, which may have brought buffers of its own.
    fn adopt_backend_memory(&mut self) -> Result<()> {
        Ok(())
    }

    /// Precedes the closing of a backend. If it succeeds, nothing touches its buffers.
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

/// This rank's part of [`VectorOps`](super::VectorOps), on vectors of one length.
pub(crate) trait VectorKernels {
    /// Of `scale` times x with `scale` times y.
    fn dot(&self, scale: f64, x: &Vector, y: &Vector) -> Result<f64>;

    fn axpby(&self, alpha: f64, x: &Vector, beta: f64, y: &mut Vector) -> Result<()>;

    fn pointwise(&self, x: &Vector, y: &Vector, product: &mut Vector) -> Result<()>;

    fn axpy_dots(
        &self,
        alpha: f64,
        x: &Vector,
        weights: Option<&Vector>,
        y: &mut Vector,
    ) -> Result<[f64; 2]>;

    fn cg_update(
        &self,
        alpha_and_beta: [f64; 2],
        weights: Option<&Vector>,
        r: &Vector,
        p_and_x: [&mut Vector; 2],
    ) -> Result<()>;
}
