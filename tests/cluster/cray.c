// Preloaded into ranks, this makes the MPI library start as Cray MPICH does. Built with -DGTL, it is the
// GTL library instead.

#ifdef GTL
int gtl_is_loaded = 1;
#else

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int MPI_Get_library_version(char* version, int* length) {
    *length = sprintf(version, "MPI VERSION    : CRAY MPICH version 8.1.28 (ANL base 3.4a2)");
    return MPI_SUCCESS;
}

int MPI_Init_thread(int* count, char*** arguments, int required, int* provided) {
    const char* enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    if (enabled && atoi(enabled) && !dlsym(RTLD_DEFAULT, "gtl_is_loaded")) {
        fputs("GTL library is not linked\n", stderr);
        abort();
    }
    return PMPI_Init_thread(count, arguments, required, provided);
}

#endif
