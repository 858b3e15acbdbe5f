/* Is compiled for another MPI than the library, and prints what the library says to that. */

#include "problem.h"

int main(void) {
    static Problem p;
    haloscope_matrix *a;
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    /* Any call does, so that the linker keeps this program's MPI. */
    MPI_Get_library_version(version, &length);
    int status = create(MPI_COMM_WORLD, &p, NULL, &a);
    puts(haloscope_last_error());
    return status != HALOSCOPE_ERROR_MPI;
}
