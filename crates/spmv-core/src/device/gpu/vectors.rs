//! The operations on vectors, on the compute stream. The arguments follow format/gpu/vector.cu.

use std::rc::Rc;

use crate::cuda::{Address, Context, DeviceArray, Kernel, PinnedArray, queue};
use crate::device::interface::VectorKernels;
use crate::device::vector::Vector;
use crate::error::Result;
use crate::format::gpu::{Kernels, WARP};

/// The most threads that take a sum: about what an H100 runs at once.
const SUMMING_THREADS: usize = 1 << 18;

pub(super) struct GpuVectors {
    total: Kernel,
    dot: Kernel,
    axpy_dots: Kernel,
    axpby: Kernel,
    pointwise: Kernel,
    cg_update: Kernel,
    /// Two for each block.
    sums: DeviceArray<f64>,
    /// The last kernel of a sum writes its two results straight to the host, which spares a copy.
    totals: PinnedArray,
    context: Context,
    _kernels: Rc<Kernels>,
}

impl GpuVectors {
    pub(super) fn new(kernels: &Rc<Kernels>) -> Result<Self> {
        let context = kernels.context.clone();
        Ok(Self {
            total: kernels.get(c"vector_total")?,
            dot: kernels.get(c"vector_dot")?,
            axpy_dots: kernels.get(c"vector_axpy_dots")?,
            axpby: kernels.get(c"vector_axpby")?,
            pointwise: kernels.get(c"vector_pointwise")?,
            cg_update: kernels.get(c"vector_cg_update")?,
            sums: DeviceArray::uninit(&context, 2 * SUMMING_THREADS / WARP)?,
            totals: PinnedArray::new(&context, 2)?,
            context,
            _kernels: Rc::clone(kernels),
        })
    }

    /// Gives each vector's address. One that is not given has address 0.
    fn addresses<const N: usize>(&self, vectors: [Option<&Vector>; N]) -> Result<[Address; N]> {
        self.context.report_stream_times_if_many()?;
        let mut addresses = [0; N];
        for (address, vector) in addresses.iter_mut().zip(vectors) {
            if let Some(vector) = vector {
                *address = vector.on(&self.context)?.address();
            }
        }
        Ok(addresses)
    }

    /// Queues a kernel that sums, and the one that adds up its blocks. The first three arguments
    /// are filled in here.
    ///
    /// # Safety
    /// As for launching `kernel` on vectors of that length.
    unsafe fn queue_sums<const N: usize>(
        &self,
        kernel: Kernel,
        len: usize,
        mut arguments: [u64; N],
    ) -> Result<()> {
        let blocks = len.min(SUMMING_THREADS).div_ceil(kernel.block_threads);
        let threads = blocks * kernel.block_threads;
        let (stream, sums) = (self.context.compute(), self.sums.address());
        // Under unified addressing, kernels reach pinned memory at its host address.
        let totals = self.totals.as_ptr().expose_provenance() as Address;
        arguments[..3].copy_from_slice(&[len as u64, threads as u64, sums]);
        // SAFETY: the arguments are the kernel's, and `sums` has room for that many blocks.
        unsafe {
            stream.launch(kernel, threads, arguments)?;
            stream.launch(self.total, self.total.block_threads, [blocks as u64, sums, totals])
        }
    }

    fn fetch_totals(&self) -> Result<[f64; 2]> {
        self.context.waiting(|context| context.compute().synchronize())?;
        // SAFETY: the array holds two values, and the kernel that wrote them has ended.
        Ok(unsafe { self.totals.as_ptr().cast::<[f64; 2]>().read() })
    }
}

impl VectorKernels for GpuVectors {
    fn dot(&self, scale: f64, x: &Vector, y: &Vector) -> Result<f64> {
        let _entered = self.context.enter()?;
        let (len, [x, y]) = (x.len(), self.addresses([Some(x), Some(y)])?);
        let (stream, arguments) = (self.context.compute(), [0, 0, 0, scale.to_bits(), x, y]);
        // SAFETY: the vectors have that length, and outlive the work.
        queue!(self.context, stream, "vector"::"dot" as "compute", unsafe { self.queue_sums(self.dot, len, arguments) })?;
        Ok(self.fetch_totals()?[0])
    }

    fn axpby(&self, alpha: f64, x: &Vector, beta: f64, y: &mut Vector) -> Result<()> {
        let _entered = self.context.enter()?;
        let (len, [x, y]) = (x.len(), self.addresses([Some(x), Some(y)])?);
        let stream = self.context.compute();
        let arguments = [len as u64, alpha.to_bits(), x, beta.to_bits(), y];
        // SAFETY: as for `dot`.
        queue!(self.context, stream, "vector"::"axpby" as "compute", unsafe { stream.launch(self.axpby, len, arguments) })
    }

    fn pointwise(&self, x: &Vector, y: &Vector, product: &mut Vector) -> Result<()> {
        let _entered = self.context.enter()?;
        let (len, [x, y, product]) = (x.len(), self.addresses([Some(x), Some(y), Some(product)])?);
        let (stream, arguments) = (self.context.compute(), [len as u64, x, y, product]);
        // SAFETY: as for `dot`.
        queue!(self.context, stream, "vector"::"pointwise" as "compute", unsafe { stream.launch(self.pointwise, len, arguments) })
    }

    fn axpy_dots(
        &self,
        alpha: f64,
        x: &Vector,
        weights: Option<&Vector>,
        y: &mut Vector,
    ) -> Result<[f64; 2]> {
        let _entered = self.context.enter()?;
        let (len, [x, weights, y]) = (x.len(), self.addresses([Some(x), weights, Some(y)])?);
        let stream = self.context.compute();
        let arguments = [0, 0, 0, alpha.to_bits(), x, weights, y];
        // SAFETY: as for `dot`.
        queue!(self.context, stream, "vector"::"axpy_dots" as "compute", unsafe { self.queue_sums(self.axpy_dots, len, arguments) })?;
        self.fetch_totals()
    }

    fn cg_update(
        &self,
        [alpha, beta]: [f64; 2],
        weights: Option<&Vector>,
        r: &Vector,
        [p, x]: [&mut Vector; 2],
    ) -> Result<()> {
        let _entered = self.context.enter()?;
        let len = r.len();
        let [weights, r, p, x] = self.addresses([weights, Some(r), Some(p), Some(x)])?;
        let stream = self.context.compute();
        let arguments = [len as u64, alpha.to_bits(), beta.to_bits(), weights, r, p, x];
        // SAFETY: as for `dot`.
        queue!(self.context, stream, "vector"::"cg_update" as "compute", unsafe { stream.launch(self.cg_update, len, arguments) })
    }
}
