//! The caller's arrays, before they are known to be usable.

use std::slice;

use crate::failure::{Code, Result};

/// An argument that points at elements, which the caller keeps for the length of the call.
#[derive(Clone, Copy)]
pub(crate) struct Array<T> {
    name: &'static str,
    start: *mut T,
    capacity: usize,
}

impl<T> Array<T> {
    /// C does not say how long an array is.
    ///
    /// # Safety
    ///
    /// Unless null, `start` must point at as many elements as the header asks for.
    pub(crate) unsafe fn from_c(name: &'static str, start: *const T) -> Self {
        // SAFETY: the caller's.
        unsafe { Self::with_capacity(name, start, isize::MAX as usize / size_of::<T>()) }
    }

    /// # Safety
    ///
    /// Unless null, `start` must point at `capacity` elements.
    pub(crate) unsafe fn with_capacity(
        name: &'static str,
        start: *const T,
        capacity: usize,
    ) -> Self {
        Self { name, start: start.cast_mut(), capacity }
    }

    /// Where its first `len` elements are, which may be on a GPU. Null will do for none.
    pub(crate) fn address(&self, len: usize) -> Result<*mut T> {
        let fault = match self.start {
            _ if len == 0 => return Ok(std::ptr::dangling_mut()),
            _ if len > self.capacity => format!("has only {} elements", self.capacity),
            start if start.is_null() => "is NULL".to_owned(),
            start if !start.is_aligned() => "is not aligned for its type".to_owned(),
            start => return Ok(start),
        };
        Err(Code::ARGUMENT.because(format!("{} {fault}, and needs {len}", self.name)))
    }

    /// Its first `len` elements.
    pub(crate) fn first(&self, len: usize) -> Result<&[T]> {
        // SAFETY: the address was checked, and the constructor's caller vouches for the elements.
        Ok(unsafe { slice::from_raw_parts(self.address(len)?, len) })
    }
}
