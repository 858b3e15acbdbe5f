//! A CUDA device that is ready to run our kernels.

use std::ffi::c_void;
use std::rc::Rc;

use job_env::Launcher;
use mpi::traits::Communicator;

use crate::comm::Comm;
use crate::cuda::{self, Context, DeviceArray, Identity};
use crate::device::vector::{Place, Vector};
use crate::error::{Error, Result};
use crate::format::gpu::{GpuTuning, Kernels};

/// A rank's GPU, with the kernels compiled for it. Clones share it.
///
/// The driver and NVRTC are loaded here and not before, so one binary also runs without them.
/// Every call leaves the thread's current CUDA context as it found it.
///
/// ```
/// use spmv_core::{Cpu, CpuFormat, Gpu, GpuFormat, GpuOptions, Matrix, Operator, Partition};
///
/// let mpi = mpi::initialize().unwrap();
/// let matrix = Matrix::generate(&mpi.world(), &"stencil27:8".parse()?, Partition::Block)?;
/// let mut options = GpuOptions::default();
/// options.format = GpuFormat::Hlg;
///
/// // Whether to do without a GPU is the caller's choice. All ranks get the same answer.
/// let a = match Gpu::for_rank(&mpi.world()) {
///     Ok(gpu) => Operator::on_gpu(&matrix, &gpu, options)?,
///     Err(_) => Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Hll)?,
/// };
/// assert!(a.storage().bytes >= 12 * 22 * 22 * 22);
/// # Ok::<(), spmv_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu(pub(super) Rc<Kernels>);

impl Gpu {
    /// Opens the GPU that the program has made current on this thread, as `cudaSetDevice` does.
    /// If there is none, the ranks of a node take its visible GPUs in turn. Collective.
    pub fn for_rank(ranks: &impl Communicator) -> Result<Self> {
        // `ranks` may be a part of the job, or this rank alone, so the launcher knows best.
        let among_these = ranks.split_shared(0).rank() as u32;
        let on_node = Launcher::detect().and_then(Launcher::local_rank).unwrap_or(among_these);
        Comm::duplicate(ranks).agree(Self::current_or_in_turn(on_node as usize))
    }

    fn current_or_in_turn(turn: usize) -> Result<Self> {
        let visible = cuda::visible()?;
        let current = cuda::current_ordinal(&visible)?;
        Self::open(current.unwrap_or(turn % visible.len()))
    }

    /// The PCI bus ids of the GPUs that this process sees, by ordinal. None at all is an error.
    pub fn visible() -> Result<Vec<String>> {
        Ok(cuda::visible()?.into_iter().map(|device| device.pci_bus_id).collect())
    }

    /// Opens one of the [visible](Self::visible) GPUs.
    pub fn open(ordinal: usize) -> Result<Self> {
        let visible = cuda::visible()?;
        let identity = visible.get(ordinal).cloned().ok_or_else(|| {
            let count = visible.len();
            Error::device(format!("there is no CUDA device {ordinal}: {count} are visible"))
        })?;
        Ok(Self(Rc::new(Kernels::compile(Context::open(identity)?, GpuTuning::default())?)))
    }

    /// This GPU, computing on the program's own `cudaStream_t` or `CUstream`. Products and vector
    /// operations then run in order with the program's kernels there, and neither side has to wait.
    /// Operators and vectors made from the result do not mix with those made from `self`.
    ///
    /// A stream of another context than this GPU's primary one, which CUDA's runtime uses, is refused.
    ///
    /// # Safety
    ///
    /// The stream must outlive the result and all that is made from it.
    pub unsafe fn on_stream(&self, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the stream outlives every holder of the new context.
        let context = unsafe { self.0.context.on_stream(stream.cast()) }?;
        Ok(Self(Rc::new(self.0.in_context(context))))
    }

    /// A vector in the program's own device memory. Nothing is copied, and dropping it frees nothing.
    /// A call that gets it fails if this GPU cannot reach the memory.
    ///
    /// # Safety
    ///
    /// `address` must point at `len` doubles that outlive the vector and the work queued
    /// on it. A call must not get two vectors that overlap if it writes one of them.
    pub unsafe fn vector_at(&self, address: *mut f64, len: usize) -> Vector {
        let address = address.expose_provenance() as u64;
        // SAFETY: the memory holds `len` doubles, and outlives the vector.
        Vector(Place::Gpu(unsafe { DeviceArray::borrowed(&self.0.context, address, len) }))
    }

    /// Fails unless this GPU's kernels can use the memory at `address`.
    pub fn expect_reachable(&self, address: *const f64) -> Result<()> {
        cuda::expect_on_device(&self.0.context, address.addr() as u64)
    }

    /// Whether `address` lies in the memory of any GPU, where the host cannot read it.
    pub fn is_device_memory(&self, address: *const f64) -> Result<bool> {
        cuda::is_device_memory(&self.0.context, address.addr() as u64)
    }

    /// This GPU under each alternative to its tuning, with that alternative's name.
    #[cfg(feature = "unstable-tuning")]
    #[doc(hidden)]
    pub fn tuning_alternatives(&self) -> Result<Vec<(String, Self)>> {
        let tuned = |(name, tuning)| Ok((name, Self(Rc::new(self.0.retuned(tuning)?))));
        GpuTuning::alternatives().into_iter().map(tuned).collect()
    }

    fn identity(&self) -> &Identity {
        self.0.context.identity()
    }

    /// Its place among the visible GPUs.
    pub fn ordinal(&self) -> usize {
        self.identity().ordinal
    }

    /// The model.
    pub fn name(&self) -> &str {
        &self.identity().name
    }

    /// Whether this is the test double of the driver, whose times say nothing of a GPU.
    pub fn is_emulated(&self) -> bool {
        self.identity().is_emulated()
    }

    /// Its card's address, which all the MIG instances on a card share.
    pub fn pci_bus_id(&self) -> &str {
        &self.identity().pci_bus_id
    }

    /// Tells it from the other GPUs of its node: its PCI bus id and, for a MIG instance, a blank
    /// and the instance's name as `CUDA_VISIBLE_DEVICES` takes it.
    pub fn id(&self) -> String {
        let Identity { pci_bus_id, uuid, .. } = self.identity();
        if !self.identity().is_mig_instance() {
            return pci_bus_id.clone();
        }
        let digits = format!("{uuid:032x}");
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]);
        format!("{pci_bus_id} MIG-{}", groups.join("-"))
    }

    /// The size of its L2 cache.
    pub fn cache_bytes(&self) -> u64 {
        self.identity().cache_bytes
    }

    /// Measures bytes read plus written a second, in the best of a few copies far past the cache.
    pub fn memory_bandwidth(&self) -> Result<f64> {
        cuda::copy_bandwidth(&self.0.context)
    }
}
