/* MatSOR on a sequential AIJ matrix. */

#ifndef HALOSCOPE_PETSC_SOR_H
#define HALOSCOPE_PETSC_SOR_H

#include <petscmat.h>

/* Puts our methods in place of those of a matrix that PETSc has just made. */
void sor_take_over(Mat matrix);

/* The rows in each of the matrix's inodes. The caller frees the list. */
PetscErrorCode sor_list_nodes(Mat matrix, size_t *nodes, PetscInt **heights);

#endif
