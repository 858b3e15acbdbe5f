/* The four products of a sequential AIJ matrix. */

#ifndef HALOSCOPE_PETSC_PRODUCTS_H
#define HALOSCOPE_PETSC_PRODUCTS_H

#include <petscmat.h>

/* Puts our methods in place of those of a matrix that PETSc has just made. */
PetscErrorCode products_take_over(Mat matrix);

#endif
