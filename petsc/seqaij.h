/* The inside of a sequential AIJ matrix, and who else can write to it. */

#ifndef HALOSCOPE_PETSC_SEQAIJ_H
#define HALOSCOPE_PETSC_SEQAIJ_H

#include <petsc/private/matimpl.h>

#include "local.h"

/* Finds the members of PETSc's private struct that we need. Nothing else here works unless it did. */
PetscErrorCode seqaij_learn_layout(bool *is_found);

/* These three also take a factor, whether its type is AIJ or SBAIJ. */
PetscInt seqaij_entries(Mat matrix);
haloscope_block seqaij_block(Mat matrix);
void seqaij_orderings(Mat factor, IS *rows, IS *columns, PetscScalar **work);

/* For a new matrix. From now on, we notice when the program takes a pointer to its values. */
void seqaij_watch(Mat matrix);

/* Whether the program has a pointer to the values, through which it could write unseen. */
bool seqaij_is_exposed(Mat matrix);

/* Of the sizes and the positions. PETSc's nonzero state misses some changes of pattern, and counts
 * others that leave the pattern as it was. */
uint64_t hash_pattern(const haloscope_block *block);
uint64_t hash_integers(uint64_t hash, const PetscInt *integers, size_t count);

#endif
