//! The functions of `haloscope.h`, which says what each asks of its caller.

use std::ffi::{CStr, c_char, c_int};
use std::{ptr, slice};

use mpi::ffi::MPI_Comm;

use crate::array::Array;
use crate::communicator;
use crate::failure::{Code, Result, last_message, status_of};
use crate::handles::Handle;
use crate::product::Product;
use crate::rows::{Index, Rows};

/// What C's and Fortran's constructors share.
pub(crate) unsafe fn create<T: Copy + Into<i64>, const BASE: i64>(
    comm: impl FnOnce() -> MPI_Comm,
    rows: &Rows<T, BASE>,
    options: *const c_char,
    matrix: *mut Handle,
) -> c_int {
    status_of("haloscope_create", || {
        // SAFETY: the caller's.
        let (mut matrix, options) = unsafe {
            (matrix.as_mut(), if options.is_null() { c"" } else { CStr::from_ptr(options) })
        };
        let options = options.to_string_lossy();
        let options = match &mut matrix {
            Some(matrix) => {
                **matrix = Handle::NULL;
                Ok(&*options)
            }
            None => Err(Code::ARGUMENT.because("the place for the matrix is NULL")),
        };
        // SAFETY: the caller's.
        let product = Product::new(unsafe { communicator::duplicate(comm) }?, rows, options)?;
        *matrix.expect("a null place was refused") = Handle::new(product);
        Ok(())
    })
}

macro_rules! constructor {
    ($name:ident, $integer:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            comm: MPI_Comm,
            local_rows: $integer,
            local_cols: $integer,
            row_offsets: *const Index<$integer, 0>,
            columns: *const Index<$integer, 0>,
            values: *const f64,
            options: *const c_char,
            matrix: *mut Handle,
        ) -> c_int {
            // SAFETY: the caller's.
            unsafe {
                let rows = Rows {
                    local_rows: local_rows.into(),
                    local_cols: local_cols.into(),
                    offsets: Array::from_c("row_offsets", row_offsets),
                    columns: Array::from_c("columns", columns),
                    values: Array::from_c("values", values),
                };
                create(|| comm, &rows, options, matrix)
            }
        }
    };
}

constructor!(haloscope_create, i32);
constructor!(haloscope_create_64, i64);

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_multiply(
    matrix: Handle,
    alpha: f64,
    x: *const f64,
    beta: f64,
    y: *mut f64,
) -> c_int {
    // SAFETY: the caller's.
    let (x, y) = unsafe { (Array::from_c("x", x), Array::from_c("y", y)) };
    status_of("haloscope_multiply", || matrix.with(|product| product.multiply(alpha, x, beta, y)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_update(matrix: Handle, values: *const f64) -> c_int {
    // SAFETY: the caller's.
    let values = unsafe { Array::from_c("values", values) };
    status_of("haloscope_update", || matrix.with(|product| product.update(values)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_describe(matrix: Handle, text: *mut c_char, size: usize) -> c_int {
    status_of("haloscope_describe", || {
        let line = matrix.with(|product| Ok(product.describe()))?;
        // SAFETY: the header asks for room of that size.
        unsafe { copy_text(&line, text, size) }
    })
}

/// Writes as much of `line` as fits, and a NUL.
///
/// # Safety
///
/// Unless null, `text` points at `size` bytes.
pub(crate) unsafe fn copy_text(line: &str, text: *mut c_char, size: usize) -> Result<()> {
    let room = size.checked_sub(1).ok_or_else(|| Code::ARGUMENT.because("size is 0"))?;
    let len = line.floor_char_boundary(room);
    // SAFETY: `len` is less than `size`.
    let text = unsafe {
        slice::from_raw_parts_mut(Array::from_c("text", text).address(len + 1)?.cast(), len + 1)
    };
    text.copy_from_slice(&[&line.as_bytes()[..len], &[0]].concat());
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_destroy(matrix: *mut Handle) -> c_int {
    status_of("haloscope_destroy", || {
        if matrix.is_null() {
            return Err(Code::ARGUMENT.because("the place of the matrix is NULL"));
        }
        // SAFETY: the caller's.
        match unsafe { ptr::replace(matrix, Handle::NULL) } {
            Handle::NULL => Ok(()),
            handle => handle.destroy(),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn haloscope_last_error() -> *const c_char {
    last_message()
}
