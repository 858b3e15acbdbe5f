//! What a result says of the software around it.

use std::env;

use profile_format::study::Environment;

/// Variables that tune MPI, threads, CUDA or recording. Results get shared, so no others are kept.
const TUNING_PREFIXES: [&str; 14] = [
    "OMPI_MCA_",
    "MPICH_",
    "MPIR_CVAR_",
    "I_MPI_",
    "MV2_",
    "UCX_",
    "FI_",
    "OMP_",
    "GOMP_",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_",
    "SCOREP_",
    "TRACE_",
    "SLURM_CPU_BIND",
];

/// What launchers pass under those prefixes for their own use: addresses, job keys and the like.
const PRIVATE_PARTS: [&str; 10] = [
    "_orte_",
    "_ess",
    "_pmix",
    "_initial_wdir",
    "HOSTNAME",
    "KEY",
    "TOKEN",
    "SECRET",
    "PASS",
    "AUTH",
];

fn is_tuning(name: &str) -> bool {
    let allowed = name == "TRACE" || TUNING_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let name = name.to_uppercase();
    allowed && !PRIVATE_PARTS.iter().any(|part| name.contains(&part.to_uppercase()))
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
        for left in ["HOME", "TRACEPARENT", "OMPI_MCA_orte_precondition_transports", "FI_API_KEY"] {
            assert!(!is_tuning(left), "{left}");
        }
    }
}
