/* Decides who serves one call on a sequential matrix, and keeps our converted forms up to date.
 *
 * Each rank decides alone, from counts and structure and never from the clock, so that two runs
 * give the same bits. */

#ifndef HALOSCOPE_PETSC_CALL_H
#define HALOSCOPE_PETSC_CALL_H

#include "mirror.h"

typedef struct {
    /* What serves the call, with the matrix's present values. NULL leaves it to PETSc. */
    haloscope_local *converted;
    /* These two are set if `converted` is. */
    haloscope_block block;
    const Settings *settings;

    Mat matrix;
    haloscope_job job;
    Account *account;
    double began;
} Call;

/* Names our events for -log_view. */
PetscErrorCode call_register_events(void);

/* `obstacle` is the caller's own reason to leave this call to PETSc, or NULL. */
PetscErrorCode call_begin(Mat matrix, haloscope_job job, const char *obstacle, Call *call);

/* `flops` are logged if the call was ours. PETSc's kernels log their own. */
PetscErrorCode call_end(const Call *call, PetscLogDouble flops);

#endif
