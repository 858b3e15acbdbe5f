// A PETSc program: conjugate gradients on a 7-point Laplacian, on a grid of uneven boxes.
//
// It takes PETSc's own options, such as -da_grid_x and -ksp_max_it. With -save NAME it also writes
// the matrix, in its own order, to NAME.bin, and the owner of each row to NAME.part.

#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode assemble(DM grid, Mat matrix) {
    DMDALocalInfo box;
    PetscCall(DMDAGetLocalInfo(grid, &box));
    for (PetscInt k = box.zs; k < box.zs + box.zm; k++)
        for (PetscInt j = box.ys; j < box.ys + box.ym; j++)
            for (PetscInt i = box.xs; i < box.xs + box.xm; i++) {
                const MatStencil star[] = {{k, j, i},     {k, j, i - 1}, {k, j, i + 1}, {k, j - 1, i},
                                           {k, j + 1, i}, {k - 1, j, i}, {k + 1, j, i}};
                for (int n = 0; n < 7; n++) {
                    const MatStencil at = star[n];
                    const PetscScalar value = n == 0 ? 6 : -1;
                    if (at.i < 0 || at.j < 0 || at.k < 0) continue;
                    if (at.i == box.mx || at.j == box.my || at.k == box.mz) continue;
                    PetscCall(MatSetValuesStencil(matrix, 1, star, 1, &at, &value, INSERT_VALUES));
                }
            }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
}

static PetscErrorCode save(Mat matrix, const char* name) {
    char path[PETSC_MAX_PATH_LEN];
    PetscViewer viewer;
    PetscCall(PetscSNPrintf(path, sizeof path, "%s.bin", name));
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
    PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_NATIVE));
    PetscCall(MatView(matrix, viewer));
    PetscCall(PetscViewerDestroy(&viewer));

    FILE* owners;
    const PetscInt* starts;
    PetscMPIInt ranks;
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    PetscCall(MatGetOwnershipRanges(matrix, &starts));
    PetscCall(PetscSNPrintf(path, sizeof path, "%s.part", name));
    PetscCall(PetscFOpen(PETSC_COMM_WORLD, path, "w", &owners));
    for (int rank = 0; rank < ranks; rank++)
        for (PetscInt row = starts[rank]; row < starts[rank + 1]; row++)
            PetscCall(PetscFPrintf(PETSC_COMM_WORLD, owners, "%d\n", rank));
    return PetscFClose(PETSC_COMM_WORLD, owners);
}

static PetscErrorCode solve(Mat matrix) {
    Vec x, b;
    KSP solver;
    PC preconditioner;
    PetscCall(MatCreateVecs(matrix, &x, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetType(solver, KSPCG));
    PetscCall(KSPGetPC(solver, &preconditioner));
    PetscCall(PCSetType(preconditioner, PCJACOBI));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, b, x));

    PetscInt iterations;
    PetscReal norm;
    PetscCall(KSPGetIterationNumber(solver, &iterations));
    PetscCall(VecNorm(x, NORM_2, &norm));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations, norm %.12e\n", (int)iterations, (double)norm));
    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&x));
    return VecDestroy(&b);
}

int main(int argc, char** argv) {
    DM grid;
    Mat matrix;
    char name[PETSC_MAX_PATH_LEN];
    PetscBool saves;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR,
                           17, 19, 21, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &matrix));
    PetscCall(assemble(grid, matrix));
    PetscCall(PetscOptionsGetString(NULL, NULL, "-save", name, sizeof name, &saves));
    if (saves) PetscCall(save(matrix, name));
    PetscCall(solve(matrix));
    PetscCall(MatDestroy(&matrix));
    PetscCall(DMDestroy(&grid));
    return PetscFinalize();
}
