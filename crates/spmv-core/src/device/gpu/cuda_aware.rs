//! What the MPI library can do with device memory. It is asked, never tried: a wrong try is a
//! segfault.

use std::ffi::{CStr, c_int};
use std::{env, fs};

use crate::error::{Error, Result};
use crate::halo::optional_symbol;

/// The switches of Cray MPICH, MVAPICH2, MVAPICH-Plus and Intel MPI, which may have no function to ask.
const SWITCHES: [&str; 4] =
    ["MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA", "MVP_ENABLE_GPU", "I_MPI_OFFLOAD"];

pub(super) fn is_switched_on(variable: &str) -> bool {
    env::var(variable).is_ok_and(|value| value.trim().parse::<u32>().is_ok_and(|level| level > 0))
}

/// Whether this process has mapped a file with this in its name.
pub(super) fn is_loaded(library: &str) -> bool {
    fs::read("/proc/self/maps").is_ok_and(|maps| String::from_utf8_lossy(&maps).contains(library))
}

pub(super) fn refusal(cause: &str, remedy: &str) -> Result<()> {
    Err(Error::unsupported(format!("direct staging is unsupported: {cause}")).with_remedy(remedy))
}

/// Whether sends, receives and collectives take device pointers.
pub(super) fn messages() -> Result<()> {
    // SAFETY: Open MPI and MPICH both declare it as `int (void)`.
    let query = unsafe { optional_symbol::<extern "C" fn() -> c_int>(c"MPIX_Query_cuda_support") };
    if !query.map_or_else(|| SWITCHES.into_iter().any(is_switched_on), |query| query() == 1) {
        let remedy = match open_mpi_major() {
            Some(_) => "use host staging, or load an Open MPI that was built with CUDA",
            None => {
                "use host staging, or load an MPI that was built with CUDA and set \
                 MPICH_GPU_SUPPORT_ENABLED=1 (Cray), MPIR_CVAR_ENABLE_GPU=1 (MPICH), \
                 MV2_USE_CUDA=1 or MVP_ENABLE_GPU=1 (MVAPICH) or I_MPI_OFFLOAD=1 (Intel)"
            }
        };
        return refusal("this MPI library is not CUDA-aware", remedy);
    }
    // Open MPI 4's answer only says how it was built, and neither release's looks at UCX.
    if open_mpi_major() == Some(4) && opal_cuda_support() == Some(false) {
        return refusal(
            "Open MPI was built with CUDA, but opal_cuda_support is off",
            "set OMPI_MCA_opal_cuda_support=1, or use host staging",
        );
    }
    if !is_open_mpi_on_ucx() {
        return Ok(());
    }
    if env::var("UCX_TLS").is_ok_and(|transports| !allows_cuda(&transports)) {
        let remedy = "let UCX_TLS allow cuda_copy and cuda_ipc, or use host staging";
        return refusal("Open MPI runs on UCX, and UCX_TLS leaves CUDA out", remedy);
    }
    if !is_loaded("libuct_cuda.so") {
        let remedy =
            "load a UCX that was built with CUDA, set OMPI_MCA_pml=ob1, or use host staging";
        return refusal("Open MPI runs on a UCX that has no CUDA support", remedy);
    }
    Ok(())
}

/// Whether `MPI_Get` and `MPI_Put` take them too. Open MPI 5's manual bars them only with UCX.
pub(super) fn one_sided_calls() -> Result<()> {
    if open_mpi_major().is_some_and(|major| major < 5 || is_open_mpi_on_ucx()) {
        return refusal(
            "Open MPI does not promise one-sided calls on device memory",
            "use host staging, or try them anyway with --force-direct",
        );
    }
    Ok(())
}

fn open_mpi_major() -> Option<u32> {
    let version = mpi::environment::library_version().ok()?;
    version.strip_prefix("Open MPI v")?.split('.').next()?.parse().ok()
}

/// The variable behind that MCA parameter, whether a flag, the environment or a file set it.
fn opal_cuda_support() -> Option<bool> {
    // SAFETY: Open MPI 4 declares it as `bool`, and writes it only while it starts.
    unsafe { optional_symbol::<*const u8>(c"opal_cuda_support").map(|flag| *flag != 0) }
}

/// Whether Open MPI chose UCX as its point-to-point layer. No MPI call tells.
fn is_open_mpi_on_ucx() -> bool {
    /// How every component starts in version 2.1 of `opal/mca/mca.h`, as in Open MPI 2 to 5.
    #[repr(C)]
    struct Component {
        mca_version: [c_int; 3],
        project: [u8; 16],
        project_version: [c_int; 3],
        framework: [u8; 32],
        framework_version: [c_int; 3],
        name: [u8; 64],
    }
    // SAFETY: the variable starts with those fields, and is written only while Open MPI starts.
    let chosen = unsafe {
        optional_symbol::<*const Component>(c"mca_pml_base_selected_component").map(|it| &*it)
    };
    chosen.is_some_and(|pml| {
        pml.mca_version[..2] == [2, 1] && CStr::from_bytes_until_nul(&pml.name) == Ok(c"ucx")
    })
}

/// Reads a list of the transports to use or, after a `^`, of those to avoid.
fn allows_cuda(transports: &str) -> bool {
    let names_cuda =
        |list: &str| list.split(',').any(|it| matches!(it, "cuda" | "cuda_copy" | "all"));
    transports.strip_prefix('^').map_or_else(|| names_cuda(transports), |list| !names_cuda(list))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ucx_needs_its_copy_transport_for_device_memory() {
        assert!(
            ["all", "rc,sm,cuda", "tcp,cuda_copy", "^cuda_ipc,tcp"].into_iter().all(allows_cuda)
        );
        assert!(
            !["rc,sm,self", "rc,cuda_ipc", "^cuda", "^tcp,cuda_copy"].into_iter().any(allows_cuda)
        );
    }
}
