//! An open device, with its two streams.

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys::{CUcontext, CUdevice, CUstream};
use tracing::info_span;

use super::driver::{cuda, driver};
use super::identity::Identity;
use super::stream::Stream;
use super::stream_time::{Label, StreamClock};
use crate::error::Result;

/// Whatever lives on a device holds a clone of this.
#[derive(Clone)]
pub(crate) struct Context(Rc<OpenDevice>);

struct OpenDevice {
    identity: Identity,
    clock: RefCell<StreamClock>,
    compute: Stream,
    halo: Stream,
    /// Last, so that it outlives the events and the streams.
    primary: PrimaryContext,
}

/// The context that CUDA's runtime and CUDA-aware MPI libraries use too.
struct PrimaryContext {
    device: CUdevice,
    handle: CUcontext,
}

impl PrimaryContext {
    fn bind(&self) -> Result<()> {
        // SAFETY: the context is live.
        unsafe { cuda!(cuCtxSetCurrent(self.handle)) }
    }
}

impl Drop for PrimaryContext {
    fn drop(&mut self) {
        // SAFETY: balances the retain.
        unsafe { (driver().cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}

impl Context {
    pub(crate) fn open(identity: Identity) -> Result<Self> {
        Self::with_compute_stream(identity, || Stream::new("compute", false))
    }

    /// The same device, computing on the caller's stream.
    ///
    /// # Safety
    /// The stream must be of this device's primary context, and outlive the result.
    pub(crate) unsafe fn on_stream(&self, stream: CUstream) -> Result<Self> {
        // SAFETY: the caller's.
        let compute = || Ok(unsafe { Stream::borrowed("compute", stream) });
        Self::with_compute_stream(self.identity().clone(), compute)
    }

    fn with_compute_stream(
        identity: Identity,
        compute: impl FnOnce() -> Result<Stream>,
    ) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: the call only writes its result.
        unsafe { cuda!(cuDevicePrimaryCtxRetain(&mut handle, identity.handle)) }?;
        let primary = PrimaryContext { device: identity.handle, handle };
        primary.bind()?;
        // A pack must get past an owned block that fills the device.
        let (compute, halo) = (compute()?, Stream::new("halo", true)?);
        Ok(Self(Rc::new(OpenDevice {
            identity,
            clock: RefCell::default(),
            compute,
            halo,
            primary,
        })))
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// Makes this the calling thread's device.
    pub(crate) fn bind(&self) -> Result<()> {
        self.0.primary.bind()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn compute(&self) -> &Stream {
        &self.0.compute
    }

    pub(crate) fn halo(&self) -> &Stream {
        &self.0.halo
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        self.0.compute.synchronize()?;
        self.0.halo.synchronize()
    }

    /// Runs `wait` inside the region `device::wait`.
    pub(crate) fn waiting(&self, wait: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let _region = info_span!(target: "device", "wait", role = "device_wait").entered();
        wait(self)
    }

    /// For [`queue`](super::queue).
    pub(crate) fn timed(
        &self,
        label: Option<Label>,
        stream: &Stream,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.0.clock.borrow_mut().time(label, stream, work)
    }

    /// Bounds the events in use. It comes between products, since it may wait for the device.
    pub(crate) fn report_stream_times_if_many(&self) -> Result<()> {
        if self.0.clock.borrow().is_full() { self.report_stream_times() } else { Ok(()) }
    }

    /// Waits for the device, and emits the times of the work on its streams.
    pub(crate) fn report_stream_times(&self) -> Result<()> {
        self.0.report_stream_times()
    }
}

impl OpenDevice {
    fn report_stream_times(&self) -> Result<()> {
        self.primary.bind()?;
        self.compute.synchronize()?;
        self.halo.synchronize()?;
        self.clock.borrow_mut().report(&self.identity, &self.compute)
    }
}

impl Drop for OpenDevice {
    fn drop(&mut self) {
        // A device that fails here has no times to give.
        let _ = self.report_stream_times();
    }
}
