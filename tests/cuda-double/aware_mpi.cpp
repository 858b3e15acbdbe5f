// Preloaded, these come before the MPI library's own functions.

#include "aware_mpi.hpp"

#include <dlfcn.h>

// Like Open MPI 4, it says how the library was built. It also leaves Open MPI's switch as such a build would.
extern "C" int MPIX_Query_cuda_support() {
    if (void* flag = dlsym(RTLD_DEFAULT, "opal_cuda_support")) *static_cast<bool*>(flag) = !is_opal_cuda_off();
    return mpi_claims_cuda();
}

// A CUDA-aware MPI calls the driver in whatever context is current, so that must be the buffer's. The other
// arguments are integers and pointers under either MPI, and are passed on as whole words.
#define CHECK_BUFFER_OF(function)                                                                   \
    extern "C" int function(void* buffer, long a, long b, long c, long d, long e, long f) {         \
        const Allocation* allocation = allocation_of(Address(buffer), 1);                           \
        if (allocation && !is_current(allocation->context, #function)) std::abort();                \
        static const auto next = reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function)); \
        return next(buffer, a, b, c, d, e, f);                                                      \
    }

CHECK_BUFFER_OF(MPI_Irecv)
CHECK_BUFFER_OF(MPI_Recv_init)
