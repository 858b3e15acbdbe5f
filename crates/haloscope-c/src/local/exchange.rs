//! The halo of one of PETSc's distributed matrices, under a backend of ours.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::ptr;

use mpi::ffi::MPI_Comm;
use spmv_core::Window;
use spmv_core::local::GhostExchange;

use super::{elements, parse};
use crate::communicator;
use crate::failure::status_of;

struct Exchange {
    ghosts: GhostExchange,
    local_cols: usize,
    overlaps: bool,
}

thread_local! {
    /// The exchange that has been started and not finished. PETSc stands between it and the
    /// product that runs meanwhile, so no argument can carry it there.
    static UNDER_WAY: Cell<*mut Exchange> = const { Cell::new(ptr::null_mut()) };
}

/// Lets MPI move the halo that is under way, if there is one.
pub(super) fn progress() {
    // SAFETY: an exchange lives until it is finished, and its owner does not use it meanwhile.
    if let Some(exchange) = unsafe { UNDER_WAY.get().as_mut() } {
        // The halo keeps an error, and returns it again when it is finished.
        _ = exchange.ghosts.halo.progress();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_exchange_open(
    comm: MPI_Comm,
    local_cols: usize,
    ghost_count: usize,
    ghost_columns: *const u64,
    options: *const c_char,
    exchange: &mut Option<Box<Exchange>>,
) -> c_int {
    status_of("open", || {
        // SAFETY: the header asks for a communicator, a C string and so many columns.
        let (ranks, options, columns) = unsafe {
            (
                communicator::duplicate(|| comm)?,
                parse(options)?,
                elements(ghost_columns, ghost_count),
            )
        };
        let (backend, window) =
            (options.backend.unwrap_or_default(), options.window.unwrap_or(Window::Allocate));
        let ghosts = GhostExchange::open(&ranks, local_cols, columns, backend, window)?;
        *exchange = Some(Box::new(Exchange { ghosts, local_cols, overlaps: options.overlap }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_exchange_start(exchange: *mut Exchange, x: *const f64) -> c_int {
    status_of("start", || {
        // SAFETY: the header asks for an open exchange, and for this rank's part of x.
        let (own, x) = unsafe { (&mut *exchange, elements(x, (*exchange).local_cols)) };
        own.ghosts.start(x)?;
        if own.overlaps {
            UNDER_WAY.set(exchange);
        } else {
            own.ghosts.halo.finish()?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn haloscope_exchange_finish(exchange: &mut Exchange, ghosts: &mut *const f64) -> c_int {
    status_of("finish", || {
        if !UNDER_WAY.replace(ptr::null_mut()).is_null() {
            exchange.ghosts.halo.finish()?;
        }
        *ghosts = exchange.ghosts.halo.incoming()?.as_ptr();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn haloscope_exchange_close(exchange: &mut Option<Box<Exchange>>) -> c_int {
    status_of("close", || match exchange.take() {
        Some(mut exchange) => Ok(exchange.ghosts.halo.close()?),
        None => Ok(()),
    })
}
