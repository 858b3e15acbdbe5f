/* Wraps PETSc's own constructors of AIJ matrices, so that every such matrix gets our methods when it is
 * made. Its type and its storage stay PETSc's, and matrices of other types are never touched. */

#include "call.h"
#include "factors.h"
#include "mpiaij.h"
#include "products.h"
#include "sor.h"

static PetscErrorCode (*petsc_create_sequential)(Mat), (*petsc_create_distributed)(Mat);

static PetscErrorCode create_sequential(Mat matrix) {
    PetscFunctionBegin;
    PetscCall(petsc_create_sequential(matrix));
    PetscCall(settings_refresh());
    /* The matrix may have had this type before, and another since. */
    PetscCall(mirror_drop(matrix));
    seqaij_watch(matrix);
    sor_take_over(matrix);
    PetscCall(products_take_over(matrix));
    PetscFunctionReturn(0);
}

static PetscErrorCode create_distributed(Mat matrix) {
    PetscFunctionBegin;
    PetscCall(petsc_create_distributed(matrix));
    PetscCall(mirror_drop(matrix));
    mpiaij_take_over(matrix);
    PetscFunctionReturn(0);
}

/* Why we cannot serve the PETSc that is running, which need not be the one that we were built with,
 * or NULL. Only calls that are the same in every PETSc may come before this. */
static PetscErrorCode find_obstacle(const char **obstacle) {
    PetscDataType scalar;
    PetscBool is_found;
    size_t integer_bytes;
    PetscInt major, minor;

    PetscCall(PetscDataTypeFromString("scalar", &scalar, &is_found));
    PetscCall(PetscDataTypeGetSize(PETSC_INT, &integer_bytes));
    if (scalar == PETSC_COMPLEX) *obstacle = "this PETSc's scalars are complex";
    else if (scalar != PETSC_DOUBLE) *obstacle = "this PETSc's scalars are not doubles";
    else if (scalar != PETSC_SCALAR || integer_bytes != sizeof(PetscInt))
        *obstacle = "the plug-in was built for a PETSc with other integers or scalars";
    else {
        PetscCall(PetscGetVersionNumber(&major, &minor, NULL, NULL));
        *obstacle = major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR
                        ? NULL
                        : "the plug-in was built for another version of PETSc";
    }
    return 0;
}

/* -dll_append looks for this name, after that of the file. */
__attribute__((visibility("default"))) PetscErrorCode PetscDLLibraryRegister_haloscope_petsc(void) {
    const char *obstacle = NULL;
    PetscErrorCode (*create)(Mat);
    bool knows_layout = false;

    PetscCall(find_obstacle(&obstacle));
    if (!obstacle) PetscCall(seqaij_learn_layout(&knows_layout));
    if (!obstacle && !knows_layout) obstacle = "this PETSc stores its matrices in a way that we do not know";
    if (obstacle) {
        NOTICE_ONCE(PETSC_COMM_WORLD, "everything is left to PETSc, because %s", obstacle);
        return 0;
    }
    /* The library may be named twice. */
    PetscCall(PetscFunctionListFind(MatList, MATSEQAIJ, &create));
    if (create == create_sequential) return 0;

    petsc_create_sequential = create;
    PetscCall(PetscFunctionListFind(MatList, MATMPIAIJ, &petsc_create_distributed));
    PetscCall(MatRegister(MATSEQAIJ, create_sequential));
    PetscCall(MatRegister(MATMPIAIJ, create_distributed));
    PetscCall(factors_register());
    PetscCall(call_register_events());
    PetscCall(settings_start());
    return PetscRegisterFinalize(report_print);
}
