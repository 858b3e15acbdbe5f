//! An open device, with its two streams.

use std::cell::RefCell;
use std::rc::Rc;

use cudarc::driver::sys::CUstream;
use tracing::info_span;

use super::identity::Identity;
use super::primary::{Entered, Primary};
use super::stream::Stream;
use super::stream_time::{Label, StreamClock};
use crate::error::{Error, Result};

/// Whatever lives on a device holds a clone of this.
#[derive(Clone)]
pub(crate) struct Context(Rc<OpenDevice>);

struct OpenDevice {
    identity: Identity,
    clock: RefCell<StreamClock>,
    compute: Stream,
    halo: Stream,
    primary: Primary,
}

impl Context {
    pub(crate) fn open(identity: Identity) -> Result<Self> {
        let primary = Primary::retain(identity.handle)?;
        let compute = Stream::new(&primary, "compute", false)?;
        Self::new(identity, primary, compute)
    }

    /// The same device, computing on the program's stream.
    ///
    /// # Safety
    /// The stream must outlive the result.
    pub(crate) unsafe fn on_stream(&self, stream: CUstream) -> Result<Self> {
        let (identity, primary) = (self.identity().clone(), self.0.primary.clone());
        // SAFETY: the stream outlives the result, which is its only holder.
        let Some(compute) = (unsafe { Stream::borrowed(&primary, "compute", stream) })? else {
            let gpu = identity.ordinal;
            return Err(Error::input(format!("the stream does not belong to GPU {gpu}")));
        };
        Self::new(identity, primary, compute)
    }

    fn new(identity: Identity, primary: Primary, compute: Stream) -> Result<Self> {
        // It has priority, since a pack must get past a product that fills the device.
        let halo = Stream::new(&primary, "halo", true)?;
        let clock = RefCell::default();
        Ok(Self(Rc::new(OpenDevice { identity, clock, compute, halo, primary })))
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// Makes this the calling thread's device until the result is dropped. Work on the streams
    /// and their events needs that.
    pub(crate) fn enter(&self) -> Result<Entered> {
        self.0.primary.enter()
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
        let _entered = self.enter()?;
        self.0.compute.synchronize()?;
        self.0.halo.synchronize()
    }

    /// Frees something once no queued work can use it. A device that has failed keeps it.
    pub(super) fn when_idle(&self, free: impl FnOnce() -> u32) {
        let Ok(_entered) = self.enter() else { return };
        if self.synchronize().is_ok() {
            free();
        }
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
        let _entered = self.primary.enter()?;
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
