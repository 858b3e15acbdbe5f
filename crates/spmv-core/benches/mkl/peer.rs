//! MKL's inspector-executor product, loaded at run time.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr;

use libloading::Library;

use crate::Outcome;
use crate::input::Rows;

// From mkl_spblas.h, in the default interface with 32-bit integers.
const BASE_ZERO: c_int = 0;
const NON_TRANSPOSE: c_int = 10;
const GENERAL: Descriptor = Descriptor { kind: 20, mode: 42, diagonal: 50 };

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(
    *mut Handle,
    c_int,
    c_int,
    c_int,
    *const c_int,
    *const c_int,
    *const c_int,
    *const f64,
) -> c_int;
type Hint = unsafe extern "C" fn(Handle, c_int, Descriptor, c_int) -> c_int;
type Multiply =
    unsafe extern "C" fn(c_int, f64, Handle, Descriptor, *const f64, f64, *mut f64) -> c_int;
type Manage = unsafe extern "C" fn(Handle) -> c_int;

#[repr(C)]
struct Descriptor {
    kind: c_int,
    mode: c_int,
    diagonal: c_int,
}

/// A matrix after `mkl_sparse_optimize`.
pub(crate) struct Mkl<'a> {
    handle: Handle,
    rows: &'a Rows,
    multiply: Multiply,
    destroy: Manage,
}

impl<'a> Mkl<'a> {
    /// `library` is libmkl_rt.
    pub(crate) fn new(library: &Path, rows: &'a Rows, threads: usize) -> Outcome<Self> {
        let (starts, mut handle) = (rows.starts.as_ptr(), ptr::null_mut());
        // SAFETY: the signatures are MKL's, the library is never unloaded, and the arrays outlive
        // the handle.
        unsafe {
            let library = Box::leak(Box::new(Library::new(library)?));
            library.get::<unsafe extern "C" fn(c_int)>("MKL_Set_Num_Threads")?(threads as c_int);
            check(library.get::<Create>("mkl_sparse_d_create_csr")?(
                &mut handle,
                BASE_ZERO,
                rows.count() as c_int,
                rows.cols as c_int,
                starts,
                starts.add(1),
                rows.columns.as_ptr(),
                rows.values.as_ptr(),
            ));
            check(library.get::<Hint>("mkl_sparse_set_mv_hint")?(
                handle,
                NON_TRANSPOSE,
                GENERAL,
                1_000_000,
            ));
            check(library.get::<Manage>("mkl_sparse_optimize")?(handle));
            let (multiply, destroy) =
                (*library.get("mkl_sparse_d_mv")?, *library.get("mkl_sparse_destroy")?);
            Ok(Self { handle, rows, multiply, destroy })
        }
    }

    /// `y = Ax`
    pub(crate) fn multiply(&self, x: &[f64], y: &mut [f64]) {
        assert_eq!((y.len(), x.len()), (self.rows.count(), self.rows.cols));
        // SAFETY: the handle is live, and the vectors fit the matrix.
        check(unsafe {
            (self.multiply)(
                NON_TRANSPOSE,
                1.0,
                self.handle,
                GENERAL,
                x.as_ptr(),
                0.0,
                y.as_mut_ptr(),
            )
        });
    }
}

impl Drop for Mkl<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and not used again.
        check(unsafe { (self.destroy)(self.handle) });
    }
}

fn check(status: c_int) {
    assert_eq!(status, 0, "MKL failed");
}
