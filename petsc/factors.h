/* MatSolve with PETSc's own ILU and ICC factors of a sequential AIJ matrix. */

#ifndef HALOSCOPE_PETSC_FACTORS_H
#define HALOSCOPE_PETSC_FACTORS_H

#include <petscsys.h>

/* From now on, such factors solve through us. PETSc still computes them. */
PetscErrorCode factors_register(void);

#endif
