/* Multiplies vectors that are in the program's own device memory. */

#include "problem.h"

/* The driver's functions all return 0 for success, and are called by name for want of its header. */
#define DRIVER(name, parameters) ((int(*) parameters)dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))

int main(int argc, char **argv) {
    int rank;
    void *context, *stream, *x, *y;
    double result[MOST];
    haloscope_matrix *a;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Problem p = problem_on(MPI_COMM_WORLD);

    REQUIRE(!DRIVER("cuInit", (unsigned))(0));
    REQUIRE(!DRIVER("cuDevicePrimaryCtxRetain", (void **, int))(&context, 0));
    REQUIRE(!DRIVER("cuCtxSetCurrent", (void *))(context));
    REQUIRE(!DRIVER("cuStreamCreateWithPriority", (void **, unsigned, int))(&stream, 0, 0));
    REQUIRE(!DRIVER("cuMemAlloc_v2", (void **, size_t))(&x, sizeof p.x));
    REQUIRE(!DRIVER("cuMemAlloc_v2", (void **, size_t))(&y, sizeof result));
    REQUIRE(!DRIVER("cuMemcpyHtoDAsync_v2", (void *, void *, size_t, void *))(x, p.x, sizeof p.x, stream));
    REQUIRE(!DRIVER("cuStreamSynchronize", (void *))(stream));

    REQUIRE(!create(MPI_COMM_WORLD, &p, "device=cuda,gpu=0,vectors=device", &a));
    REQUIRE(!haloscope_multiply(a, 2, x, 0, y));
    REQUIRE(!DRIVER("cuMemcpyDtoHAsync_v2", (void *, void *, size_t, void *))(result, y, sizeof result, stream));
    REQUIRE(!DRIVER("cuStreamSynchronize", (void *))(stream));
    for (int row = 0; row < p.rows; row++) REQUIRE(result[row] == 2 * row_sum(&p, row));
    REQUIRE(!haloscope_destroy(&a));
    printf("rank %d is done\n", rank);
    MPI_Finalize();
    return 0;
}
