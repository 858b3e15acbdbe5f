/* The methods that we replace in an AIJ matrix. */

#ifndef HALOSCOPE_PETSC_METHODS_H
#define HALOSCOPE_PETSC_METHODS_H

#include <petscmat.h>

/* From now on Haloscope multiplies by this matrix and by its duplicates. */
PetscErrorCode take_over(Mat matrix);

#endif
