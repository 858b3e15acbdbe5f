#include "sor.h"

#include "call.h"

static struct {
    PetscErrorCode (*relax)(Mat, Vec, PetscReal, MatSORType, PetscReal, PetscInt, PetscInt, Vec);
    PetscErrorCode (*set_option)(Mat, MatOption, PetscBool);
} petsc;

PetscErrorCode sor_list_nodes(Mat matrix, size_t *nodes, PetscInt **heights) {
    PetscInt count, *sizes;

    PetscFunctionBegin;
    PetscCall(MatInodeGetInodeSizes(matrix, &count, &sizes, NULL));
    PetscCall(PetscMalloc1(count, heights));
    /* PETSc lists each node's height or, in later versions, its first row. No height is 0. */
    const bool has_first_rows = count > 0 && sizes[0] == 0;
    for (PetscInt node = 0; node < count; node++)
        (*heights)[node] = has_first_rows ? sizes[node + 1] - sizes[node] : sizes[node];
    *nodes = (size_t)count;
    PetscFunctionReturn(0);
}

/* Where rows share their columns, PETSc's Gauss-Seidel is a block method, with other iterates. */
static PetscErrorCode is_block_method(Mat matrix, PetscReal omega, bool *is_block) {
    PetscInt count = 0, *sizes = NULL;
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(MatInodeGetInodeSizes(matrix, &count, &sizes, NULL));
    PetscCall(mirror_find(matrix, &mirror));
    *is_block = omega == 1 && sizes && count > 0 && !(mirror && mirror->has_inodes_off);
    PetscFunctionReturn(0);
}

/* As PETSc counts: one for each entry in each triangle that is read, twice. */
static PetscLogDouble flops_of(const haloscope_sor *sor, size_t entries) {
    const size_t directions = (size_t)sor->forward + (size_t)sor->backward;
    const size_t from_zero = sor->starts_from_zero ? 1 : 0;

    return (double)entries * (double)(from_zero * directions + (sor->iterations - from_zero) * (directions + 1));
}

static PetscErrorCode relax(Mat matrix, Vec b, PetscReal omega, MatSORType kind, PetscReal shift, PetscInt iterations,
                            PetscInt local_iterations, Vec x) {
    const char *obstacle = NULL;
    const PetscScalar *from;
    PetscScalar *to;
    bool is_block;
    Call call;

    PetscFunctionBegin;
    PetscCall(is_block_method(matrix, omega, &is_block));
    const haloscope_sor sor = {
        .omega = omega,
        .forward = kind & (SOR_FORWARD_SWEEP | SOR_LOCAL_FORWARD_SWEEP),
        .backward = kind & (SOR_BACKWARD_SWEEP | SOR_LOCAL_BACKWARD_SWEEP),
        .starts_from_zero = kind & SOR_ZERO_INITIAL_GUESS,
        /* PETSc's block method ignores the local iterations. */
        .iterations = (size_t)(is_block ? iterations : iterations * local_iterations),
    };
    const bool is_sweep = (sor.forward || sor.backward) && !(kind & (SOR_EISENSTAT | SOR_APPLY_UPPER | SOR_APPLY_LOWER));
    if (!is_sweep || sor.iterations == 0) obstacle = "we have no kernel for this kind of SOR, such as Eisenstat's";
    if (shift != 0) obstacle = "its diagonal is shifted";

    PetscCall(call_begin(matrix, is_block ? BLOCK_SOR : POINT_SOR, obstacle, &call));
    if (call.converted) {
        PetscCall(VecGetArrayRead(b, &from));
        PetscCall(VecGetArray(x, &to));
        CALL_HALOSCOPE(haloscope_local_relax(call.converted, &call.block, &sor, (const double *)from, (double *)to));
        PetscCall(VecRestoreArray(x, &to));
        PetscCall(VecRestoreArrayRead(b, &from));
    } else {
        PetscCall(petsc.relax(matrix, b, omega, kind, shift, iterations, local_iterations, x));
    }
    PetscCall(call_end(&call, flops_of(&sor, call.block.entries)));
    PetscFunctionReturn(0);
}

static PetscErrorCode set_option(Mat matrix, MatOption option, PetscBool value) {
    Mirror *mirror;

    PetscFunctionBegin;
    PetscCall(petsc.set_option(matrix, option, value));
    if (option != MAT_USE_INODES || !matrix->assembled) PetscFunctionReturn(0);
    PetscCall(mirror_get(matrix, NULL, &mirror));
    mirror->has_inodes_off = !value;
    PetscFunctionReturn(0);
}

void sor_take_over(Mat matrix) {
    if (!petsc.relax) {
        petsc.relax = matrix->ops->sor;
        petsc.set_option = matrix->ops->setoption;
    }
    matrix->ops->sor = relax;
    matrix->ops->setoption = set_option;
}
