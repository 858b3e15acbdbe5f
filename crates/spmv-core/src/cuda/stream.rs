//! Streams, events and kernel launches.

use std::ffi::c_void;
use std::ptr;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUfunction, CUstream};

use super::driver::{cuda, driver};
use super::primary::Primary;
use crate::error::Result;

/// A queue of device work. Ours do not wait for CUDA's default stream.
pub(crate) struct Stream {
    handle: CUstream,
    pub(super) name: &'static str,
    is_borrowed: bool,
    context: Primary,
}

impl Stream {
    pub(super) fn new(context: &Primary, name: &'static str, urgent: bool) -> Result<Self> {
        let _entered = context.enter()?;
        let (mut least, mut greatest, mut handle) = (0, 0, ptr::null_mut());
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the calls only write their results.
        unsafe {
            cuda!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest))?;
            let priority = if urgent { greatest } else { least };
            cuda!(cuStreamCreateWithPriority(&mut handle, flags, priority))?;
        }
        Ok(Self { handle, name, is_borrowed: false, context: context.clone() })
    }

    /// Nothing if the stream belongs to another context.
    ///
    /// # Safety
    /// The stream must outlive this.
    pub(super) unsafe fn borrowed(
        context: &Primary,
        name: &'static str,
        handle: CUstream,
    ) -> Result<Option<Self>> {
        let _entered = context.enter()?;
        let mut owner = ptr::null_mut();
        // SAFETY: the stream is live, and the call only writes its result.
        unsafe { cuda!(cuStreamGetCtx(handle, &mut owner)) }?;
        if owner != context.handle() {
            return Ok(None);
        }
        Ok(Some(Self { handle, name, is_borrowed: true, context: context.clone() }))
    }

    pub(crate) fn handle(&self) -> CUstream {
        self.handle
    }

    pub(crate) fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { cuda!(cuEventRecord(event.handle, self.handle)) }
    }

    /// Holds later work back until the event's latest recording is reached. The host goes on.
    pub(crate) fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { cuda!(cuStreamWaitEvent(self.handle, event.handle, 0)) }
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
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
        let blocks = threads.div_ceil(kernel.block_threads) as u32;
        let mut places =
            arguments.each_mut().map(|argument| ptr::from_mut(argument).cast::<c_void>());
        let (block, places, extra) =
            (kernel.block_threads as u32, places.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the arguments are the kernel's, and the launch copies them before it returns.
        unsafe {
            cuda!(cuLaunchKernel(
                kernel.function,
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
        if !self.is_borrowed
            && let Ok(_entered) = self.context.enter()
        {
            // SAFETY: the driver lets queued work finish.
            unsafe { (driver().cuStreamDestroy_v2)(self.handle) };
        }
    }
}

/// A `__global__` function, valid for as long as its [`Module`](super::Module).
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    pub(super) function: CUfunction,
    pub(crate) block_threads: usize,
}

/// A point in a stream.
pub(crate) struct Event {
    handle: CUevent,
    context: Primary,
}

impl Event {
    /// For the streams of `stream`'s device. It only orders work, which is cheaper than timing it.
    pub(crate) fn untimed(stream: &Stream) -> Result<Self> {
        Self::new(&stream.context, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    pub(super) fn timed(stream: &Stream) -> Result<Self> {
        Self::new(&stream.context, CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn new(context: &Primary, flags: CUevent_flags) -> Result<Self> {
        let _entered = context.enter()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the call only writes its result.
        unsafe { cuda!(cuEventCreate(&mut handle, flags as u32)) }?;
        Ok(Self { handle, context: context.clone() })
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { cuda!(cuEventSynchronize(self.handle)) }
    }

    /// Both events must have been reached.
    pub(super) fn nanoseconds_until(&self, later: &Self) -> Result<u64> {
        let mut milliseconds = 0.0;
        // SAFETY: both handles are live.
        unsafe { cuda!(cuEventElapsedTime_v2(&mut milliseconds, self.handle, later.handle)) }?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let Ok(_entered) = self.context.enter() else { return };
        // SAFETY: the driver lets a pending recording finish.
        unsafe { (driver().cuEventDestroy_v2)(self.handle) };
    }
}
