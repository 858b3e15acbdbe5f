//! What a result says of the software around it.

use std::env;

use profile_format::study::Environment;

/// Variables that tune MPI, threads, CUDA or recording. Results get shared, so no others are kept.
const TUNING_PREFIXES: &[&str] = &[
    "OMPI_MCA_",
    "PRTE_MCA_",
    "MPICH_",
    "MPIR_CVAR_",
    "I_MPI_",
    "MV2_",
    "MVP_",
    "UCX_",
    "UCC_",
    "HCOLL_",
    "FI_",
    "PSM2_",
    "PSM3_",
    "OMP_",
    "GOMP_",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "SCOREP_",
    "TRACE_",
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_TASK",
    "SLURM_DISTRIBUTION",
    "SLURM_GPU_BIND",
    "SLURM_MEM_BIND",
    "SLURM_MPI_TYPE",
];
const TUNING_NAMES: [&str; 3] = ["TRACE", "IDIM", "TIMES"];

/// What launchers and modules set under those prefixes for their own use: addresses, job keys,
/// install paths, and lists of any other variables.
const PRIVATE_PARTS: &[&str] = &[
    "_ORTE_",
    "_ESS",
    "_PMIX",
    "_RSH_ARGS",
    "_PRTE_",
    "_URI",
    "_WDIR",
    "_ENV_LIST",
    "_HYDRA_",
    "MPI_ROOT",
    "MPICH_DIR",
    "HOSTNAME",
    "UUID",
    "KEY",
    "TOKEN",
    "SECRET",
    "_PASS",
    "CREDENTIAL",
    "AUTH",
];

pub(crate) fn is_tuning(name: &str) -> bool {
    let allowed = TUNING_NAMES.contains(&name)
        || TUNING_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let name = name.to_uppercase();
    allowed && !PRIVATE_PARTS.iter().any(|part| name.contains(part))
}

/// Needs MPI to be running.
pub(crate) fn host() -> String {
    mpi::environment::processor_name().unwrap_or_default()
}

pub(crate) fn is_open_mpi() -> bool {
    mpi_library().starts_with("Open MPI")
}

/// The library and its version, without the details of its build.
pub(crate) fn mpi_name() -> String {
    mpi_library().split(',').next().unwrap_or_default().to_owned()
}

pub(crate) fn mpi_library() -> String {
    let version = mpi::environment::library_version().unwrap_or_default();
    let first_line = version.split(['\n', '\0']).next().unwrap_or_default();
    first_line.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn describe() -> Environment {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let variables = env::vars_os().map(|(name, value)| (text(name), text(value)));
    Environment {
        command_line: env::args_os().map(text).collect(),
        mpi_library: mpi_library(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        build_profile: if cfg!(debug_assertions) { "debug" } else { "release" }.to_owned(),
        variables: variables.filter(|(name, _)| is_tuning(name)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::is_tuning;

    #[test]
    fn tuning_variables_are_kept_and_no_others() {
        for kept in ["OMPI_MCA_osc", "UCX_TLS", "MPIR_CVAR_CH4_OFI_ENABLE_GPU_PIPELINE", "TRACE"] {
            assert!(is_tuning(kept), "{kept}");
        }
        for left in [
            "HOME",
            "TRACEPARENT",
            "OMPI_MCA_orte_precondition_transports",
            "FI_API_KEY",
            "FI_PSM2_UUID",
            "OMPI_MCA_mca_base_env_list",
            "OMPI_MCA_plm_rsh_args",
            "I_MPI_HYDRA_UUID",
            "MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
            "SLURM_JOB_ACCOUNT",
        ] {
            assert!(!is_tuning(left), "{left}");
        }
    }
}
