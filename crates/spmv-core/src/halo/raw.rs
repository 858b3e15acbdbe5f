//! What all backends need of `mpi::ffi`. They share it so that none pays for a different wrapper.

use std::ffi::{CStr, c_int};
use std::ops::Deref;

use libloading::os::unix::Library;
use mpi::ffi;
use mpi::raw::AsRaw;

use crate::comm::Comm;
use crate::error::{Error, ErrorKind, Result};

/// Calls an MPI function, and turns its error code into an error that names it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::halo::raw::check(stringify!($function), mpi::ffi::$function($($argument),*))
    };
}

pub(super) use call;

pub(super) fn check(function: &str, code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int { Ok(()) } else { Err(describe(function, code)) }
}

#[cold]
fn describe(function: &str, code: c_int) -> Error {
    let mut text = [0_u8; ffi::MPI_MAX_ERROR_STRING as usize + 1];
    // SAFETY: the buffer has the size that the standard asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut 0) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
    let cause = text.lines().next().unwrap_or_default();
    Error::new(ErrorKind::Mpi, format!("{function} failed: {cause}"))
}

/// Looks up a function or a variable that only some MPI libraries have.
///
/// # Safety
/// `F` must be the function's type, or a pointer to the variable's.
pub(crate) unsafe fn optional_symbol<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the caller vouches for the type, and MPI stays loaded for the life of the process.
    unsafe { Library::this().get::<F>(name).ok().map(|symbol| *symbol) }
}

/// A halo's own communicator. Its errors are returned, where MPI's default is to abort.
pub(super) struct Transport(Comm);

impl Transport {
    pub(super) fn new(own: Comm) -> Self {
        // SAFETY: both handles are valid.
        unsafe { ffi::MPI_Comm_set_errhandler(own.as_raw(), ffi::RSMPI_ERRORS_RETURN) };
        Self(own)
    }

    pub(super) fn handle(&self) -> ffi::MPI_Comm {
        self.0.as_raw()
    }
}

impl Deref for Transport {
    type Target = Comm;

    fn deref(&self) -> &Comm {
        &self.0
    }
}

/// Has MPI work on its pending transfers, where there is no request to test. The standard's rules
/// of progress hold for a probe, and this one receives nothing.
pub(super) fn drive_progress(comm: ffi::MPI_Comm) -> Result<()> {
    /// No message has it. A probe that found one could return without doing any work.
    const UNUSED_TAG: c_int = 2;
    // SAFETY: the handle is live.
    unsafe {
        call!(MPI_Iprobe(ffi::RSMPI_ANY_SOURCE, UNUSED_TAG, comm, &mut 0, ffi::RSMPI_STATUS_IGNORE))
    }
}

/// The requests of one exchange.
pub(super) struct Requests(Vec<ffi::MPI_Request>);

impl Requests {
    pub(super) fn new(count: usize) -> Self {
        // SAFETY: reads a constant.
        Self(vec![unsafe { ffi::RSMPI_REQUEST_NULL }; count])
    }

    pub(super) fn slots(&mut self) -> &mut [ffi::MPI_Request] {
        &mut self.0
    }

    /// Starts persistent requests.
    pub(super) fn start(&mut self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        // SAFETY: the count is the array's.
        unsafe { call!(MPI_Startall(self.0.len() as c_int, self.0.as_mut_ptr())) }
    }

    /// Whether any request is still under way. Waiting for those that are done returns at once.
    pub(super) fn are_pending(&mut self) -> Result<bool> {
        let (count, mut are_done) = (self.0.len() as c_int, 0);
        // SAFETY: the count is the array's.
        unsafe {
            call!(MPI_Testall(
                count,
                self.0.as_mut_ptr(),
                &mut are_done,
                ffi::RSMPI_STATUSES_IGNORE
            ))
        }?;
        Ok(are_done == 0)
    }

    pub(super) fn wait(&mut self) -> Result<()> {
        let count = self.0.len() as c_int;
        // SAFETY: the count is the array's.
        unsafe { call!(MPI_Waitall(count, self.0.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE)) }
    }

    /// Frees persistent requests.
    pub(super) fn free(&mut self) -> Result<()> {
        // SAFETY: each is a persistent request, and none is active between exchanges.
        self.0.iter_mut().try_for_each(|request| unsafe { call!(MPI_Request_free(request)) })
    }
}
