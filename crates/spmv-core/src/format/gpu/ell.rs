//! ELG and HLG: the CPU's sliced layout, on the device.

use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands};
use crate::csr::Csr;
use crate::cuda::{DeviceArray, Kernel, Stream};
use crate::error::Result;
use crate::format::ell::SlicedEll;

pub(super) struct EllOnGpu {
    kernel: Kernel,
    rows: usize,
    height: usize,
    starts: DeviceArray<usize>,
    lengths: DeviceArray<u32>,
    columns: DeviceArray<u32>,
    values: DeviceArray<f64>,
}

impl EllOnGpu {
    pub(super) fn new(kernels: &Kernels, csr: &Csr, height: usize) -> Result<Self> {
        let host = SlicedEll::of(&csr.view(), height);
        Ok(Self {
            kernel: kernels.get(c"ell_product")?,
            rows: csr.rows(),
            height,
            starts: DeviceArray::new(&kernels.context, &host.starts)?,
            lengths: DeviceArray::new(&kernels.context, &host.lengths)?,
            columns: DeviceArray::new(&kernels.context, &host.columns)?,
            values: DeviceArray::new(&kernels.context, &host.values)?,
        })
    }
}

impl GpuLayout for EllOnGpu {
    unsafe fn multiply(&self, stream: &Stream, operands: GpuOperands) -> Result<()> {
        let [alpha, x, beta, y] = operands.arguments();
        let arguments = [
            self.rows as u64,
            self.height as u64,
            self.starts.address(),
            self.lengths.address(),
            self.columns.address(),
            self.values.address(),
            alpha,
            x,
            beta,
            y,
        ];
        // SAFETY: the arguments follow ell.cu; x and y are the caller's.
        unsafe { stream.launch(self.kernel, self.rows, arguments) }
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        self.starts.bytes() + self.lengths.bytes() + self.columns.bytes() + self.values.bytes()
    }
}
