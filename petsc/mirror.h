/* Haloscope's copy of an AIJ matrix, which follows its changes. */

#ifndef HALOSCOPE_PETSC_MIRROR_H
#define HALOSCOPE_PETSC_MIRROR_H

#include <haloscope.h>

#include "aij.h"

typedef struct {
    /* -mat_haloscope_options and the flags of the same names. */
    char options[1024];
    PetscBool view, check, collective_changes;

    /* It holds only this rank's diagonal block, and PETSc keeps the exchange and the other block. */
    PetscBool is_diagonal_block;
    /* The ranks that share the copy. */
    MPI_Comm comm;
    /* NULL where Haloscope cannot serve this pattern. */
    haloscope_matrix *copy;
    PetscLogDouble flops;

    /* What it was made from. */
    Stamp stamp;
    uint64_t pattern;
} Mirror;

/* Names our events for -log_view. */
PetscErrorCode mirror_register_events(void);

/* The matrix's mirror, made or brought up to date. It goes with the matrix. Collective. */
PetscErrorCode mirror_of(Mat matrix, Mirror **mirror);

/* Frees the matrix's mirror, if it has one. Collective. */
PetscErrorCode mirror_drop(Mat matrix);

/* y = A x with the copy. */
PetscErrorCode mirror_multiply(const Mirror *mirror, Vec x, Vec y);

#endif
