/* Each step of a factorisation chooses the method for the next: MatGetFactor the symbolic one, that the
 * numeric one, and that the solve. So we wrap each step, in order to wrap the next when it is known. */

#include "factors.h"

#include "call.h"

typedef PetscErrorCode GetFactor(Mat, MatFactorType, Mat *);

static GetFactor *petsc_get_ilu, *petsc_get_icc;

static bool is_cholesky(Mat factor) {
    return factor->factortype == MAT_FACTOR_ICC || factor->factortype == MAT_FACTOR_CHOLESKY;
}

/* The factors are those of the reordered matrix, so the vectors are reordered on the way in and out. */
static PetscErrorCode solve_reordered(const Call *call, IS row_order, IS column_order, PetscScalar *work,
                                      const PetscScalar *b, PetscScalar *x) {
    const PetscInt *order;

    PetscFunctionBegin;
    PetscCall(ISGetIndices(row_order, &order));
    for (size_t row = 0; row < call->block.rows; row++) work[row] = b[order[row]];
    PetscCall(ISRestoreIndices(row_order, &order));
    CALL_HALOSCOPE(haloscope_local_solve(call->converted, &call->block, (double *)work, (double *)work));
    PetscCall(ISGetIndices(column_order, &order));
    for (size_t row = 0; row < call->block.rows; row++) x[order[row]] = work[row];
    PetscCall(ISRestoreIndices(column_order, &order));
    PetscFunctionReturn(0);
}

static PetscErrorCode serve(const Call *call, Vec b, Vec x) {
    PetscBool has_natural_rows, has_natural_columns;
    IS row_order, column_order;
    const PetscScalar *from;
    PetscScalar *to, *work;

    PetscFunctionBegin;
    seqaij_orderings(call->matrix, &row_order, &column_order, &work);
    if (call->job == CHOLESKY_SOLVE) column_order = row_order;
    PetscCall(ISIdentity(row_order, &has_natural_rows));
    PetscCall(ISIdentity(column_order, &has_natural_columns));
    PetscCall(VecGetArrayRead(b, &from));
    PetscCall(VecGetArrayWrite(x, &to));
    if (has_natural_rows && has_natural_columns)
        CALL_HALOSCOPE(haloscope_local_solve(call->converted, &call->block, (const double *)from, (double *)to));
    else PetscCall(solve_reordered(call, row_order, column_order, work, from, to));
    PetscCall(VecRestoreArrayWrite(x, &to));
    PetscCall(VecRestoreArrayRead(b, &from));
    PetscFunctionReturn(0);
}

static PetscErrorCode solve(Mat factor, Vec b, Vec x) {
    Mirror *mirror;
    Call call;

    PetscFunctionBegin;
    PetscCall(mirror_get(factor, NULL, &mirror));
    PetscCall(call_begin(factor, is_cholesky(factor) ? CHOLESKY_SOLVE : LU_SOLVE, NULL, &call));
    if (call.converted) PetscCall(serve(&call, b, x));
    else PetscCall(mirror->factor.solve(factor, b, x));
    const double entries = (double)call.block.entries, rows = (double)call.block.rows;
    PetscCall(call_end(&call, is_cholesky(factor) ? 4 * entries - 3 * rows : 2 * entries - rows));
    PetscFunctionReturn(0);
}

static PetscErrorCode factor_numerically(Mat factor, Mat matrix, const MatFactorInfo *info) {
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(mirror_get(factor, NULL, &mirror));
    PetscCall(mirror->factor.numeric(factor, matrix, info));
    /* Not every caller raises the factor's state. */
    mirror->seen = (Stamp){0};
    if (factor->ops->solve != solve) mirror->factor.solve = factor->ops->solve;
    if (factor->ops->solve) factor->ops->solve = solve;
    PetscFunctionReturn(0);
}

static PetscErrorCode factor_ilu_symbolically(Mat factor, Mat matrix, IS rows, IS columns, const MatFactorInfo *info) {
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(mirror_get(factor, NULL, &mirror));
    PetscCall(mirror->factor.ilu_symbolic(factor, matrix, rows, columns, info));
    if (factor->ops->lufactornumeric != factor_numerically) mirror->factor.numeric = factor->ops->lufactornumeric;
    factor->ops->lufactornumeric = factor_numerically;
    PetscFunctionReturn(0);
}

static PetscErrorCode factor_icc_symbolically(Mat factor, Mat matrix, IS order, const MatFactorInfo *info) {
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(mirror_get(factor, NULL, &mirror));
    PetscCall(mirror->factor.icc_symbolic(factor, matrix, order, info));
    if (factor->ops->choleskyfactornumeric != factor_numerically)
        mirror->factor.numeric = factor->ops->choleskyfactornumeric;
    factor->ops->choleskyfactornumeric = factor_numerically;
    PetscFunctionReturn(0);
}

static PetscErrorCode get_factor(Mat matrix, MatFactorType type, Mat *factor) {
    Mirror *of_matrix, *mirror;

    PetscFunctionBegin;
    PetscCall((type == MAT_FACTOR_ILU ? petsc_get_ilu : petsc_get_icc)(matrix, type, factor));
    if (!*factor || !has_type(matrix, MATSEQAIJ)) PetscFunctionReturn(0);
    PetscCall(mirror_get(matrix, NULL, &of_matrix));
    PetscCall(mirror_get(*factor, &of_matrix->settings, &mirror));
    if (type == MAT_FACTOR_ILU) {
        mirror->factor.ilu_symbolic = (*factor)->ops->ilufactorsymbolic;
        (*factor)->ops->ilufactorsymbolic = factor_ilu_symbolically;
    } else {
        mirror->factor.icc_symbolic = (*factor)->ops->iccfactorsymbolic;
        (*factor)->ops->iccfactorsymbolic = factor_icc_symbolically;
    }
    PetscFunctionReturn(0);
}

PetscErrorCode factors_register(void) {
    PetscFunctionBegin;
    PetscCall(MatSolverTypeGet(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_ILU, NULL, NULL, &petsc_get_ilu));
    PetscCall(MatSolverTypeGet(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_ICC, NULL, NULL, &petsc_get_icc));
    PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_ILU, get_factor));
    PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_ICC, get_factor));
    PetscFunctionReturn(0);
}
