/* A distributed AIJ matrix. Its two blocks are sequential ones, and are served as such. Here we tell
 * them of changes to the whole, and take over the exchange under `backend=`. */

#ifndef HALOSCOPE_PETSC_MPIAIJ_H
#define HALOSCOPE_PETSC_MPIAIJ_H

#include <petscmat.h>

/* Puts our methods in place of those of a matrix that PETSc has just made. */
void mpiaij_take_over(Mat matrix);

#endif
