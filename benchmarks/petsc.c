static const char help[] =
    "Times MatMult, and CG with Jacobi, on a 7-point operator with varying coefficients:\n"
    "with PETSc's own product and, if -dll_append names the plug-in, with Haloscope's in turn.\n"
    "  -n N           points on a side of the grid (160)\n"
    "  -rounds N      rounds, each of which times both (5)\n"
    "  -iterations N  ends each solve there, if it has not converged to 1e-8 (10000)\n"
    "  -drift D       adds convection, so that the values are not symmetric, and skips CG (0)\n\n";

#include <petscdmda.h>
#include <petscksp.h>

enum { PRODUCTS = 20, MOST_ROUNDS = 100 };
enum { PRODUCT, SOLVE, ITERATION, FIRST_PRODUCT, FIRST_CHANGE, LATER_CHANGE, FIGURES };

typedef struct {
    const char *type;
    Mat matrix;
    PetscInt iterations;
    PetscReal seconds[FIGURES][MOST_ROUNDS];
} Side;

/* Of the face between two points, whose coordinates add up to these. It lies in [0.5, 1.5]. */
static PetscReal conductivity(PetscInt i, PetscInt j, PetscInt k) {
    return 1 + 0.5 * PetscSinReal(0.37 * i + 0.73 * j + 1.13 * k);
}

static PetscErrorCode assemble(DM grid, const char *type, PetscReal drift, Mat *matrix) {
    static const int steps[6][3] = {{-1, 0, 0}, {1, 0, 0}, {0, -1, 0}, {0, 1, 0}, {0, 0, -1}, {0, 0, 1}};
    DMDALocalInfo box;

    PetscFunctionBeginUser;
    PetscCall(DMSetMatType(grid, type));
    PetscCall(DMCreateMatrix(grid, matrix));
    PetscCall(DMDAGetLocalInfo(grid, &box));
    for (PetscInt at = 0; at < box.xm * box.ym * box.zm; at++) {
        MatStencil row = {.i = box.xs + at % box.xm, .j = box.ys + at / box.xm % box.ym, .k = box.zs + at / box.xm / box.ym};
        MatStencil columns[7] = {row};
        PetscScalar values[7] = {0};
        PetscInt count = 1;
        for (int side = 0; side < 6; side++) {
            MatStencil to = {.i = row.i + steps[side][0], .j = row.j + steps[side][1], .k = row.k + steps[side][2]};
            PetscReal face = conductivity(row.i + to.i, row.j + to.j, row.k + to.k) + (side % 2) * drift;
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

static double now(void) {
    MPI_Barrier(PETSC_COMM_WORLD);
    return MPI_Wtime();
}

/* A fresh copy of the matrix, so that the solve pays for the conversion as a program's first does. */
static PetscErrorCode time_solve(Side *side, PetscInt round, PetscInt most, Vec b, Vec x) {
    Mat fresh;
    KSP solver;
    PC preconditioner;

    PetscFunctionBeginUser;
    PetscCall(MatDuplicate(side->matrix, MAT_COPY_VALUES, &fresh));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, fresh, fresh));
    PetscCall(KSPSetType(solver, KSPCG));
    PetscCall(KSPGetPC(solver, &preconditioner));
    PetscCall(PCSetType(preconditioner, PCJACOBI));
    PetscCall(KSPSetTolerances(solver, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, most));
    double began = now();
    PetscCall(KSPSolve(solver, b, x));
    side->seconds[SOLVE][round] = now() - began;
    PetscCall(KSPGetIterationNumber(solver, &side->iterations));
    side->seconds[ITERATION][round] = side->seconds[SOLVE][round] / side->iterations;
    PetscCall(KSPDestroy(&solver));
    PetscCall(MatDestroy(&fresh));
    PetscFunctionReturn(0);
}

static PetscErrorCode time_products(Side *side, PetscInt round, Vec x, Vec y) {
    Mat fresh;

    PetscFunctionBeginUser;
    PetscCall(MatDuplicate(side->matrix, MAT_COPY_VALUES, &fresh));
    double began = now();
    PetscCall(MatMult(fresh, x, y));
    side->seconds[FIRST_PRODUCT][round] = now() - began;
    began = now();
    for (int product = 0; product < PRODUCTS; product++) PetscCall(MatMult(fresh, x, y));
    side->seconds[PRODUCT][round] = (now() - began) / PRODUCTS;
    for (int figure = FIRST_CHANGE; figure <= LATER_CHANGE; figure++) {
        PetscCall(MatScale(fresh, -1));
        began = now();
        PetscCall(MatMult(fresh, x, y));
        side->seconds[figure][round] = now() - began;
    }
    PetscCall(MatDestroy(&fresh));
    PetscFunctionReturn(0);
}

/* Prints each side's median, and the median and the range of the rounds' ratios. */
static PetscErrorCode report(const char *name, int figure, Side *sides, int count, PetscInt rounds) {
    PetscReal ratios[MOST_ROUNDS];

    PetscFunctionBeginUser;
    for (PetscInt round = 0; round < rounds; round++) {
        ratios[round] = sides[0].seconds[figure][round] / sides[count - 1].seconds[figure][round];
    }
    PetscCall(PetscSortReal(rounds, ratios));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-14s", name));
    for (Side *side = sides; side < sides + count; side++) {
        PetscCall(PetscSortReal(rounds, side->seconds[figure]));
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %s %9.2f ms", side->type, 1e3 * side->seconds[figure][rounds / 2]));
    }
    if (count > 1) {
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  speed-up %.2f (%.2f to %.2f)", ratios[rounds / 2], ratios[0], ratios[rounds - 1]));
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    static Side sides[2] = {{.type = MATAIJ}, {.type = "haloscope"}};
    PetscInt n = 160, rounds = 5, most = 10000;
    PetscReal drift = 0, size, difference;
    PetscBool has_plug_in;
    DM grid;
    Vec b, results[2];

    PetscCall(PetscInitialize(&argc, &argv, NULL, help));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-rounds", &rounds, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-iterations", &most, NULL));
    PetscCall(PetscOptionsGetReal(NULL, NULL, "-drift", &drift, NULL));
    PetscCall(PetscOptionsHasName(NULL, NULL, "-dll_append", &has_plug_in));
    PetscCheck(rounds > 0 && rounds <= MOST_ROUNDS, PETSC_COMM_WORLD, PETSC_ERR_USER, "-rounds goes from 1 to %d", MOST_ROUNDS);
    int count = has_plug_in ? 2 : 1;

    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n, n, n,
                           PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateGlobalVector(grid, &b));
    PetscCall(VecSetRandom(b, NULL));
    for (int side = 0; side < count; side++) {
        PetscCall(assemble(grid, sides[side].type, drift, &sides[side].matrix));
        PetscCall(VecDuplicate(b, &results[side]));
    }

    /* The sides take turns at going first. */
    for (PetscInt turn = 0; turn < rounds * count; turn++) {
        PetscInt round = turn / count, side = (turn + round) % count;
        PetscCall(time_products(&sides[side], round, b, results[side]));
        if (drift == 0) PetscCall(time_solve(&sides[side], round, most, b, results[side]));
    }

    PetscCall(report("MatMult", PRODUCT, sides, count, rounds));
    PetscCall(report("first MatMult", FIRST_PRODUCT, sides, count, rounds));
    PetscCall(report("after change 1", FIRST_CHANGE, sides, count, rounds));
    PetscCall(report("after change 2", LATER_CHANGE, sides, count, rounds));
    if (drift == 0) {
        PetscCall(report("CG solve", SOLVE, sides, count, rounds));
        PetscCall(report("CG iteration", ITERATION, sides, count, rounds));
        for (Side *side = sides; side < sides + count; side++) {
            PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s took %" PetscInt_FMT " iterations\n", side->type, side->iterations));
        }
    }
    if (has_plug_in) {
        PetscCall(VecNorm(results[0], NORM_2, &size));
        PetscCall(VecAXPY(results[1], -1, results[0]));
        PetscCall(VecNorm(results[1], NORM_2, &difference));
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The results differ by %.1e of their norm.\n", difference / size));
        PetscCheck(difference <= 1e-6 * size, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The results differ");
    }

    for (int side = 0; side < count; side++) {
        PetscCall(MatDestroy(&sides[side].matrix));
        PetscCall(VecDestroy(&results[side]));
    }
    PetscCall(VecDestroy(&b));
    PetscCall(DMDestroy(&grid));
    PetscCall(PetscFinalize());
    return 0;
}
