#include "products.h"

#include <float.h>

#include "call.h"

static struct {
    PetscErrorCode (*multiply)(Mat, Vec, Vec), (*multiply_transposed)(Mat, Vec, Vec);
    PetscErrorCode (*multiply_add)(Mat, Vec, Vec, Vec), (*multiply_transposed_add)(Mat, Vec, Vec, Vec);
    PetscErrorCode (*retrieve_values)(Mat);
} petsc;

/* One element of a product as PETSc's arrays give it, and the sum of the sizes of its terms. */
typedef struct {
    double value, magnitude;
} Expected;

static void add_terms(const Call *call, const double *x, Expected *expected) {
    const haloscope_block *block = &call->block;
    const PetscInt *offsets = block->offsets, *columns = block->columns;
    const bool is_transposed = call->job == TRANSPOSED_PRODUCT;

    for (PetscInt row = 0; row < (PetscInt)block->rows; row++) {
        for (PetscInt entry = offsets[row]; entry < offsets[row + 1]; entry++) {
            const double term = block->values[entry] * x[is_transposed ? row : columns[entry]];
            Expected *sum = &expected[is_transposed ? columns[entry] : row];
            sum->value += term;
            sum->magnitude += fabs(term);
        }
    }
}

/* Multiplies, and fails if an element is further off than another order of adding its terms explains.
 * It reads plain arrays, so that nothing that PETSc has cached on a vector changes. */
static PetscErrorCode multiply_checked(const Call *call, const double *x, double beta, double *y, size_t length) {
    Expected *expected;

    PetscFunctionBegin;
    PetscCall(PetscCalloc1(length, &expected));
    for (size_t row = 0; row < length && beta != 0; row++) expected[row] = (Expected){y[row], fabs(y[row])};
    add_terms(call, x, expected);
    CALL_HALOSCOPE(haloscope_local_multiply(call->converted, &call->block, x, beta, y));
    for (size_t row = 0; row < length; row++) {
        const double allowed = 1e-11 * expected[row].magnitude + DBL_MIN;
        PetscCheck(fabs(y[row] - expected[row].value) <= allowed || !isfinite(allowed), PETSC_COMM_SELF, PETSC_ERR_PLIB,
                   "haloscope: local row %zu of a product is %.17g, and differs from PETSc's %.17g", row, y[row],
                   expected[row].value);
    }
    PetscCall(PetscFree(expected));
    PetscFunctionReturn(0);
}

/* result = A x + addend, where `addend` may be NULL or `result` itself. The blocks of a distributed matrix
 * are given distributed vectors, and the ranks decide apart, so nothing here may be collective. */
static PetscErrorCode serve(const Call *call, Vec x, Vec addend, Vec result) {
    const size_t length = call->job == TRANSPOSED_PRODUCT ? call->block.cols : call->block.rows;
    const double beta = addend ? 1 : 0;
    const PetscScalar *from, *added;
    PetscScalar *to;

    PetscFunctionBegin;
    PetscCall(VecGetArrayRead(x, &from));
    PetscCall(VecGetArray(result, &to));
    if (addend && addend != result) {
        PetscCall(VecGetArrayRead(addend, &added));
        PetscCall(PetscArraymove(to, added, length));
        PetscCall(VecRestoreArrayRead(addend, &added));
    }
    if (call->settings->check) PetscCall(multiply_checked(call, (const double *)from, beta, (double *)to, length));
    else CALL_HALOSCOPE(haloscope_local_multiply(call->converted, &call->block, (const double *)from, beta, (double *)to));
    PetscCall(VecRestoreArray(result, &to));
    PetscCall(VecRestoreArrayRead(x, &from));
    PetscFunctionReturn(0);
}

static PetscErrorCode product(Mat matrix, haloscope_job job, Vec x, Vec addend, Vec result) {
    const bool is_plain = job == PRODUCT;
    Call call;

    PetscFunctionBegin;
    PetscCall(call_begin(matrix, job, x == result ? "the product overwrites its own x" : NULL, &call));
    if (call.converted) PetscCall(serve(&call, x, addend, result));
    else if (addend) PetscCall((is_plain ? petsc.multiply_add : petsc.multiply_transposed_add)(matrix, x, addend, result));
    else PetscCall((is_plain ? petsc.multiply : petsc.multiply_transposed)(matrix, x, result));
    /* PETSc counts one addition less for each row of a plain product. */
    const size_t spared = is_plain && !addend ? call.block.rows : 0;
    PetscCall(call_end(&call, 2.0 * (double)call.block.entries - (double)spared));
    PetscFunctionReturn(0);
}

static PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
    return product(matrix, PRODUCT, x, NULL, y);
}

static PetscErrorCode multiply_add(Mat matrix, Vec x, Vec addend, Vec y) {
    return product(matrix, PRODUCT, x, addend, y);
}

static PetscErrorCode multiply_transposed(Mat matrix, Vec x, Vec y) {
    return product(matrix, TRANSPOSED_PRODUCT, x, NULL, y);
}

static PetscErrorCode multiply_transposed_add(Mat matrix, Vec x, Vec addend, Vec y) {
    return product(matrix, TRANSPOSED_PRODUCT, x, addend, y);
}

/* This is the one change of values that PETSc does not count. */
static PetscErrorCode retrieve_values(Mat matrix) {
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(petsc.retrieve_values(matrix));
    /* Raising the matrix's own state would make preconditioners rebuild where they now do not. */
    PetscCall(mirror_find(matrix, &mirror));
    if (mirror) mirror->seen = (Stamp){0};
    PetscFunctionReturn(0);
}

PetscErrorCode products_take_over(Mat matrix) {
    static const char retrieve[] = "MatRetrieveValues_C";

    PetscFunctionBegin;
    if (!petsc.multiply) {
        petsc.multiply = matrix->ops->mult;
        petsc.multiply_add = matrix->ops->multadd;
        petsc.multiply_transposed = matrix->ops->multtranspose;
        petsc.multiply_transposed_add = matrix->ops->multtransposeadd;
        PetscCall(PetscObjectQueryFunction((PetscObject)matrix, retrieve, &petsc.retrieve_values));
    }
    matrix->ops->mult = multiply;
    matrix->ops->multadd = multiply_add;
    matrix->ops->multtranspose = multiply_transposed;
    matrix->ops->multtransposeadd = multiply_transposed_add;
    PetscCall(PetscObjectComposeFunction((PetscObject)matrix, retrieve, retrieve_values));
    PetscFunctionReturn(0);
}
