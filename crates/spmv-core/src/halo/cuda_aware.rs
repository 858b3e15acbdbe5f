//! Whether MPI may be handed device pointers. It is asked, never tried: a wrong try is a segfault.

use std::env;
use std::ffi::c_int;

use super::raw::optional_function;
use super::{Backend, Window};
use crate::{Error, Result};

/// The switches of Cray MPICH, MVAPICH and Intel MPI, which may have no function to ask.
const SWITCHES: [&str; 3] = ["MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA", "I_MPI_OFFLOAD"];

fn library_takes_device_pointers() -> bool {
    // SAFETY: Open MPI and MPICH both declare it as `int (void)`.
    match unsafe { optional_function::<extern "C" fn() -> c_int>(c"MPIX_Query_cuda_support") } {
        Some(query) => query() == 1,
        None => SWITCHES.iter().any(|name| env::var(name).is_ok_and(|value| value == "1")),
    }
}

fn is_open_mpi() -> bool {
    mpi::environment::library_version().is_ok_and(|version| version.starts_with("Open MPI"))
}

pub(super) fn require(backend: Backend, window: Window) -> Result<()> {
    let obstacle = match backend {
        _ if !library_takes_device_pointers() => "this MPI library is not CUDA-aware",
        Backend::Shared => "a shared-memory window lies in host memory",
        Backend::Get | Backend::Put if is_open_mpi() => {
            "Open MPI does not promise one-sided calls on device memory"
        }
        Backend::Get | Backend::Put if window == Window::Allocate => {
            "an allocated window lies in host memory, unlike a created one"
        }
        _ => return Ok(()),
    };
    Err(Error::unsupported(format!("direct staging is unsupported: {obstacle}; use host staging")))
}
