/* Haloscope for C and C++. */

#ifndef HALOSCOPE_H
#define HALOSCOPE_H

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The distributed sparse product
 *
 * Build with `mpicc prog.c $(pkg-config --cflags --libs haloscope)`. The program starts and ends
 * MPI. Every rank of a matrix makes the same calls in the same order, from any thread that may call
 * MPI. Each function returns one of these codes.
 */

enum {
    HALOSCOPE_SUCCESS = 0,
    HALOSCOPE_ERROR_ARGUMENT = 1,    /* An argument is wrong, or the matrix too large. */
    HALOSCOPE_ERROR_OPTIONS = 2,     /* The options are misspelt, or differ between ranks. */
    HALOSCOPE_ERROR_UNSUPPORTED = 3, /* This format or backend cannot serve here. Another may. */
    HALOSCOPE_ERROR_DEVICE = 4,      /* CUDA is missing, out of memory, or failed. */
    HALOSCOPE_ERROR_MPI = 5,         /* MPI is not running, is not the library's MPI, or failed. */
    HALOSCOPE_ERROR_INTERNAL = 6     /* A fault in Haloscope, perhaps on this rank alone. */
};

typedef struct haloscope_matrix haloscope_matrix;

/* Makes a matrix of the rows that each rank gives, in rank order. The arrays are copied.
 *
 * Local row i has the entries from row_offsets[i] up to row_offsets[i + 1], and row_offsets[0] is 0.
 * Columns are global, counted from 0, and in any order; repeated ones are summed. This rank owns
 * local_rows entries of y and local_cols entries of x. `options` is NULL, or what `spmv-bench tune`
 * prints, such as "format=AUTO,threads=2,backend=SHARED".
 *
 * If one rank's arrays or options are refused, all ranks get the same error, and *matrix is NULL. */
int haloscope_create(MPI_Comm comm, int32_t local_rows, int32_t local_cols,
                     const int32_t *row_offsets, const int32_t *columns, const double *values,
                     const char *options, haloscope_matrix **matrix);

/* The same with 64-bit integers. */
int haloscope_create_64(MPI_Comm comm, int64_t local_rows, int64_t local_cols,
                        const int64_t *row_offsets, const int64_t *columns, const double *values,
                        const char *options, haloscope_matrix **matrix);

/* y = alpha A x + beta y, on this rank's parts of x and y, which must not overlap. With beta = 0,
 * what y held is ignored.
 *
 * Only neighbours communicate, so an error is one rank's own. A rank whose x or y is refused sends
 * NaNs in place of its x, and nobody waits for it. */
int haloscope_multiply(haloscope_matrix *matrix, double alpha, const double *x, double beta,
                       double *y);

/* Takes new values for the same pattern, in the order in which the first were given. All ranks get
 * the same error. */
int haloscope_update(haloscope_matrix *matrix, const double *values);

/* Writes one line for people on how this rank's rows are stored, cut to `size` bytes with its
 * terminator. One rank may call it alone. */
int haloscope_describe(haloscope_matrix *matrix, char *text, size_t size);

/* Frees *matrix, unless it is NULL, and sets it to NULL. Call it before MPI_Finalize. */
int haloscope_destroy(haloscope_matrix **matrix);

/* The message of this thread's latest error, or "". It is valid until this thread's next error. */
const char *haloscope_last_error(void);

/* Regions and phases
 *
 * These two calls need no library of ours: they record when the program runs under mpi-record,
 * and do nothing otherwise. With a glibc before 2.34, link with -ldl.
 */

/* Begins a visit of `region` on this thread. Unless `phase` is NULL, it names the phase of this
 * visit and of all inside it. Both strings are copied. */
static inline void haloscope_begin(const char *region, const char *phase);

/* Ends this thread's innermost visit of `region`. */
static inline void haloscope_end(const char *region);

/* What follows is no part of the interface. */

/* Asks the loader once. A weak symbol would not do: a program that is not position-independent
 * has it settled at link time. The cache points to itself once the function is known to be absent. */
static inline void *haloscope_recorder_(const char *name, void **cache) {
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(NULL /* RTLD_DEFAULT, which needs _GNU_SOURCE */, name);
        if (!found) {
            dlerror();
            found = cache;
        }
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    return found == cache ? NULL : found;
}

static inline void haloscope_begin(const char *region, const char *phase) {
    static void *cache;
    void (*record)(const char *, const char *);
    void *found = haloscope_recorder_("haloscope_record_begin", &cache);
    memcpy(&record, &found, sizeof record);
    if (record) record(region, phase);
}

static inline void haloscope_end(const char *region) {
    static void *cache;
    void (*record)(const char *);
    void *found = haloscope_recorder_("haloscope_record_end", &cache);
    memcpy(&record, &found, sizeof record);
    if (record) record(region);
}

#ifdef __cplusplus
}
#endif

#endif
