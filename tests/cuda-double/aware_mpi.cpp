// Preloaded, this answers in place of the MPI library's own function.

#include "aware_mpi.hpp"

#include <dlfcn.h>

// Like Open MPI 4, it says how the library was built. It also leaves Open MPI's switch as such a build would.
extern "C" int MPIX_Query_cuda_support() {
    if (void* flag = dlsym(RTLD_DEFAULT, "opal_cuda_support")) *static_cast<bool*>(flag) = !is_opal_cuda_off();
    return mpi_claims_cuda();
}
