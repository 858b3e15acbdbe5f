//! The three ways to open a halo buffer to one-sided calls.

use std::ffi::{c_int, c_void};
use std::ptr;

use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Win};

use super::raw::call;
use crate::choice::choice;
use crate::error::{Error, Result};

choice! {
    /// The kind of window under [`Backend::Get`](crate::Backend::Get) and
    /// [`Backend::Put`](crate::Backend::Put).
    pub enum Window {
        /// `MPI_Win_create`, over our buffer.
        Create = "create",
        /// `MPI_Win_allocate`: MPI chooses the memory, and on one node can share it.
        #[default]
        Allocate = "allocate",
        /// `MPI_Win_create_dynamic` and `MPI_Win_attach`, as in PSBLAS.
        Dynamic = "dynamic",
    }
}

/// Adds the usual cause of a window that cannot be made.
fn refusal(error: Error) -> Error {
    Error::unsupported(format!(
        "{error}; if this is Open MPI 4 over TCP, try `mpirun --mca osc sm,pt2pt`, else another window"
    ))
}

/// A window over one buffer, addressed in bytes.
pub(super) struct RmaWindow {
    pub(super) handle: MPI_Win,
    pub(super) base: *mut f64,
    attached: bool,
}

impl RmaWindow {
    /// Collective. Exposes the `len` values at `offered`, or as many that MPI allocates.
    pub(super) fn new(comm: MPI_Comm, kind: Window, offered: *mut f64, len: usize) -> Result<Self> {
        let bytes = (len * size_of::<f64>()) as MPI_Aint;
        let unit: c_int = 1;
        let attached = kind == Window::Dynamic && len > 0;
        // SAFETY: `offered` holds `len` values for as long as the window is used.
        unsafe {
            let (info, mut handle, mut base) = (ffi::RSMPI_INFO_NULL, ffi::RSMPI_WIN_NULL, offered);
            match kind {
                Window::Create => {
                    call!(MPI_Win_create(base.cast(), bytes, unit, info, comm, &mut handle))
                }
                Window::Allocate => {
                    // Whole cache lines, and never none: ranks' parts may lie end to end.
                    let bytes = (bytes as usize + 1).next_multiple_of(64) as MPI_Aint;
                    let place = ptr::from_mut(&mut base).cast::<c_void>();
                    call!(MPI_Win_allocate(bytes, unit, info, comm, place, &mut handle))
                }
                Window::Dynamic => call!(MPI_Win_create_dynamic(info, comm, &mut handle)),
            }
            .map_err(refusal)?;
            call!(MPI_Win_set_errhandler(handle, ffi::RSMPI_ERRORS_RETURN))?;
            if attached {
                call!(MPI_Win_attach(handle, base.cast(), bytes)).map_err(refusal)?;
            }
            Ok(Self { handle, base, attached })
        }
    }

    /// The displacement at which a dynamic window's buffer starts.
    pub(super) fn address(&self) -> Result<MPI_Aint> {
        let mut address = 0;
        // SAFETY: only computes an address.
        unsafe { call!(MPI_Get_address(self.base.cast(), &mut address)) }?;
        Ok(address)
    }

    /// Collective.
    pub(super) fn free(mut self) -> Result<()> {
        // SAFETY: no epoch is open between exchanges.
        unsafe {
            let detached = match self.attached {
                true => call!(MPI_Win_detach(self.handle, self.base.cast())),
                false => Ok(()),
            };
            detached.and(call!(MPI_Win_free(&mut self.handle)))
        }
    }
}
