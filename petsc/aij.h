/* Reads an AIJ matrix, and tells when it has changed. */

#ifndef HALOSCOPE_PETSC_AIJ_H
#define HALOSCOPE_PETSC_AIJ_H

#include <petscmat.h>
#include <stdint.h>

/* Differs after any change to a matrix or to one of its blocks. */
typedef struct {
    PetscObjectId ids[3];
    PetscObjectState states[3];
} Stamp;

/* A rank's rows, with global columns. */
typedef struct {
    PetscInt rows, cols;
    const PetscInt *offsets, *columns;
    const PetscScalar *values;
} Csr;

typedef PetscErrorCode CsrUse(const Csr *rows, void *context);

PetscErrorCode aij_is_distributed(Mat matrix, PetscBool *is_distributed);

PetscErrorCode aij_stamp(Mat matrix, Stamp *stamp);

/* Makes the one change that PETSc does not count, MatRetrieveValues, show in later stamps. */
PetscErrorCode aij_count_retrievals(Mat matrix);

/* Of this rank's sizes and positions. PETSc's nonzero state misses some changes of pattern, and
 * counts others that leave the pattern as it was. */
PetscErrorCode aij_hash_pattern(Mat matrix, uint64_t *hash);

/* Lends this rank's rows to `use`. Without `needs_pattern`, it may get only their values. */
PetscErrorCode aij_lend_rows(Mat matrix, PetscBool needs_pattern, CsrUse *use, void *context);

#endif
