/* Makes each mistake, most on the last of two ranks alone, and goes on working after it. */

#include "problem.h"

#define REFUSED(call, code, words) REQUIRE((call) == HALOSCOPE_ERROR_##code && strstr(haloscope_last_error(), words))

static int is_last;

/* Creates with the statement applied to the last rank's problem, `p`. */
#define REFUSED_AFTER(statement, words)                                 \
    do {                                                                \
        Problem p = *good;                                              \
        haloscope_matrix *a = (haloscope_matrix *)&p;                   \
        if (is_last) statement;                                         \
        REFUSED(create(MPI_COMM_WORLD, &p, NULL, &a), ARGUMENT, words); \
        REQUIRE(!a && strstr(haloscope_last_error(), "(on rank 1)"));   \
    } while (0)

static void bad_arrays(const Problem *good) {
    REFUSED_AFTER(p.rows = -1, "cannot own -1 rows");
    REFUSED_AFTER(p.cols = -7, "and -7 columns");
    REFUSED_AFTER(p.offsets[0] = 1, "row_offsets starts with 1");
    REFUSED_AFTER(p.offsets[3] = INT32_MAX, "row_offsets falls from 2147483647 to 16 at local row 3");
    REFUSED_AFTER(p.offsets[p.rows] = -4, "row_offsets falls");
    REFUSED_AFTER(p.columns[9] = -1, "local row 2 has column -1");
    REFUSED_AFTER(p.columns[9] = 100, "local row 2 has column 100");
}

static void bad_arguments(const Problem *p) {
    MPI_Comm world = MPI_COMM_WORLD, between;
    haloscope_matrix *a;
    const int64_t offsets[] = {0, INT64_MAX}, column = 0;

    REFUSED(haloscope_create(world, p->rows, p->cols, is_last ? NULL : p->offsets, p->columns, p->values, NULL, &a),
            ARGUMENT, "row_offsets is NULL");
    REFUSED(haloscope_create(world, p->rows, p->cols, p->offsets, is_last ? NULL : p->columns, p->values, NULL, &a),
            ARGUMENT, "columns is NULL");
    REFUSED(haloscope_create(world, p->rows, p->cols, p->offsets, p->columns, is_last ? NULL : p->values, NULL, &a),
            ARGUMENT, "values is NULL");
    REFUSED(haloscope_create_64(world, INT64_MAX, 1, offsets, &column, p->values, NULL, &a), ARGUMENT, "cannot own");
    REFUSED(haloscope_create_64(world, 1, 1, offsets, &column, p->values, NULL, &a), ARGUMENT, "columns has only");
    REFUSED(create(world, p, NULL, is_last ? NULL : &a), ARGUMENT, "the place for the matrix is NULL");
    REFUSED(create(MPI_COMM_NULL, p, NULL, &a), ARGUMENT, "the communicator is null");
    MPI_Intercomm_create(MPI_COMM_SELF, 0, world, !is_last, 0, &between);
    REFUSED(create(between, p, NULL, &a), ARGUMENT, "intercommunicator");
    MPI_Comm_free(&between);

    REFUSED(create(world, p, is_last ? "format=\xff" : "", &a), OPTIONS, "is none of AUTO");
    REFUSED(create(world, p, is_last ? "backend=NEIGHBOR" : "", &a), OPTIONS, "differs from rank 0's");
    REFUSED(create(world, p, is_last ? "device=cuda,gpu=99" : "device=cuda,gpu=98", &a), DEVICE, "CUDA");
}

static void bad_use(Problem *p) {
    haloscope_matrix *a, *stale;
    double y[MOST];
    int nans = 0;
    REQUIRE(!create(MPI_COMM_WORLD, p, NULL, &a));

    REFUSED(haloscope_update(a, is_last ? NULL : p->values), ARGUMENT, "haloscope_update: values is NULL");
    if (is_last) {
        REFUSED(haloscope_multiply(a, 1, NULL, 0, y), ARGUMENT, "x is NULL");
        REFUSED(haloscope_multiply(a, 1, p->x, 0, NULL), ARGUMENT, "y is NULL");
        REFUSED(haloscope_multiply(a, 1, y + 10, 0, y), ARGUMENT, "x and y overlap");
    } else {
        for (int product = 0; product < 3; product++) REQUIRE(!haloscope_multiply(a, 1, p->x, 0, y));
        for (int row = 0; row < p->rows; row++) {
            REQUIRE(isnan(y[row]) || y[row] == row_sum(p, row));
            nans += !!isnan(y[row]);
        }
        REQUIRE(nans > 0);
    }
    REFUSED(haloscope_describe(a, NULL, 10), ARGUMENT, "text is NULL");
    check_products(a, p);

    stale = a;
    REQUIRE(!haloscope_destroy(&a) && !haloscope_destroy(&a));
    REFUSED(haloscope_multiply(a, 1, p->x, 0, y), ARGUMENT, "the matrix is null");
    REFUSED(haloscope_update(stale, p->values), ARGUMENT, "has been destroyed");
    REFUSED(haloscope_destroy(&stale), ARGUMENT, "has been destroyed");
    REFUSED(haloscope_destroy(NULL), ARGUMENT, "is NULL");
}

int main(int argc, char **argv) {
    static Problem p;
    haloscope_matrix *a;
    double y[MOST];

    REFUSED(create(MPI_COMM_WORLD, &p, NULL, &a), MPI, "MPI_Init has not been called");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &is_last);
    p = problem_on(MPI_COMM_WORLD);
    bad_arrays(&p);
    bad_arguments(&p);
    bad_use(&p);

    REQUIRE(!create(MPI_COMM_WORLD, &p, NULL, &a));
    MPI_Finalize();
    REFUSED(haloscope_multiply(a, 1, p.x, 0, y), MPI, "MPI_Finalize has been called");
    REFUSED(haloscope_destroy(&a), MPI, "MPI_Finalize has been called");
    printf("rank %d is done\n", is_last);
    return 0;
}
