// Whether the MPI library, made to look CUDA-aware, really is.

#pragma once

#include "driver.hpp"

inline bool mpi_claims_cuda() { return setting("EMULATED_GPU_AWARE_MPI") == "1"; }
inline bool is_opal_cuda_off() { return setting("OMPI_MCA_opal_cuda_support") == "0"; }

// Where it does not, a device pointer crashes it. Neither a control group nor MIG lets CUDA IPC through.
inline bool mpi_reaches_device_memory() {
    return mpi_claims_cuda() && !is_opal_cuda_off() && setting("OMPI_MCA_pml") != "ucx" && !is_mig() &&
           setting("EMULATED_GPU_CGROUP").empty();
}
