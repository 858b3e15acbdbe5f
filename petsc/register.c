/* The matrix type `haloscope`: an AIJ matrix whose product is Haloscope's. */

#include "methods.h"
#include "mirror.h"
#include "notice.h"

static const char type[] = "haloscope";
/* A name that begins with a matrix's present type makes MatSetType convert an assembled matrix,
 * where any other would empty it. */
static const char sequential_type[] = MATSEQAIJ "haloscope", distributed_type[] = MATMPIAIJ "haloscope";

static PetscErrorCode convert_from(Mat source, PETSC_UNUSED MatType wanted, MatReuse reuse, Mat *converted) {
    PetscOptions none;

    PetscFunctionBegin;
    /* Without options, since -matconvert_type would send this conversion back here. */
    PetscCall(PetscOptionsCreate(&none));
    PetscCall(PetscOptionsPush(none));
    PetscErrorCode outcome = MatConvert(source, MATAIJ, reuse, converted);
    PetscCall(PetscOptionsPop());
    PetscCall(PetscOptionsDestroy(&none));
    PetscCall(outcome);
    PetscCall(take_over(*converted));
    PetscFunctionReturn(0);
}

static PetscErrorCode create(Mat matrix, MatType aij) {
    PetscObjectState types_so_far;
    PetscLayout rows;

    PetscFunctionBegin;
    PetscCall(MatGetNonzeroState(matrix, &types_so_far));
    PetscCall(MatGetLayouts(matrix, &rows, NULL));
    PetscBool was_preallocated = (PetscBool)(types_so_far > 1 && rows->range);
    PetscCall(MatSetType(matrix, aij));
    PetscCall(MatSetOperation(matrix, MATOP_CONVERT_FROM, (void (*)(void))convert_from));
    PetscCall(take_over(matrix));
    /* A new type costs a matrix its preallocation. PETSc 3.18 would crash at the first value, where
     * later versions assemble into a hash table. */
    if (was_preallocated && PETSC_VERSION_LT(3, 19, 0)) {
        NOTICE_ONCE(PetscObjectComm((PetscObject)matrix), "%s",
                    "PETSc dropped a matrix's preallocation when its type was set, so assembly may be slow");
        PetscCall(MatSetUp(matrix));
    }
    PetscFunctionReturn(0);
}

static PetscErrorCode create_sequential(Mat matrix) {
    return create(matrix, MATSEQAIJ);
}

static PetscErrorCode create_distributed(Mat matrix) {
    return create(matrix, MATMPIAIJ);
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

    PetscCall(find_obstacle(&obstacle));
    if (obstacle) {
        NOTICE_ONCE(PETSC_COMM_WORLD, "PETSc's own product is used, because %s", obstacle);
        PetscCall(MatInitializePackage());
        return MatRegisterRootName(type, MATSEQAIJ, MATMPIAIJ);
    }
    PetscCall(MatRegister(sequential_type, create_sequential));
    PetscCall(MatRegister(distributed_type, create_distributed));
    PetscCall(MatRegisterRootName(type, sequential_type, distributed_type));
    return mirror_register_events();
}
