//! Kernels compiled for one device.

use std::ffi::CStr;
use std::ptr;

use cudarc::driver::sys::CUmodule;

use super::context::Context;
use super::driver::{self, cuda, driver};
use super::nvrtc::Compiler;
use super::stream::Kernel;
use crate::error::Result;

pub(crate) struct Module {
    handle: CUmodule,
    block_threads: usize,
    context: Context,
}

impl Module {
    /// Compiles kernels that are all launched in blocks of `block_threads`.
    pub(crate) fn compile(context: &Context, source: &str, block_threads: usize) -> Result<Self> {
        let compiler = Compiler::find(driver::version()?, context.identity().architecture)?;
        let cubin = compiler.compile(source, &[])?.cubin;
        let mut handle = ptr::null_mut();
        context.bind()?;
        // SAFETY: the image is whole, and the call only writes its result.
        unsafe { cuda!(cuModuleLoadData(&mut handle, cubin.as_ptr().cast())) }?;
        Ok(Self { handle, block_threads, context: context.clone() })
    }

    /// Valid for as long as this module.
    pub(crate) fn kernel(&self, name: &CStr) -> Result<Kernel> {
        let mut function = ptr::null_mut();
        self.context.bind()?;
        // SAFETY: the module is live.
        unsafe { cuda!(cuModuleGetFunction(&mut function, self.handle, name.as_ptr())) }?;
        Ok(Kernel { function, block_threads: self.block_threads })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.context.bind().and_then(|()| self.context.synchronize()).is_ok() {
            // SAFETY: no queued launch is left to use it.
            unsafe { (driver().cuModuleUnload)(self.handle) };
        }
    }
}
