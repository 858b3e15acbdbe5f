//! A device's primary context, which CUDA's runtime and CUDA-aware MPI libraries use too.
//!
//! The driver acts on the calling thread's current context, and so does the program's own CUDA
//! code. We therefore make ours current only for the length of a call, and put back what was there.

use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys::{CUcontext, CUdevice};

use super::driver::{cuda, driver};
use crate::error::Result;

/// Keeps the context alive. Clones share it.
#[derive(Clone)]
pub(super) struct Primary(Rc<Retained>);

struct Retained {
    device: CUdevice,
    handle: CUcontext,
}

/// While this lives, our context is the thread's current one.
#[must_use]
pub(crate) struct Entered {
    _context: Primary,
}

impl Primary {
    pub(super) fn retain(device: CUdevice) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: the call only writes its result.
        unsafe { cuda!(cuDevicePrimaryCtxRetain(&mut handle, device)) }?;
        Ok(Self(Rc::new(Retained { device, handle })))
    }

    pub(super) fn handle(&self) -> CUcontext {
        self.0.handle
    }

    pub(super) fn enter(&self) -> Result<Entered> {
        // SAFETY: we have retained the context.
        unsafe { cuda!(cuCtxPushCurrent_v2(self.0.handle)) }?;
        Ok(Entered { _context: self.clone() })
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let mut popped = ptr::null_mut();
        // SAFETY: this balances the push in `enter`.
        unsafe { (driver().cuCtxPopCurrent_v2)(&mut popped) };
    }
}

impl Drop for Retained {
    fn drop(&mut self) {
        // SAFETY: this balances the retain.
        unsafe { (driver().cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}
