//! The functions of `petsc/local.h`, which the plug-in alone calls. They are no part of the C API.

mod block;
mod exchange;
mod served;

use std::ffi::{CStr, c_char, c_int};
use std::slice;

use spmv_core::local::{Estimate, Share, Sor};

use crate::c_functions::copy_text;
use crate::failure::{Result, status_of};
use crate::options::{Device, Options};
use block::Block;
use served::{Job, Request, Served};

/// # Safety
///
/// `options` is a C string.
unsafe fn parse(options: *const c_char) -> Result<Options> {
    // SAFETY: it is a C string.
    unsafe { CStr::from_ptr(options) }.to_string_lossy().parse()
}

/// # Safety
///
/// As for [`parse`].
unsafe fn request(job: Job, options: *const c_char, ranks_on_node: c_int) -> Result<Request> {
    let share = Share { ranks_on_node: ranks_on_node as usize };
    // SAFETY: it is a C string.
    Ok(Request { job, options: unsafe { parse(options) }?, share })
}

/// A null pointer will do for no elements.
///
/// # Safety
///
/// `start` points at `len` elements, which nothing writes to meanwhile.
unsafe fn elements<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: there are so many elements.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start, len) } }
}

/// # Safety
///
/// `start` points at `len` elements, which nothing else uses meanwhile.
unsafe fn elements_mut<'a, T>(start: *mut T, len: usize) -> &'a mut [T] {
    // SAFETY: there are so many elements.
    if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(start, len) } }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_read_options(
    options: *const c_char,
    has_backend: &mut bool,
    is_on_gpu: &mut bool,
) -> c_int {
    status_of("options", || {
        // SAFETY: the header asks for a C string.
        let options = unsafe { parse(options) }?;
        *has_backend = options.backend.is_some();
        *is_on_gpu = matches!(options.device, Device::Cuda { .. });
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_estimate(
    job: Job,
    block: &Block,
    options: *const c_char,
    ranks_on_node: c_int,
    estimate: &mut Estimate,
) -> c_int {
    status_of("estimate", || {
        // SAFETY: the header asks for a C string.
        *estimate = unsafe { request(job, options, ranks_on_node) }?.estimate(block)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_create(
    job: Job,
    block: &Block,
    options: *const c_char,
    ranks_on_node: c_int,
    served: &mut Option<Box<Served>>,
) -> c_int {
    status_of("convert", || {
        // SAFETY: the header asks for a C string.
        *served = Some(Box::new(unsafe { request(job, options, ranks_on_node) }?.convert(block)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn haloscope_local_update(served: &mut Served, block: &Block) -> c_int {
    status_of("update", || served.update(block))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_multiply(
    served: &mut Served,
    block: &Block,
    x: *const f64,
    beta: f64,
    y: *mut f64,
) -> c_int {
    status_of("multiply", || {
        let (x_len, y_len) = served.vector_lengths(block);
        // SAFETY: the header asks for two vectors of these lengths that do not overlap.
        let (x, y) = unsafe { (elements(x, x_len), elements_mut(y, y_len)) };
        served.multiply(block, x, beta, y)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_relax(
    served: &Served,
    block: &Block,
    sor: &Sor,
    b: *const f64,
    x: *mut f64,
) -> c_int {
    status_of("relax", || {
        // SAFETY: the header asks for two vectors of the block's rows that do not overlap.
        let (b, x) = unsafe { (elements(b, block.rows), elements_mut(x, block.rows)) };
        served.relax(block, *sor, b, x);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_solve(
    served: &Served,
    block: &Block,
    b: *const f64,
    x: *mut f64,
) -> c_int {
    status_of("solve", || {
        // SAFETY: the header asks for vectors of the block's rows, which are the same or do not overlap.
        unsafe {
            let b = if b == x { None } else { Some(elements(b, block.rows)) };
            served.solve(block, b, elements_mut(x, block.rows));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_local_describe(
    served: &Served,
    text: *mut c_char,
    size: usize,
    bytes: &mut usize,
) -> c_int {
    status_of("describe", || {
        let line;
        (line, *bytes) = served.describe();
        // SAFETY: the header asks for room of that size.
        unsafe { copy_text(&line, text, size) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn haloscope_local_destroy(served: &mut Option<Box<Served>>) -> c_int {
    status_of("destroy", || {
        *served = None;
        Ok(())
    })
}
