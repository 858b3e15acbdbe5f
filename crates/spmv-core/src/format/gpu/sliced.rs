//! ELG and HLG: the CPU's sliced layout, on the device.

use super::{Operands, Stored};
use crate::csr::Csr;
use crate::device::cuda::{DeviceArray, Kernel, Stream};
use crate::format::Sliced;
use crate::{Gpu, Result};

pub(super) struct SlicedOnGpu {
    kernel: Kernel,
    rows: usize,
    height: usize,
    starts: DeviceArray<usize>,
    lengths: DeviceArray<u32>,
    columns: DeviceArray<u32>,
    values: DeviceArray<f64>,
}

impl SlicedOnGpu {
    pub(super) fn new(gpu: &Gpu, csr: &Csr, height: usize) -> Result<Self> {
        let host = Sliced::new(csr, 0..csr.rows(), height);
        Ok(Self {
            kernel: gpu.kernel(c"sliced_product")?,
            rows: csr.rows(),
            height,
            starts: DeviceArray::new(gpu, &host.starts)?,
            lengths: DeviceArray::new(gpu, &host.lengths)?,
            columns: DeviceArray::new(gpu, &host.columns)?,
            values: DeviceArray::new(gpu, &host.values)?,
        })
    }
}

impl Stored for SlicedOnGpu {
    unsafe fn multiply(&self, stream: &Stream, operands: Operands) -> Result<()> {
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
        // SAFETY: the arguments follow sliced.cu; x and y are the caller's.
        unsafe { stream.launch(self.kernel, self.rows, arguments) }
    }

    fn bytes(&self) -> usize {
        self.starts.bytes() + self.lengths.bytes() + self.columns.bytes() + self.values.bytes()
    }
}
