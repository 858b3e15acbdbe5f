static const char help[] =
    "Solves with a symmetric 7-point operator with varying coefficients, by the solver that the options name.\n"
    "  -n N  points on a side of the grid (128)\n\n";

#include <petscdmda.h>
#include <petscksp.h>

/* Of the face between two points, whose coordinates add up to these. It lies in [0.5, 1.5]. */
static PetscReal conductivity(PetscInt i, PetscInt j, PetscInt k) {
    return 1 + 0.5 * PetscSinReal(0.37 * i + 0.73 * j + 1.13 * k);
}

static PetscErrorCode assemble(DM grid, Mat *matrix) {
    static const int steps[6][3] = {{-1, 0, 0}, {1, 0, 0}, {0, -1, 0}, {0, 1, 0}, {0, 0, -1}, {0, 0, 1}};
    DMDALocalInfo box;

    PetscFunctionBeginUser;
    PetscCall(DMCreateMatrix(grid, matrix));
    PetscCall(DMDAGetLocalInfo(grid, &box));
    for (PetscInt at = 0; at < box.xm * box.ym * box.zm; at++) {
        MatStencil row = {.i = box.xs + at % box.xm, .j = box.ys + at / box.xm % box.ym, .k = box.zs + at / box.xm / box.ym};
        MatStencil columns[7] = {row};
        PetscScalar values[7] = {0};
        PetscInt count = 1;
        for (int side = 0; side < 6; side++) {
            MatStencil to = {.i = row.i + steps[side][0], .j = row.j + steps[side][1], .k = row.k + steps[side][2]};
            PetscReal face = conductivity(row.i + to.i, row.j + to.j, row.k + to.k);
            values[0] += face;
            if (PetscMin(to.i, PetscMin(to.j, to.k)) < 0 || PetscMax(to.i, PetscMax(to.j, to.k)) >= box.mx) continue;
            columns[count] = to;
            values[count++] = -face;
        }
        PetscCall(MatSetValuesStencil(*matrix, 1, &row, count, columns, values, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    PetscInt n = 128;
    DM grid;
    Mat matrix;
    Vec b, x;
    KSP solver;

    PetscCall(PetscInitialize(&argc, &argv, NULL, help));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n, n, n,
                           PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));
    PetscCall(assemble(grid, &matrix));
    PetscCall(MatCreateVecs(matrix, &x, &b));
    PetscCall(VecSetRandom(b, NULL));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, b, x));

    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&matrix));
    PetscCall(DMDestroy(&grid));
    return PetscFinalize();
}
