/* What libhaloscope.so offers the plug-in alone. It is no part of the C API, and is not installed.
 * Every function returns one of the codes of haloscope.h. */

#ifndef HALOSCOPE_PETSC_LOCAL_H
#define HALOSCOPE_PETSC_LOCAL_H

#include <haloscope.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { PRODUCT, TRANSPOSED_PRODUCT, POINT_SOR, BLOCK_SOR, LU_SOLVE, CHOLESKY_SOLVE } haloscope_job;
enum { JOBS = CHOLESKY_SOLVE + 1 };

/* A sequential matrix or its factors, in PETSc's own arrays. Integers take `index_bytes` each. */
typedef struct {
    size_t rows, cols, entries, nodes, index_bytes;
    /* One more offset than rows, and a column for each entry. */
    const void *offsets, *columns;
    /* Of LU factors, PETSc's `diag`, with one more element than rows. Otherwise NULL. */
    const void *pivots;
    /* For converting to BLOCK_SOR, the rows in each node. */
    const void *node_heights;
    const double *values;
} haloscope_block;

/* What a call saves, and what converting and taking new values cost. The unit is one call of PETSc's kernel. */
typedef struct {
    double saving, conversion, update;
} haloscope_estimate;

typedef struct {
    double omega;
    bool forward, backward, starts_from_zero;
    size_t iterations;
} haloscope_sor;

/* A block, converted for one job. Later calls must give it a block with the same pattern. */
typedef struct haloscope_local haloscope_local;

int haloscope_local_read_options(const char *options, bool *has_backend, bool *is_on_gpu);
int haloscope_local_estimate(haloscope_job job, const haloscope_block *block, const char *options, int ranks_on_node,
                             haloscope_estimate *estimate);
int haloscope_local_create(haloscope_job job, const haloscope_block *block, const char *options, int ranks_on_node,
                           haloscope_local **local);
int haloscope_local_update(haloscope_local *local, const haloscope_block *block);
/* y = A x + beta y, or the same with the transpose. */
int haloscope_local_multiply(haloscope_local *local, const haloscope_block *block, const double *x, double beta,
                             double *y);
int haloscope_local_relax(const haloscope_local *local, const haloscope_block *block, const haloscope_sor *sor,
                          const double *b, double *x);
/* b may be x itself. */
int haloscope_local_solve(const haloscope_local *local, const haloscope_block *block, const double *b, double *x);
int haloscope_local_describe(const haloscope_local *local, char *text, size_t size, size_t *bytes);
/* Clears the pointer, which may be NULL already. */
int haloscope_local_destroy(haloscope_local **local);

/* A halo exchange under the backend that the options name. All its functions are collective. */
typedef struct haloscope_exchange haloscope_exchange;

int haloscope_exchange_open(MPI_Comm comm, size_t local_cols, size_t ghosts, const uint64_t *ghost_columns,
                            const char *options, haloscope_exchange **exchange);
int haloscope_exchange_start(haloscope_exchange *exchange, const double *x);
/* The ghosts' values stay valid until the next start. */
int haloscope_exchange_finish(haloscope_exchange *exchange, const double **ghosts);
/* Clears the pointer, which may be NULL already. */
int haloscope_exchange_close(haloscope_exchange **exchange);

/* Turns a failure into PETSc's error. */
#define CALL_HALOSCOPE(call) \
    PetscCheck((call) == HALOSCOPE_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "haloscope: %s", haloscope_last_error())

#endif
