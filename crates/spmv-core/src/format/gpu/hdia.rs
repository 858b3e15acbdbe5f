//! HDIAG: the CPU's hacks of diagonals, on the device.

use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands};
use crate::csr::Csr;
use crate::cuda::{DeviceArray, Kernel, Stream};
use crate::error::Result;
use crate::format::hdia::Hdia;

pub(super) struct HdiaOnGpu {
    kernel: Kernel,
    rows: usize,
    starts: DeviceArray<usize>,
    offsets: DeviceArray<i32>,
    masks: DeviceArray<u32>,
    values: DeviceArray<f64>,
}

impl HdiaOnGpu {
    pub(super) fn new(kernels: &Kernels, csr: &Csr) -> Result<Self> {
        let host = Hdia::new(&csr.view());
        Ok(Self {
            kernel: kernels.get(c"hdia_product")?,
            rows: csr.rows(),
            starts: DeviceArray::new(&kernels.context, &host.starts)?,
            offsets: DeviceArray::new(&kernels.context, &host.offsets)?,
            masks: DeviceArray::new(&kernels.context, &host.masks)?,
            values: DeviceArray::new(&kernels.context, &host.values)?,
        })
    }
}

impl GpuLayout for HdiaOnGpu {
    unsafe fn multiply(&self, stream: &Stream, operands: GpuOperands) -> Result<()> {
        let [alpha, x, beta, y] = operands.arguments();
        let arguments = [
            self.rows as u64,
            self.starts.address(),
            self.offsets.address(),
            self.masks.address(),
            self.values.address(),
            alpha,
            x,
            beta,
            y,
        ];
        // SAFETY: the arguments follow hdia.cu; x and y are the caller's.
        unsafe { stream.launch(self.kernel, self.rows, arguments) }
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        self.starts.bytes() + self.offsets.bytes() + self.masks.bytes() + self.values.bytes()
    }
}
