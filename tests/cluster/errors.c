// Preloaded into ranks, this makes the MPI function that the variable FAILING names return an error.
// A test sets the variable on the rank and at the moment that it chooses.

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int is_failing(const char* function) {
    const char* failing = getenv("FAILING");
    return failing && !strcmp(failing, function);
}

#define MAY_FAIL(function, parameters, arguments) \
    int function parameters { return is_failing(#function) ? MPI_ERR_OTHER : P##function arguments; }

MAY_FAIL(MPI_Isend, (const void* from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request),
         (from, count, type, peer, tag, comm, request))
MAY_FAIL(MPI_Request_free, (MPI_Request* request), (request))
MAY_FAIL(MPI_Group_free, (MPI_Group* group), (group))
MAY_FAIL(MPI_Win_detach, (MPI_Win window, const void* base), (window, base))

// Without the unlock the window could not be freed, so this one does its work and then reports an error.
int MPI_Win_unlock_all(MPI_Win window) {
    const int status = PMPI_Win_unlock_all(window);
    return is_failing(__func__) ? MPI_ERR_OTHER : status;
}
