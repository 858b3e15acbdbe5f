//! A CUDA device that is ready to run our kernels.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute as Attribute, CUmodule, CUresult,
};
use mpi::traits::Communicator;

use super::compile;
use super::driver::{Event, Kernel, Stream, check, cuda, failure};
use super::memory::DeviceArray;
use crate::Result;
use crate::comm::Comm;

/// A rank's GPU, with the kernels compiled for it. Clones share it.
///
/// The driver and NVRTC are loaded here and not before, so one binary also runs without them.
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
pub struct Gpu(Rc<Shared>);

struct Shared {
    compute: Stream,
    halo: Stream,
    module: CUmodule,
    ordinal: usize,
    name: String,
    pci_bus_id: String,
    cache_bytes: u64,
    /// Last, so that it outlives the streams.
    context: Context,
}

/// A device's primary context, which is the one that CUDA-aware MPI libraries use.
struct Context {
    device: CUdevice,
    handle: CUcontext,
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: balances the retain.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: whatever could launch a kernel holds this GPU, and waited before letting go.
        unsafe { sys::cuModuleUnload(self.module) };
    }
}

impl Gpu {
    /// Opens the visible GPU whose place is this rank's place on its node, counting round again
    /// where there are more ranks than GPUs. Collective.
    pub fn for_rank(ranks: &impl Communicator) -> Result<Self> {
        let local_rank = ranks.split_shared(0).rank() as usize;
        let opened = Self::visible().and_then(|visible| Self::open(local_rank % visible.len()));
        Comm::duplicate(ranks).agree(opened)
    }

    /// The PCI bus ids of the GPUs that this process sees, by ordinal. None at all is an error.
    pub fn visible() -> Result<Vec<String>> {
        let mut count = 0;
        // SAFETY: the library is present before anything is called; calls only write results.
        unsafe {
            if !sys::is_culib_present() {
                return Err(failure(
                    "no CUDA driver: libcuda.so.1 was not found, so this node has no usable GPU",
                ));
            }
            match sys::cuInit(0) {
                CUresult::CUDA_ERROR_NO_DEVICE => {}
                code => check("cuInit", code).and_then(|()| cuda!(cuDeviceGetCount(&mut count)))?,
            }
        }
        if count == 0 {
            return Err(failure(
                "no CUDA device is visible: check the job's GPU request and CUDA_VISIBLE_DEVICES",
            ));
        }
        // SAFETY: the driver writes at most `len` bytes.
        let bus_id =
            |device| text(|place, len| unsafe { cuda!(cuDeviceGetPCIBusId(place, len, device)) });
        (0..count as usize).map(|ordinal| bus_id(device(ordinal)?)).collect()
    }

    /// Opens one of the [visible](Self::visible) GPUs.
    pub fn open(ordinal: usize) -> Result<Self> {
        let visible = Self::visible()?;
        let pci_bus_id = visible.get(ordinal).cloned().ok_or_else(|| {
            failure(format!("there is no CUDA device {ordinal}: {} are visible", visible.len()))
        })?;
        let device = device(ordinal)?;
        let major = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let cache_bytes = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as u64;
        let cubin = compile::cubin(10 * major + minor)?;
        let (mut handle, mut module) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: calls only write their results, the name at most `len` bytes.
        let (name, context) = unsafe {
            let name = text(|place, len| cuda!(cuDeviceGetName(place, len, device)))?;
            cuda!(cuDevicePrimaryCtxRetain(&mut handle, device))?;
            let context = Context { device, handle };
            cuda!(cuCtxSetCurrent(handle))?;
            cuda!(cuModuleLoadData(&mut module, cubin.as_ptr().cast()))?;
            (name, context)
        };
        // A pack must get past an owned block that fills the device.
        let (compute, halo) = (Stream::new("compute", false)?, Stream::new("halo", true)?);
        let shared =
            Shared { compute, halo, module, ordinal, name, pci_bus_id, cache_bytes, context };
        Ok(Self(Rc::new(shared)))
    }

    /// Its place among the visible GPUs.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// The model.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether this is the test double of the driver, whose times say nothing of a GPU.
    pub fn is_emulated(&self) -> bool {
        self.0.name.starts_with("Emulated")
    }

    /// Tells it from the other GPUs of its node.
    pub fn pci_bus_id(&self) -> &str {
        &self.0.pci_bus_id
    }

    /// The size of its L2 cache.
    pub fn cache_bytes(&self) -> u64 {
        self.0.cache_bytes
    }

    /// Measures bytes read plus written a second, in the best of a few copies far past the cache.
    pub fn memory_bandwidth(&self) -> Result<f64> {
        const COPIES: usize = 5;
        let bytes = 16 * self.0.cache_bytes as usize;
        let (from, to) =
            (DeviceArray::<u8>::uninit(self, bytes)?, DeviceArray::<u8>::uninit(self, bytes)?);
        let (stream, before, after) = (self.compute(), Event::timed()?, Event::timed()?);
        // SAFETY: both arrays have that size, and dropping them waits.
        unsafe { cuda!(cuMemsetD8Async(from.address(), 0x5a, bytes, stream.handle())) }?;
        let mut best = u64::MAX;
        for _ in 0..COPIES {
            stream.record(&before)?;
            // SAFETY: as above.
            unsafe {
                cuda!(cuMemcpyDtoDAsync_v2(to.address(), from.address(), bytes, stream.handle()))
            }?;
            stream.record(&after)?;
            after.synchronize()?;
            best = best.min(before.nanoseconds_until(&after)?);
        }
        Ok(2e9 * bytes as f64 / best.max(1) as f64)
    }

    /// Makes this the calling thread's device.
    pub(super) fn bind(&self) -> Result<()> {
        // SAFETY: the context is live.
        unsafe { cuda!(cuCtxSetCurrent(self.0.context.handle)) }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn compute(&self) -> &Stream {
        &self.0.compute
    }

    pub(super) fn halo(&self) -> &Stream {
        &self.0.halo
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.0.compute.synchronize()?;
        self.0.halo.synchronize()
    }

    pub(crate) fn kernel(&self, name: &CStr) -> Result<Kernel> {
        let mut function = ptr::null_mut();
        self.bind()?;
        // SAFETY: the module is live.
        unsafe { cuda!(cuModuleGetFunction(&mut function, self.0.module, name.as_ptr())) }?;
        Ok(Kernel(function))
    }
}

fn device(ordinal: usize) -> Result<CUdevice> {
    let mut device = 0;
    // SAFETY: the call only writes its result.
    unsafe { cuda!(cuDeviceGet(&mut device, ordinal as i32)) }?;
    Ok(device)
}

fn attribute(device: CUdevice, attribute: Attribute) -> Result<i32> {
    let mut value = 0;
    // SAFETY: the call only writes its result.
    unsafe { cuda!(cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(value)
}

fn text(fill: impl FnOnce(*mut c_char, i32) -> Result<()>) -> Result<String> {
    let mut bytes = [0_u8; 256];
    fill(bytes.as_mut_ptr().cast(), bytes.len() as i32 - 1)?;
    Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned())
}
