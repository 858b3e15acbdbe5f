//! The unwinder's functions, which pass a C++ exception through our wrappers.
//!
//! Linking with `libgcc_s` would load the system's copy ahead of a newer one that the program's
//! libraries need. So each function is looked up when an exception first needs it.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

type Function = unsafe extern "C-unwind" fn(usize, usize, usize) -> usize;

fn find(name: &CStr) -> Function {
    // SAFETY: the names are C strings, and no function of the unwinder takes more than three words.
    unsafe {
        let mut found = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        if found.is_null() {
            found = libc::dlsym(
                libc::dlopen(c"libgcc_s.so.1".as_ptr(), libc::RTLD_LAZY),
                name.as_ptr(),
            );
        }
        std::mem::transmute::<*mut c_void, Option<Function>>(found).unwrap_or_else(|| libc::abort())
    }
}

macro_rules! forward {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(a: usize, b: usize, c: usize) -> usize {
            const NAME: &[u8] = concat!(stringify!($name), "\0").as_bytes();
            static FOUND: OnceLock<Function> = OnceLock::new();
            let function = FOUND.get_or_init(|| find(CStr::from_bytes_with_nul(NAME).unwrap_or_default()));
            // SAFETY: the arguments are those of the function of this name.
            unsafe { function(a, b, c) }
        }
    )*};
}

forward! {
    _Unwind_Backtrace _Unwind_DeleteException _Unwind_FindEnclosingFunction _Unwind_GetCFA
    _Unwind_GetDataRelBase _Unwind_GetIP _Unwind_GetIPInfo _Unwind_GetLanguageSpecificData
    _Unwind_GetRegionStart _Unwind_GetTextRelBase _Unwind_RaiseException _Unwind_Resume
    _Unwind_SetGR _Unwind_SetIP
}
