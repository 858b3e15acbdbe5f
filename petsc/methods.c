#include "methods.h"

#include <petsc/private/matimpl.h>

#include "mirror.h"
#include "notice.h"

typedef PetscErrorCode Multiply(Mat, Vec, Vec);

/* PETSc's own, of a sequential and of a distributed matrix. */
static struct {
    Multiply *multiply;
    PetscErrorCode (*duplicate)(Mat, MatDuplicateOption, Mat *);
} petsc[2];

static PetscErrorCode multiply_as_petsc(Mat matrix, Vec x, Vec y) {
    PetscBool is_distributed;

    PetscFunctionBegin;
    PetscCall(aij_is_distributed(matrix, &is_distributed));
    PetscCall(petsc[is_distributed].multiply(matrix, x, y));
    PetscFunctionReturn(0);
}

/* For the one call that PETSc makes to a diagonal block, which has no argument to carry it. */
static _Thread_local const Mirror *mirror_of_block;

static PetscErrorCode multiply_block(PETSC_UNUSED Mat block, Vec x, Vec y) {
    return mirror_multiply(mirror_of_block, x, y);
}

/* PETSc's distributed product, with our kernel in the middle of its exchange. */
static PetscErrorCode multiply_within_petsc(Mat matrix, const Mirror *mirror, Vec x, Vec y) {
    Mat block;

    PetscFunctionBegin;
    PetscCall(MatMPIAIJGetSeqAIJ(matrix, &block, NULL, NULL));
    Multiply *own = block->ops->mult;
    mirror_of_block = mirror;
    block->ops->mult = multiply_block;
    PetscErrorCode outcome = multiply_as_petsc(matrix, x, y);
    block->ops->mult = own;
    PetscCall(outcome);
    PetscFunctionReturn(0);
}

/* Fails if y is further from PETSc's product than another order of summing explains. */
static PetscErrorCode check(Mat matrix, Vec x, Vec y) {
    Vec expected;
    PetscReal matrix_norm, x_norm, difference;

    PetscFunctionBegin;
    PetscCall(VecDuplicate(y, &expected));
    PetscCall(multiply_as_petsc(matrix, x, expected));
    PetscCall(VecAXPY(expected, -1, y));
    PetscCall(VecNorm(expected, NORM_INFINITY, &difference));
    PetscCall(VecDestroy(&expected));
    PetscCall(MatNorm(matrix, NORM_INFINITY, &matrix_norm));
    PetscCall(VecNorm(x, NORM_INFINITY, &x_norm));
    PetscReal allowed = 1e-11 * matrix_norm * x_norm;
    PetscCheck(difference <= allowed || PetscIsInfOrNanReal(allowed), PetscObjectComm((PetscObject)matrix),
               PETSC_ERR_PLIB,
               "Haloscope's product differs from PETSc's by %g. Were values changed through a kept pointer, without "
               "PetscObjectStateIncrease?",
               (double)difference);
    PetscFunctionReturn(0);
}

static PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(mirror_of(matrix, &mirror));
    if (!mirror->copy) PetscCall(multiply_as_petsc(matrix, x, y));
    else if (mirror->is_diagonal_block) PetscCall(multiply_within_petsc(matrix, mirror, x, y));
    else PetscCall(mirror_multiply(mirror, x, y));
    if (mirror->check) PetscCall(check(matrix, x, y));
    PetscFunctionReturn(0);
}

static PetscErrorCode duplicate(Mat matrix, MatDuplicateOption values, Mat *twin) {
    PetscBool is_distributed;

    PetscFunctionBegin;
    PetscCall(aij_is_distributed(matrix, &is_distributed));
    PetscCall(petsc[is_distributed].duplicate(matrix, values, twin));
    if (matrix->ops->mult == multiply) PetscCall(take_over(*twin));
    PetscFunctionReturn(0);
}

PetscErrorCode take_over(Mat matrix) {
    PetscBool is_plain, is_distributed;

    PetscFunctionBegin;
    PetscCall(mirror_drop(matrix));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)matrix, &is_plain, MATSEQAIJ, MATMPIAIJ, ""));
    if (!is_plain) {
        NOTICE_ONCE(PetscObjectComm((PetscObject)matrix), "PETSc's own product is used for a matrix whose type is %s",
                    ((PetscObject)matrix)->type_name);
        PetscFunctionReturn(0);
    }
    PetscCall(aij_is_distributed(matrix, &is_distributed));
    /* The first matrix of each kind is a new one, whose methods no program has replaced. */
    if (!petsc[is_distributed].multiply) {
        petsc[is_distributed].multiply = matrix->ops->mult;
        petsc[is_distributed].duplicate = matrix->ops->duplicate;
    }
    matrix->ops->mult = multiply;
    matrix->ops->duplicate = duplicate;
    PetscFunctionReturn(0);
}
