//! What every layout on a GPU offers.

use crate::cuda::{Address, DeviceArray, Stream};
use crate::error::Result;

pub(crate) const WARP: usize = 32;

/// All of `y = αAx + βy` but A, with the vectors in device memory.
#[derive(Clone, Copy)]
pub(crate) struct GpuOperands {
    pub(crate) alpha: f64,
    pub(crate) x: Address,
    pub(crate) beta: f64,
    pub(crate) y: Address,
}

impl GpuOperands {
    /// For a further part of the matrix, which adds to what the first left in y.
    pub(crate) fn adding(self) -> Self {
        Self { beta: 1.0, ..self }
    }

    /// α, x, β and y, as kernels take them.
    pub(super) fn arguments(self) -> [u64; 4] {
        [self.alpha.to_bits(), self.x, self.beta.to_bits(), self.y]
    }
}

/// A block in device memory.
pub(crate) trait GpuLayout {
    /// Queues `y = αAx + βy`.
    ///
    /// # Safety
    /// x and y must have the block's columns and rows, and outlive the queued work.
    unsafe fn multiply(&self, stream: &Stream, operands: GpuOperands) -> Result<()>;

    /// Every array of values. Padding is 0.
    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>>;

    /// What a product reads of the block.
    fn bytes(&self) -> usize;
}
