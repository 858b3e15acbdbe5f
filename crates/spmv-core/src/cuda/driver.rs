//! The CUDA driver's functions, and what its errors mean.

use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_void};
use std::mem::MaybeUninit;
use std::path::Path;
use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction, CUmodule,
    CUpointer_attribute, CUresult, CUstream, CUuuid,
};

use super::library::functions;
use crate::error::{Error, Result};

/// The oldest CUDA release that our kernels and calls are written for.
pub(super) const OLDEST_MAJOR: i32 = 12;

functions! {
    /// All of these are in the drivers of CUDA 12.0 and later.
    pub(super) struct Driver like sys {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGet(*mut CUdevice, c_int);
        cuDeviceGetName(*mut c_char, c_int, CUdevice);
        cuDeviceGetPCIBusId(*mut c_char, c_int, CUdevice);
        cuDeviceGetUuid_v2(*mut CUuuid, CUdevice);
        cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
        cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
        cuDevicePrimaryCtxRelease_v2(CUdevice);
        cuCtxPushCurrent_v2(CUcontext);
        cuCtxPopCurrent_v2(*mut CUcontext);
        cuCtxGetCurrent(*mut CUcontext);
        cuCtxGetDevice(*mut CUdevice);
        cuCtxGetStreamPriorityRange(*mut c_int, *mut c_int);
        cuGetErrorString(CUresult, *mut *const c_char);
        cuStreamCreateWithPriority(*mut CUstream, c_uint, c_int);
        cuStreamGetCtx(CUstream, *mut CUcontext);
        cuStreamWaitEvent(CUstream, CUevent, c_uint);
        cuStreamSynchronize(CUstream);
        cuStreamDestroy_v2(CUstream);
        cuEventCreate(*mut CUevent, c_uint);
        cuEventRecord(CUevent, CUstream);
        cuEventSynchronize(CUevent);
        // Drivers before 12.8 have only the first form, which takes the same arguments.
        cuEventElapsedTime_v2 as "cuEventElapsedTime" (*mut f32, CUevent, CUevent);
        cuEventDestroy_v2(CUevent);
        cuModuleLoadData(*mut CUmodule, *const c_void);
        cuModuleUnload(CUmodule);
        cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
        cuLaunchKernel(
            CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
            *mut *mut c_void, *mut *mut c_void,
        );
        cuMemAlloc_v2(*mut CUdeviceptr, usize);
        cuMemFree_v2(CUdeviceptr);
        cuMemGetInfo_v2(*mut usize, *mut usize);
        cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
        cuMemFreeHost(*mut c_void);
        cuMemHostRegister_v2(*mut c_void, usize, c_uint);
        cuMemHostUnregister(*mut c_void);
        cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, CUdeviceptr);
        cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
        cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
        cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
        cuMemsetD8Async(CUdeviceptr, c_uchar, usize, CUstream);
    }
}

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();

/// Calls the driver, and turns its status into an error that names the call.
macro_rules! cuda {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::check(
            stringify!($function),
            ($crate::cuda::driver::driver().$function)($($argument),*),
        )
    };
}

pub(super) use cuda;

/// For whatever came of a successful [`start`].
pub(super) fn driver() -> &'static Driver {
    DRIVER.get().and_then(|loaded| loaded.as_ref().ok()).expect("the driver was started")
}

/// Loads and initialises the driver, and says how many devices it shows. None is an error.
pub(super) fn start() -> Result<usize> {
    let driver = DRIVER.get_or_init(load).as_ref().map_err(Error::clone)?;
    let mut count = 0;
    // SAFETY: the calls only write their results.
    unsafe {
        match (driver.cuInit)(0) {
            status if status == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 => {
                return Err(stub(driver));
            }
            status if status == CUresult::CUDA_ERROR_NO_DEVICE as u32 => {}
            status => check("cuInit", status).and_then(|()| cuda!(cuDeviceGetCount(&mut count)))?,
        }
    }
    if count == 0 {
        let error = Error::device("no CUDA device is visible");
        return Err(error.with_remedy("check the job's GPU request and CUDA_VISIBLE_DEVICES"));
    }
    Ok(count as usize)
}

fn load() -> Result<Driver> {
    Driver::load(Path::new("libcuda.so.1")).map_err(|error| match error {
        libloading::Error::DlSym { source } => {
            Error::device(format!("the CUDA driver is older than CUDA {OLDEST_MAJOR}: {source}"))
                .with_remedy("use a node with driver 525 or later")
        }
        _ => Error::device(
            "no CUDA driver: libcuda.so.1 was not found, so this node has no usable GPU",
        ),
    })
}

fn stub(driver: &Driver) -> Error {
    let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: the address is a function's, so the loader knows its file and keeps the name.
    let file = unsafe {
        libc::dladdr(driver.cuInit as *const c_void, found.as_mut_ptr());
        CStr::from_ptr(found.assume_init().dli_fname).to_string_lossy()
    };
    Error::device(format!("{file} is the CUDA toolkit's stub, and not the driver"))
        .with_remedy("take its folder off LD_LIBRARY_PATH")
}

/// The newest CUDA release that the driver supports, as its major and minor version.
pub(super) fn version() -> Result<(i32, i32)> {
    let mut version = 0;
    // SAFETY: the call only writes its result.
    unsafe { cuda!(cuDriverGetVersion(&mut version)) }?;
    Ok((version / 1000, version % 1000 / 10))
}

pub(super) fn check(function: &str, status: u32) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS as u32 { Ok(()) } else { Err(describe(function, status)) }
}

#[cold]
fn describe(function: &str, status: u32) -> Error {
    type ByNumber = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
    let mut text = ptr::null();
    // SAFETY: a status is passed as its number. The driver stores a static string, or else null.
    let text = unsafe {
        let by_number: ByNumber = std::mem::transmute(driver().cuGetErrorString);
        by_number(status, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    Error::device(format!("CUDA: {function} failed: {} ({status})", text.to_string_lossy()))
}
