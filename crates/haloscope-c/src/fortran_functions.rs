//! What the Fortran module calls where C's functions will not do: Fortran has its own communicator
//! handles, may count from 1, and knows how long its arrays are.

use std::ffi::{c_char, c_int, c_void};

use mpi::ffi::{RSMPI_Comm_f2c, RSMPI_Fint};

use crate::array::Array;
use crate::c_functions::create;
use crate::failure::status_of;
use crate::handles::Handle;
use crate::rows::Rows;

/// The module's `span`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Span {
    start: *const c_void,
    len: usize,
}

impl Span {
    unsafe fn of<T>(self, name: &'static str) -> Array<T> {
        // SAFETY: the module gives the address and size of a contiguous array of this type.
        unsafe { Array::with_capacity(name, self.start.cast(), self.len) }
    }
}

/// The module's `csr`.
#[repr(C)]
struct Csr {
    row_offsets: Span,
    columns: Span,
    values: Span,
    local_cols: i64,
    is_64_bit: bool,
    is_zero_based: bool,
}

impl Csr {
    unsafe fn rows<T, const BASE: i64>(&self) -> Rows<T, BASE> {
        // SAFETY: the caller has chosen `T` as the module says.
        unsafe {
            Rows {
                local_rows: self.row_offsets.len.saturating_sub(1) as i64,
                local_cols: self.local_cols,
                offsets: self.row_offsets.of("row_offsets"),
                columns: self.columns.of("columns"),
                values: self.values.of("values"),
            }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_fortran_create(
    comm: RSMPI_Fint,
    csr: &Csr,
    options: *const c_char,
    matrix: *mut Handle,
) -> c_int {
    // SAFETY: the module's, and its caller's for the communicator.
    unsafe {
        let comm = || RSMPI_Comm_f2c(comm);
        match (csr.is_64_bit, csr.is_zero_based) {
            (false, false) => create(comm, &csr.rows::<i32, 1>(), options, matrix),
            (false, true) => create(comm, &csr.rows::<i32, 0>(), options, matrix),
            (true, false) => create(comm, &csr.rows::<i64, 1>(), options, matrix),
            (true, true) => create(comm, &csr.rows::<i64, 0>(), options, matrix),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_fortran_multiply(
    matrix: Handle,
    alpha: f64,
    x: &Span,
    beta: f64,
    y: &Span,
) -> c_int {
    // SAFETY: the module's.
    let (x, y) = unsafe { (x.of("x"), y.of("y")) };
    status_of("haloscope_multiply", || matrix.with(|product| product.multiply(alpha, x, beta, y)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_fortran_update(matrix: Handle, values: &Span) -> c_int {
    // SAFETY: the module's.
    let values = unsafe { values.of("values") };
    status_of("haloscope_update", || matrix.with(|product| product.update(values)))
}
