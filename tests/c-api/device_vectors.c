/* A program that uses CUDA itself: it chooses its GPU, and keeps its vectors there. */

#include "problem.h"

/* The driver's functions all return 0 for success, and are called by name for want of its header. */
#define SYMBOL(name) dlsym(dlopen("libcuda.so.1", RTLD_NOW), name)
#define DRIVER(name, parameters) ((int(*) parameters)SYMBOL(name))

/* Expects this status of a call, and the context that was current before it. */
#define KEEPS_CONTEXT(call, status)           \
    do {                                      \
        void *before = current_context();     \
        REQUIRE((call) == (status));          \
        REQUIRE(current_context() == before); \
    } while (0)

static void *current_context(void) {
    void *context;
    REQUIRE(!DRIVER("cuCtxGetCurrent", (void **))(&context));
    return context;
}

/* What cudaSetDevice does. */
static void set_device(int device) {
    void *context;
    REQUIRE(!DRIVER("cuDevicePrimaryCtxRetain", (void **, int))(&context, device));
    REQUIRE(!DRIVER("cuCtxSetCurrent", (void *))(context));
}

static double *device_copy(const double *values, size_t bytes) {
    double *copy;
    REQUIRE(!DRIVER("cuMemAlloc_v2", (double **, size_t))(&copy, bytes));
    REQUIRE(!DRIVER("cuMemcpyHtoDAsync_v2", (void *, const void *, size_t, void *))(copy, values, bytes, NULL));
    REQUIRE(!DRIVER("cuStreamSynchronize", (void *))(NULL));
    return copy;
}

static void fetch(double result[MOST], double *y) {
    REQUIRE(!DRIVER("cuMemcpyDtoHAsync_v2", (void *, void *, size_t, void *))(result, y, MOST * sizeof *y, NULL));
    REQUIRE(!DRIVER("cuStreamSynchronize", (void *))(NULL));
}

/* A matrix's whole life with vectors on the host, which must take place on this GPU. */
static void use_host_vectors(MPI_Comm comm, const char *options, int gpu) {
    Problem p = problem_on(comm);
    haloscope_matrix *a;
    char line[500], expected[20];
    double y[MOST];
    KEEPS_CONTEXT(create(comm, &p, options, &a), HALOSCOPE_SUCCESS);
    KEEPS_CONTEXT(haloscope_multiply(a, 1, p.x, 0, y), HALOSCOPE_SUCCESS);
    KEEPS_CONTEXT(haloscope_multiply(a, 1, NULL, 0, y), HALOSCOPE_ERROR_ARGUMENT);
    KEEPS_CONTEXT(haloscope_update(a, p.values), HALOSCOPE_SUCCESS);
    KEEPS_CONTEXT(haloscope_describe(a, line, sizeof line), HALOSCOPE_SUCCESS);
    snprintf(expected, sizeof expected, "on GPU %d", gpu);
    REQUIRE(strstr(line, expected));
    check_products(a, &p);
    KEEPS_CONTEXT(haloscope_destroy(&a), HALOSCOPE_SUCCESS);

    /* These fail after the GPU has been opened. */
    KEEPS_CONTEXT(create(comm, &p, "device=cuda,format=CUSPARSE_SELL", &a), HALOSCOPE_ERROR_UNSUPPORTED);
    KEEPS_CONTEXT(create(comm, &p, "device=cuda,staging=direct", &a), HALOSCOPE_ERROR_UNSUPPORTED);
}

static void use_device_vectors(int rank) {
    Problem p = problem_on(MPI_COMM_WORLD);
    haloscope_matrix *a;
    double result[MOST] = {0};
    set_device(0);
    double *foreign = device_copy(p.x, sizeof p.x);
    set_device(3 - rank);
    double *x = device_copy(p.x, sizeof p.x), *y = device_copy(result, sizeof result);
    REQUIRE(!create(MPI_COMM_WORLD, &p, "device=cuda,vectors=device", &a));

    /* Rank 1 errs alone. Rank 0 does not hang, and gets NaNs from it. */
    KEEPS_CONTEXT(haloscope_multiply(a, 1, rank ? foreign : x, 0, y), rank ? HALOSCOPE_ERROR_ARGUMENT : 0);
    fetch(result, y);
    if (rank) REQUIRE(strstr(haloscope_last_error(), "x: the vector is in the memory of GPU 0, and the matrix is on GPU 2"));
    else REQUIRE(isnan(result[0]));
    KEEPS_CONTEXT(haloscope_multiply(a, 1, x, 0, result), HALOSCOPE_ERROR_ARGUMENT);
    REQUIRE(strstr(haloscope_last_error(), "y: ") && strstr(haloscope_last_error(), "cannot reach"));

    KEEPS_CONTEXT(haloscope_multiply(a, 2, x, 0, y), HALOSCOPE_SUCCESS);
    fetch(result, y);
    for (int row = 0; row < p.rows; row++) REQUIRE(result[row] == 2 * row_sum(&p, row));
    REQUIRE(!haloscope_destroy(&a));

    REQUIRE(!create(MPI_COMM_WORLD, &p, "device=cuda", &a));
    KEEPS_CONTEXT(haloscope_multiply(a, 1, x, 0, result), HALOSCOPE_ERROR_ARGUMENT);
    REQUIRE(strstr(haloscope_last_error(), "vectors=device"));
    REQUIRE(!haloscope_destroy(&a));
}

int main(int argc, char **argv) {
    int rank;
    void *own, *popped;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    REQUIRE(!DRIVER("cuInit", (unsigned))(0));

    use_host_vectors(MPI_COMM_WORLD, "device=cuda", rank);
    use_host_vectors(MPI_COMM_SELF, "device=cuda", rank);
    use_device_vectors(rank);
    use_host_vectors(MPI_COMM_SELF, "device=cuda", 3 - rank);
    use_host_vectors(MPI_COMM_WORLD, "device=cuda,gpu=1,backend=MPI_PUT", 1);

    /* A context of the program's own making, on top of another. */
    void *below = current_context();
    REQUIRE(!DRIVER("cuCtxCreate_v2", (void **, unsigned, int))(&own, 0, 1));
    use_host_vectors(MPI_COMM_WORLD, "device=cuda", 1);
    REQUIRE(!DRIVER("cuCtxPopCurrent_v2", (void **))(&popped));
    REQUIRE(popped == own && current_context() == below);

    REQUIRE(*(int *)SYMBOL("emulated_context_errors") == 0);
    printf("rank %d is done\n", rank);
    MPI_Finalize();
    return 0;
}
