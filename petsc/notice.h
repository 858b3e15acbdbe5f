/* Tells the user, once, why a product stays PETSc's. */

#ifndef HALOSCOPE_PETSC_NOTICE_H
#define HALOSCOPE_PETSC_NOTICE_H

#include <petscsys.h>

/* Prints on the first rank of `comm`, the first time that this line of code is reached. */
#define NOTICE_ONCE(comm, format, ...)                                                               \
    do {                                                                                             \
        static PetscBool is_said;                                                                    \
        if (!is_said) PetscCall(PetscFPrintf(comm, stderr, "haloscope: " format "\n", __VA_ARGS__)); \
        is_said = PETSC_TRUE;                                                                        \
    } while (0)

#endif
