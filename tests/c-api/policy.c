/* Uses matrices as programs do, and expects the plug-in to convert only those where it pays. One rank. */

#include <petscmat.h>

#include "events.h"

/* Five diagonals. */
static PetscErrorCode make(PetscInt rows, MatType type, Mat *a) {
    static const PetscInt offsets[] = {-100, -1, 0, 1, 100};

    PetscFunctionBeginUser;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, rows, 5, NULL, a));
    for (PetscInt entry = 0; entry < 5 * rows; entry++) {
        const PetscInt row = entry / 5, column = row + offsets[entry % 5];
        if (column >= 0 && column < rows) PetscCall(MatSetValue(*a, row, column, 1, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetOption(*a, MAT_SYMMETRIC, PETSC_TRUE));
    PetscCall(MatConvert(*a, type, MAT_INPLACE_MATRIX, a));
    PetscFunctionReturn(0);
}

/* Changes the values after each `period` products, and prints what the plug-in did. */
static PetscErrorCode use(const char *name, PetscInt rows, MatType type, int products, int period) {
    const int served = count_of("HaloscopeMult"), converted = count_of("HaloscopeConvert");
    const int updated = count_of("HaloscopeUpdate");
    Mat a;
    Vec x, y;

    PetscFunctionBeginUser;
    PetscCall(make(rows, type, &a));
    PetscCall(MatCreateVecs(a, &x, &y));
    for (int product = 0; product < products; product++) {
        if (product % period == 0) PetscCall(MatScale(a, -1));
        PetscCall(MatMult(a, x, y));
    }
    printf("%s: %d served, %d converted, %d updated\n", name, count_of("HaloscopeMult") - served,
           count_of("HaloscopeConvert") - converted, count_of("HaloscopeUpdate") - updated);
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    PetscCall(use("often used", 4000, MATSEQAIJ, 100, 100));
    PetscCall(use("seldom changed", 4001, MATSEQAIJ, 100, 20));
    PetscCall(use("hardly used", 4002, MATSEQAIJ, 7, 7));
    PetscCall(use("often changed", 4003, MATSEQAIJ, 100, 2));
    PetscCall(use("small", 200, MATSEQAIJ, 100, 100));
    PetscCall(use("symmetric type", 4004, MATSEQSBAIJ, 100, 100));
    PetscCall(use("subtype", 4005, MATSEQAIJPERM, 100, 100));
    return PetscFinalize();
}
