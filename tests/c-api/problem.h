/* A rectangular matrix whose entries any rank can compute, and the check of a product with it. */

#include <haloscope.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                              \
    do {                                                                                                \
        if (!(condition)) {                                                                             \
            fprintf(stderr, "%s:%d: %s; %s\n", __FILE__, __LINE__, #condition, haloscope_last_error()); \
            MPI_Abort(MPI_COMM_WORLD, 1);                                                               \
        }                                                                                               \
    } while (0)

enum { MOST = 200, PER_ROW = 4 };

typedef struct {
    int32_t rows, cols, offsets[MOST + 1], columns[MOST * PER_ROW];
    double values[MOST * PER_ROW], x[MOST];
} Problem;

static inline double x_at(int column) {
    return 1 + column % 11;
}

/* Rank 1 of three or more has no rows. A row's columns are unsorted, and the last repeats the first. */
static inline Problem problem_on(MPI_Comm comm) {
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    Problem problem = {.rows = rank == 1 && size > 2 ? 0 : 70 + 9 * rank, .cols = 50};
    for (int row = 0; row < problem.rows; row++) problem.offsets[row + 1] = PER_ROW * (row + 1);
    for (int at = 0; at < PER_ROW * problem.rows; at++) {
        problem.columns[at] = (at / PER_ROW * 7 + at % PER_ROW % 3 * 83 + rank) % (size * problem.cols);
        problem.values[at] = 1 + (at + rank) % 5;
    }
    for (int at = 0; at < problem.cols; at++) problem.x[at] = x_at(rank * problem.cols + at);
    return problem;
}

static inline int create(MPI_Comm comm, const Problem *p, const char *options, haloscope_matrix **a) {
    return haloscope_create(comm, p->rows, p->cols, p->offsets, p->columns, p->values, options, a);
}

/* The sums are of small whole numbers, so every order gives the same. */
static inline double row_sum(const Problem *p, int row) {
    double sum = 0;
    for (int at = p->offsets[row]; at < p->offsets[row + 1]; at++) sum += p->values[at] * x_at(p->columns[at]);
    return sum;
}

static inline void check_products(haloscope_matrix *a, const Problem *p) {
    double y[MOST];
    for (int row = 0; row < p->rows; row++) y[row] = NAN;
    REQUIRE(!haloscope_multiply(a, 1, p->x, 0, p->rows ? y : NULL));
    REQUIRE(!haloscope_multiply(a, 2, p->x, -5, y));
    for (int row = 0; row < p->rows; row++) REQUIRE(y[row] == -3 * row_sum(p, row));
}
