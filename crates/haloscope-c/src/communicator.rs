//! The caller's MPI, and our copy of the caller's communicator.

use std::ffi::CStr;

use mpi::environment::{is_finalized, is_initialized};
use mpi::ffi::{self, MPI_Comm};
use mpi::raw::FromRaw;
use mpi::topology::SimpleCommunicator;

use crate::failure::{Code, Result};

/// Refuses where any other MPI call would end the program.
pub(crate) fn expect_running_mpi() -> Result<()> {
    match (is_initialized(), is_finalized()) {
        (false, _) => Err(Code::MPI.because("MPI_Init has not been called")),
        (_, true) => Err(Code::MPI.because("MPI_Finalize has been called")),
        _ => Ok(()),
    }
}

/// Refuses a program whose MPI has handles of another kind, which the first use would crash on.
fn expect_our_mpi() -> Result<()> {
    /// The largest `MPI_MAX_LIBRARY_VERSION_STRING`, which is MPICH's.
    const LONGEST: usize = 8192;
    let mut version = [0_u8; LONGEST + 1];
    // SAFETY: the call takes no handle, and may be made at any time.
    unsafe { ffi::MPI_Get_library_version(version.as_mut_ptr().cast(), &mut 0) };
    let version = CStr::from_bytes_until_nul(&version).unwrap_or_default().to_string_lossy();
    let has_integer_handles = size_of::<MPI_Comm>() == size_of::<i32>();
    // Vendors rename their MPICHs freely, but each of these words stands in one's version.
    let (other, marks) = match has_integer_handles {
        true => ("Open MPI", &["Open MPI", "Spectrum MPI"][..]),
        false => ("MPICH", &["MPICH", "MVAPICH", "Intel(R) MPI"][..]),
    };
    if marks.iter().any(|mark| version.lines().next().is_some_and(|first| first.contains(mark))) {
        return Err(Code::MPI.because(format!(
            "the program uses {other}, but libhaloscope was built for another MPI; \
             run scripts/install with MPICC set to the program's mpicc"
        )));
    }
    Ok(())
}

/// Duplicates the communicator that `handle` gives once MPI may be called. Collective.
///
/// # Safety
///
/// That handle must be a live communicator, `MPI_COMM_NULL` or zero.
pub(crate) unsafe fn duplicate(handle: impl FnOnce() -> MPI_Comm) -> Result<SimpleCommunicator> {
    expect_our_mpi()?;
    expect_running_mpi()?;
    let (given, mut is_inter) = (handle(), 0);
    // SAFETY: the caller's. The duplicate is ours alone, and is no intercommunicator.
    unsafe {
        if given == ffi::RSMPI_COMM_NULL || given == std::mem::zeroed() {
            return Err(Code::ARGUMENT.because("the communicator is null"));
        }
        ffi::MPI_Comm_test_inter(given, &mut is_inter);
        if is_inter != 0 {
            return Err(Code::ARGUMENT.because("the communicator is an intercommunicator"));
        }
        let mut duplicate = ffi::RSMPI_COMM_NULL;
        if ffi::MPI_Comm_dup(given, &mut duplicate) != ffi::MPI_SUCCESS as i32 {
            return Err(Code::MPI.because("MPI_Comm_dup failed"));
        }
        Ok(SimpleCommunicator::from_raw(duplicate))
    }
}
