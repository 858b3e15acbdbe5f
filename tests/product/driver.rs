//! Calls the CUDA driver as a user's program does, apart from the library.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

pub(crate) type Handle = *mut c_void;

/// Calls a function by its name, with each argument's C type, and expects success.
macro_rules! driver {
    ($function:literal($($argument:expr => $type:ty),*)) => {{
        let function: unsafe extern "C" fn($($type),*) -> u32 =
            std::mem::transmute($crate::driver::symbol(c"libcuda.so.1", $function));
        assert_eq!(function($($argument),*), 0, "{:?}", $function);
    }};
}

pub(crate) use driver;

pub(crate) fn symbol(library: &CStr, name: &CStr) -> *mut c_void {
    // SAFETY: both are C strings, and CUDA's libraries may be loaded at any time.
    let found =
        unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
    assert!(!found.is_null(), "{library:?} has no {name:?}");
    found
}

/// One of the counts that the double of the driver keeps.
pub(crate) fn count(name: &CStr) -> i32 {
    // SAFETY: each is an int.
    unsafe { *symbol(c"libcuda.so.1", name).cast() }
}

/// What `cudaSetDevice` does: makes the device's primary context current, and returns it.
pub(crate) fn set_device(ordinal: usize) -> Handle {
    let (mut device, mut context) = (0, null_mut());
    // SAFETY: the signatures are the driver's.
    unsafe {
        driver!(c"cuInit"(0 => u32));
        driver!(c"cuDeviceGet"(&mut device => *mut i32, ordinal as i32 => i32));
        driver!(c"cuDevicePrimaryCtxRetain"(&mut context => *mut Handle, device => i32));
        driver!(c"cuCtxSetCurrent"(context => Handle));
    }
    context
}

/// The calling thread's, or null.
pub(crate) fn current_context() -> Handle {
    let mut context = null_mut();
    // SAFETY: the signatures are the driver's.
    unsafe {
        driver!(c"cuInit"(0 => u32));
        driver!(c"cuCtxGetCurrent"(&mut context => *mut Handle));
    }
    context
}
