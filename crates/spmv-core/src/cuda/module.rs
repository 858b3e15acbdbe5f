//! Kernels compiled for one device.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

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
        let cubin = machine_code(source, context.identity().architecture)?;
        let mut handle = ptr::null_mut();
        let _entered = context.enter()?;
        // SAFETY: the image is whole, and the call only writes its result.
        unsafe { cuda!(cuModuleLoadData(&mut handle, cubin.as_ptr().cast())) }?;
        Ok(Self { handle, block_threads, context: context.clone() })
    }

    /// Valid for as long as this module.
    pub(crate) fn kernel(&self, name: &CStr) -> Result<Kernel> {
        let mut function = ptr::null_mut();
        let _entered = self.context.enter()?;
        // SAFETY: the module is live.
        unsafe { cuda!(cuModuleGetFunction(&mut function, self.handle, name.as_ptr())) }?;
        Ok(Kernel { function, block_threads: self.block_threads })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: no queued launch is left to use it.
        self.context.when_idle(|| unsafe { (driver().cuModuleUnload)(self.handle) });
    }
}

/// Compiling takes about a second, so a process does it once for each source and architecture.
fn machine_code(source: &str, architecture: i32) -> Result<Arc<[u8]>> {
    type Cache = BTreeMap<(String, i32), Arc<[u8]>>;
    static COMPILED: Mutex<Cache> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (source.to_owned(), architecture);
    if let Some(cubin) = compiled.get(&key) {
        return Ok(Arc::clone(cubin));
    }
    let compiler = Compiler::find(driver::version()?, architecture)?;
    let cubin: Arc<[u8]> = compiler.compile(source, &[])?.cubin.into();
    compiled.insert(key, Arc::clone(&cubin));
    Ok(cubin)
}
