//! The C library's definition, or a sanitizer's, of a function that we stand in for.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

pub(crate) struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Next {
    pub(crate) const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(ptr::null_mut()) }
    }

    /// Only the first call asks the loader, so a signal's handler may make the later ones.
    pub(crate) fn address(&self) -> *mut c_void {
        if self.address.load(Acquire).is_null() {
            // SAFETY: the name is a C string.
            let found = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) };
            self.address.store(found, Release);
        }
        self.address.load(Acquire)
    }
}
