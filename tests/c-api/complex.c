/* Preloaded, it has PETSc say that its scalars are complex. */

#include <petscsys.h>

PetscErrorCode PetscDataTypeFromString(const char *name, PetscDataType *type, PetscBool *is_found) {
    *type = PETSC_COMPLEX;
    return PetscStrcmp(name, "scalar", is_found);
}
