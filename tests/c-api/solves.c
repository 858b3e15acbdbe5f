/* Solves with each method and preconditioner, three times with new values in between, on PETSc's
 * type and on the one that -dm_mat_type names. */

#include <petscdmda.h>
#include <petscksp.h>

#include "events.h"

enum { STEPS = 3 };

/* Diffusion with varying coefficients. A drift makes it unsymmetric. */
static PetscErrorCode assemble(DM grid, int step, PetscReal drift, Mat matrix) {
    static const int sides[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    DMDALocalInfo box;

    PetscFunctionBeginUser;
    PetscCall(DMDAGetLocalInfo(grid, &box));
    PetscCall(MatZeroEntries(matrix));
    for (PetscInt at = 0; at < 4 * box.xm * box.ym; at++) {
        MatStencil row = {.i = box.xs + at / 4 % box.xm, .j = box.ys + at / 4 / box.xm};
        MatStencil columns[] = {row, {.i = row.i + sides[at % 4][0], .j = row.j + sides[at % 4][1]}};
        PetscReal face =
            2 + PetscSinReal(step + 0.3 * (row.i + columns[1].i) + 0.7 * (row.j + columns[1].j)) + at % 2 * drift;
        PetscScalar values[] = {face + 0.1, -face};
        PetscBool is_inside = columns[1].i >= 0 && columns[1].i < box.mx && columns[1].j >= 0 && columns[1].j < box.my;
        PetscCall(MatSetValuesStencil(matrix, 1, &row, is_inside ? 2 : 1, columns, values, ADD_VALUES));
    }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(0);
}

static PetscErrorCode solve(DM grid, KSPType method, PCType kind, PetscReal drift, Vec x[], PetscInt iterations[]) {
    Mat matrix;
    Vec b;
    KSP solver;
    PC preconditioner;

    PetscFunctionBeginUser;
    PetscCall(DMCreateMatrix(grid, &matrix));
    PetscCall(DMCreateGlobalVector(grid, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetType(solver, method));
    PetscCall(KSPGetPC(solver, &preconditioner));
    PetscCall(PCSetType(preconditioner, kind));
    PetscCall(KSPSetTolerances(solver, 1e-9, 1e-50, 1e5, 1000));
    PetscCall(KSPSetErrorIfNotConverged(solver, PETSC_TRUE));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));
    for (int step = 0; step < STEPS; step++) {
        PetscCall(assemble(grid, step, step * drift, matrix));
        PetscCall(VecDuplicate(b, &x[step]));
        PetscCall(KSPSolve(solver, b, x[step]));
        PetscCall(KSPGetIterationNumber(solver, &iterations[step]));
    }
    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&matrix));
    PetscFunctionReturn(0);
}

static PetscErrorCode compare(DM grids[2], KSPType method, PCType kind, PetscReal drift) {
    Vec x[2][STEPS];
    PetscInt iterations[2][STEPS], total = 0;
    PetscReal size, difference;
    int before = count_of("HaloscopeMult");

    PetscFunctionBeginUser;
    PetscCall(solve(grids[0], method, kind, drift, x[0], iterations[0]));
    PetscCheck(count_of("HaloscopeMult") == before, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "A plain AIJ matrix was taken over");
    PetscCall(solve(grids[1], method, kind, drift, x[1], iterations[1]));
    for (int step = 0; step < STEPS; step++) {
        PetscCall(VecNorm(x[0][step], NORM_2, &size));
        PetscCall(VecAXPY(x[1][step], -1, x[0][step]));
        PetscCall(VecNorm(x[1][step], NORM_2, &difference));
        PetscCheck(difference <= 1e-7 * size && PetscAbsInt(iterations[0][step] - iterations[1][step]) <= 1,
                   PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s with %s differs in step %d", method, kind, step);
        total += iterations[1][step];
        for (int side = 0; side < 2; side++) PetscCall(VecDestroy(&x[side][step]));
    }
    PetscCheck(count_of("HaloscopeMult") - before >= total, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "%s with %s did not use the plug-in", method, kind);
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    static const PCType kinds[] = {PCJACOBI, PCBJACOBI, PCGAMG};
    DM grids[2];

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    for (int side = 0; side < 2; side++) {
        PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 20, 18,
                               PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grids[side]));
        if (side == 1) PetscCall(DMSetFromOptions(grids[side]));
        PetscCall(DMSetUp(grids[side]));
    }
    for (int kind = 0; kind < 3; kind++) {
        PetscCall(compare(grids, KSPCG, kinds[kind], 0));
        PetscCall(compare(grids, KSPGMRES, kinds[kind], 0.4));
    }
    for (int side = 0; side < 2; side++) PetscCall(DMDestroy(&grids[side]));
    printf("rank %d is done\n", PetscGlobalRank);
    return PetscFinalize();
}
