//! Streams, events and kernel launches.
//!
//! These sit on cudarc's loader and raw bindings. Its safe layer panics where we must explain,
//! orders streams by itself, and allocates from a pool that MPI cannot export.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUfunction, CUresult, CUstream};

use crate::{Error, ErrorKind, Result};

/// Calls the driver, and turns its error code into an error that names the call.
macro_rules! cuda {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::driver::check(
            stringify!($function),
            cudarc::driver::sys::$function($($argument),*),
        )
    };
}

pub(super) use cuda;

pub(super) fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Device, message)
}

pub(super) fn check(function: &str, code: CUresult) -> Result<()> {
    if code == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = c"unknown error".as_ptr();
    // SAFETY: the driver stores a static string, or null for a code that it does not know.
    let text = unsafe {
        sys::cuGetErrorString(code, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    Err(failure(format!("CUDA: {function} failed: {}", text.to_string_lossy())))
}

/// A queue of device work that does not wait for CUDA's default stream.
pub(crate) struct Stream {
    handle: CUstream,
    pub(super) name: &'static str,
}

impl Stream {
    pub(super) fn new(name: &'static str, urgent: bool) -> Result<Self> {
        let (mut least, mut greatest, mut handle) = (0, 0, ptr::null_mut());
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the calls only write their results.
        unsafe {
            cuda!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest))?;
            let priority = if urgent { greatest } else { least };
            cuda!(cuStreamCreateWithPriority(&mut handle, flags, priority))?;
        }
        Ok(Self { handle, name })
    }

    pub(crate) fn handle(&self) -> CUstream {
        self.handle
    }

    pub(super) fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { cuda!(cuEventRecord(event.0, self.handle)) }
    }

    /// Holds later work back until the event's latest recording is reached. The host goes on.
    pub(super) fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { cuda!(cuStreamWaitEvent(self.handle, event.0, 0)) }
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { cuda!(cuStreamSynchronize(self.handle)) }
    }

    /// Queues `kernel` on at least `threads` threads. Every parameter of ours is 8 bytes wide.
    ///
    /// # Safety
    /// The arguments must be the kernel's, and the memory that they name must outlive its run.
    pub(crate) unsafe fn launch<const N: usize>(
        &self,
        kernel: Kernel,
        threads: usize,
        mut arguments: [u64; N],
    ) -> Result<()> {
        if threads == 0 {
            return Ok(());
        }
        let blocks = threads.div_ceil(Kernel::BLOCK_THREADS) as u32;
        let mut places =
            arguments.each_mut().map(|argument| ptr::from_mut(argument).cast::<c_void>());
        let (block, places, extra) =
            (Kernel::BLOCK_THREADS as u32, places.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller's.
        unsafe {
            cuda!(cuLaunchKernel(
                kernel.0,
                blocks,
                1,
                1,
                block,
                1,
                1,
                0,
                self.handle,
                places,
                extra
            ))
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the driver lets queued work finish.
        unsafe { sys::cuStreamDestroy_v2(self.handle) };
    }
}

/// A `__global__` function, valid for as long as its [`Gpu`](super::Gpu).
#[derive(Clone, Copy)]
pub(crate) struct Kernel(pub(super) CUfunction);

impl Kernel {
    pub(super) const BLOCK_THREADS: usize = 128;
}

/// A point in a stream.
pub(super) struct Event(CUevent);

impl Event {
    /// One that only orders work, which is cheaper.
    pub(super) fn untimed() -> Result<Self> {
        Self::new(CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    pub(super) fn timed() -> Result<Self> {
        Self::new(CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn new(flags: CUevent_flags) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: the call only writes its result.
        unsafe { cuda!(cuEventCreate(&mut handle, flags as u32)) }?;
        Ok(Self(handle))
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { cuda!(cuEventSynchronize(self.0)) }
    }

    /// Both events must have been reached.
    pub(super) fn nanoseconds_until(&self, later: &Self) -> Result<u64> {
        type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        // cudarc's CUDA 13 bindings have only the `_v2` form, which drivers before 12.8 lack.
        static ELAPSED_TIME: LazyLock<Option<ElapsedTime>> =
            // SAFETY: that is the function's type, and the library is never unloaded.
            LazyLock::new(|| unsafe {
                sys::culib().get(c"cuEventElapsedTime").ok().map(|f| *f)
            });
        let elapsed_time =
            ELAPSED_TIME.ok_or_else(|| failure("the CUDA driver cannot time events"))?;
        let mut milliseconds = 0.0;
        // SAFETY: both handles are live.
        check("cuEventElapsedTime", unsafe { elapsed_time(&mut milliseconds, self.0, later.0) })?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver lets a pending recording finish.
        unsafe { sys::cuEventDestroy_v2(self.0) };
    }
}
