//! Cray MPICH's GPU transport layer, GTL.

use std::path::PathBuf;
use std::{env, mem};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use super::cuda_aware::{is_loaded, is_switched_on};
use crate::error::{Error, Result};

/// For NVIDIA's, AMD's and Intel's GPUs. Each loads only where its vendor's driver is.
const LIBRARIES: [&str; 3] = ["libmpi_gtl_cuda.so", "libmpi_gtl_hsa.so", "libmpi_gtl_ze.so"];

/// Call this before starting MPI in a program that may run on a Cray. Elsewhere it does nothing.
///
/// Sites set `MPICH_GPU_SUPPORT_ENABLED=1`, under which Cray MPICH aborts in `MPI_Init` unless its
/// GTL library is loaded. Only Cray's own compiler wrapper links that, so this loads it, from the
/// library path or from under `CRAY_MPICH_ROOTDIR`.
///
/// # Errors
///
/// If the library is needed and not found. Each rank has the error for itself.
pub fn load_cray_gtl() -> Result<()> {
    // The standard allows this call before MPI starts.
    let is_cray = || mpi::environment::library_version().is_ok_and(|it| it.contains("CRAY MPICH"));
    if !is_switched_on("MPICH_GPU_SUPPORT_ENABLED") || !is_cray() || is_loaded("libmpi_gtl_") {
        return Ok(());
    }
    let installed =
        env::var_os("CRAY_MPICH_ROOTDIR").map(|root| PathBuf::from(root).join("gtl/lib"));
    let folders = [PathBuf::new()].into_iter().chain(installed);
    let mut files = folders.flat_map(|folder| LIBRARIES.map(|name| folder.join(name)));
    // SAFETY: it is the library that Cray's wrapper would have linked.
    let loaded =
        files.find_map(|file| unsafe { Library::open(Some(file), RTLD_LAZY | RTLD_GLOBAL) }.ok());
    loaded.map(mem::forget).ok_or_else(|| {
        Error::device(
            "MPICH_GPU_SUPPORT_ENABLED is set, but Cray MPICH's GTL library cannot be loaded, \
             without which MPI_Init would abort",
        )
        .with_remedy(
            "load your CUDA module and add the folder of libmpi_gtl_cuda.so to LD_LIBRARY_PATH, or \
             set MPICH_GPU_SUPPORT_ENABLED=0 and use host staging",
        )
    })
}
