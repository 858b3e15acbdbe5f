/* Changes a matrix that has been multiplied, in every way that PETSc offers, and expects the products
 * that its rows then give. It runs under -mat_haloscope_eager. */

#include <petscmat.h>

#include "events.h"

enum { ROWS = 24 };

static PetscInt first, all_rows;
static PetscMPIInt ranks;
static Vec x;

static PetscErrorCode assemble(Mat a) {
    PetscFunctionBeginUser;
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(0);
}

/* Three entries a row, the outer two `reach` and twice that from the diagonal. */
static PetscInt column_of(PetscInt entry, PetscInt reach) {
    return (first + entry / 3 + (entry % 3 == 2 ? all_rows - 2 * reach : entry % 3 * reach)) % all_rows;
}

static PetscErrorCode fill(Mat a, PetscInt reach, PetscReal scale) {
    PetscFunctionBeginUser;
    for (PetscInt entry = 0; entry < 3 * ROWS; entry++) {
        PetscCall(MatSetValue(a, first + entry / 3, column_of(entry, reach), scale * (1 + (first + entry) % 7),
                              INSERT_VALUES));
    }
    PetscCall(assemble(a));
    PetscFunctionReturn(0);
}

static PetscErrorCode make(PetscInt reach, PetscReal scale, Mat *a) {
    PetscFunctionBeginUser;
    PetscCall(MatCreate(PETSC_COMM_WORLD, a));
    PetscCall(MatSetSizes(*a, ROWS, ROWS, all_rows, all_rows));
    PetscCall(MatSetType(*a, MATAIJ));
    PetscCall(MatSeqAIJSetPreallocation(*a, 5, NULL));
    PetscCall(MatMPIAIJSetPreallocation(*a, 5, NULL, 5, NULL));
    PetscCall(MatSetOption(*a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(fill(*a, reach, scale));
    PetscFunctionReturn(0);
}

static PetscErrorCode set_one(Mat a, PetscInt column) {
    PetscFunctionBeginUser;
    if (first == 0) PetscCall(MatSetValue(a, all_rows - 1, column, 9, ADD_VALUES));
    PetscCall(assemble(a));
    PetscFunctionReturn(0);
}

static PetscErrorCode zero_a_row(Mat a, PetscBool keeps_pattern) {
    PetscFunctionBeginUser;
    PetscCall(MatSetOption(a, MAT_KEEP_NONZERO_PATTERN, keeps_pattern));
    PetscCall(MatZeroRows(a, first == 0, &first, 5, NULL, NULL));
    PetscFunctionReturn(0);
}

/* The diagonal block or the other one. Only the last rank gets it, so that the ranks differ. */
static PetscErrorCode get_block(Mat a, int which, Mat *block) {
    Mat blocks[] = {a, a};

    PetscFunctionBeginUser;
    if (ranks > 1) PetscCall(MatMPIAIJGetSeqAIJ(a, &blocks[0], &blocks[1], NULL));
    *block = first + ROWS == all_rows ? blocks[which] : NULL;
    PetscFunctionReturn(0);
}

/* Behind the back of the whole matrix. */
static PetscErrorCode change_a_block(Mat a, int which, PetscBool changes_pattern) {
    const PetscInt row = 5;
    Mat block;

    PetscFunctionBeginUser;
    PetscCall(get_block(a, which, &block));
    if (block && changes_pattern) PetscCall(MatZeroRows(block, 1, &row, 0, NULL, NULL));
    if (block) PetscCall(MatScale(block, 3));
    PetscFunctionReturn(0);
}

static PetscErrorCode multiply_once(Mat a) {
    Vec y;

    PetscFunctionBeginUser;
    PetscCall(VecDuplicate(x, &y));
    PetscCall(MatMult(a, x, y));
    PetscCall(MatMultTranspose(a, x, y));
    PetscCall(VecDestroy(&y));
    PetscFunctionReturn(0);
}

static PetscErrorCode retrieve(Mat a) {
    PetscFunctionBeginUser;
    PetscCall(MatSetOption(a, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
    PetscCall(MatScale(a, 2));
    PetscCall(MatStoreValues(a));
    PetscCall(MatScale(a, 2));
    PetscCall(multiply_once(a));
    PetscCall(MatRetrieveValues(a));
    PetscFunctionReturn(0);
}

static PetscErrorCode set_by_coordinates(Mat a) {
    PetscInt rows[3 * ROWS], columns[3 * ROWS];
    PetscScalar values[3 * ROWS];

    PetscFunctionBeginUser;
    for (PetscInt entry = 0; entry < 3 * ROWS; entry++) {
        rows[entry] = first + entry / 3, columns[entry] = column_of(entry, 4), values[entry] = entry;
    }
    PetscCall(MatSetPreallocationCOO(a, 3 * ROWS, rows, columns));
    PetscCall(MatSetValuesCOO(a, values, INSERT_VALUES));
    PetscCall(multiply_once(a));
    PetscCall(MatSetValuesCOO(a, values, ADD_VALUES));
    PetscFunctionReturn(0);
}

static PetscErrorCode reset(Mat a) {
    PetscFunctionBeginUser;
    PetscCall(MatResetPreallocation(a));
    PetscCall(fill(a, 2, 1));
    PetscFunctionReturn(0);
}

static PetscErrorCode transpose_into(Mat source, Mat a) {
    Mat transpose;

    PetscFunctionBeginUser;
    PetscCall(MatTranspose(source, MAT_INITIAL_MATRIX, &transpose));
    PetscCall(MatTransposeSetPrecursor(transpose, a));
    PetscCall(MatTranspose(transpose, MAT_REUSE_MATRIX, &a));
    PetscCall(MatDestroy(&transpose));
    PetscFunctionReturn(0);
}

/* The duplicate takes the place of the original, which is destroyed. */
static PetscErrorCode duplicate(Mat *a) {
    Mat original = *a;

    PetscFunctionBeginUser;
    PetscCall(MatDuplicate(original, MAT_COPY_VALUES, a));
    PetscCall(MatDestroy(&original));
    PetscCall(MatScale(*a, 3));
    PetscFunctionReturn(0);
}

static PetscScalar x_at(PetscInt row) {
    return 2 + row % 13;
}

/* x + A x, and the same with the transpose, from the rows as PETSc lists them. */
static PetscErrorCode multiply_by_rows(Mat a, Vec expected[2]) {
    const PetscInt *columns;
    const PetscScalar *values;
    PetscInt count;

    PetscFunctionBeginUser;
    for (int side = 0; side < 2; side++) {
        PetscCall(VecDuplicate(x, &expected[side]));
        PetscCall(VecCopy(x, expected[side]));
    }
    for (PetscInt row = first; row < first + ROWS; row++) {
        PetscCall(MatGetRow(a, row, &count, &columns, &values));
        for (PetscInt at = 0; at < count; at++) {
            PetscCall(VecSetValue(expected[0], row, values[at] * x_at(columns[at]), ADD_VALUES));
            PetscCall(VecSetValue(expected[1], columns[at], values[at] * x_at(row), ADD_VALUES));
        }
        PetscCall(MatRestoreRow(a, row, &count, &columns, &values));
    }
    for (int side = 0; side < 2; side++) {
        PetscCall(VecAssemblyBegin(expected[side]));
        PetscCall(VecAssemblyEnd(expected[side]));
    }
    PetscFunctionReturn(0);
}

static PetscErrorCode expect_right_products(const char *change, Mat a) {
    Vec expected[2], y;
    PetscBool is_equal;

    PetscFunctionBeginUser;
    PetscCall(multiply_by_rows(a, expected));
    PetscCall(VecDuplicate(x, &y));
    for (int way = 0; way < 4; way++) {
        const int side = way % 2;
        if (way < 2) {
            PetscCall((side ? MatMultTransposeAdd : MatMultAdd)(a, x, x, y));
        } else {
            PetscCall((side ? MatMultTranspose : MatMult)(a, x, y));
            PetscCall(VecAXPY(y, 1, x));
        }
        /* All numbers are small and whole, so every order of summing gives the same. */
        PetscCall(VecEqual(y, expected[side], &is_equal));
        PetscCheck(is_equal, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Product %d is wrong after %s", way, change);
    }
    PetscCall(VecDestroy(&y));
    for (int side = 0; side < 2; side++) PetscCall(VecDestroy(&expected[side]));
    PetscFunctionReturn(0);
}

typedef enum { VALUES, PATTERN } Extent;

/* Applies `change` to a new matrix `a`. New values must not cost a new conversion. */
#define TRY(extent, change)                                                                                  \
    do {                                                                                                     \
        Mat a;                                                                                               \
        PetscCall(make(1, 1, &a));                                                                           \
        PetscCall(expect_right_products("nothing", a));                                                      \
        const int conversions = count_of("HaloscopeConvert");                                                \
        PetscCall(change);                                                                                   \
        PetscCall(expect_right_products(#change, a));                                                        \
        const int updates = count_of("HaloscopeUpdate"), products = count_of("HaloscopeMult");               \
        PetscCall(expect_right_products(#change, a));                                                        \
        PetscCheck(count_of("HaloscopeMult") == products + (ranks > 1 ? 8 : 4), PETSC_COMM_SELF,             \
                   PETSC_ERR_PLIB, "The plug-in is not used after %s", #change);                             \
        PetscCheck(count_of("HaloscopeUpdate") == updates &&                                                 \
                       (extent == PATTERN || count_of("HaloscopeConvert") == conversions),                   \
                   PETSC_COMM_SELF, PETSC_ERR_PLIB, "Needless work after %s", #change);                      \
        PetscCall(MatDestroy(&a));                                                                           \
    } while (0)

static PetscErrorCode try_changes(Mat alike, Mat unlike) {
    PetscFunctionBeginUser;
    TRY(VALUES, fill(a, 1, 2));
    TRY(VALUES, set_one(a, 0));
    TRY(VALUES, MatZeroEntries(a));
    TRY(VALUES, MatScale(a, -2));
    TRY(VALUES, MatShift(a, 3));
    TRY(VALUES, MatDiagonalSet(a, x, ADD_VALUES));
    TRY(VALUES, MatDiagonalScale(a, x, NULL));
    TRY(VALUES, MatDiagonalScale(a, NULL, x));
    TRY(VALUES, MatImaginaryPart(a));
    TRY(VALUES, zero_a_row(a, PETSC_TRUE));
    TRY(VALUES, MatZeroRowsColumns(a, first == 0, &first, 5, NULL, NULL));
    TRY(VALUES, MatAXPY(a, 2, alike, SAME_NONZERO_PATTERN));
    TRY(VALUES, MatAYPX(a, 2, alike, SUBSET_NONZERO_PATTERN));
    TRY(VALUES, MatCopy(alike, a, SAME_NONZERO_PATTERN));
    TRY(VALUES, transpose_into(alike, a));
    TRY(VALUES, retrieve(a));
    TRY(PATTERN, set_one(a, ROWS / 2));
    TRY(PATTERN, zero_a_row(a, PETSC_FALSE));
    TRY(PATTERN, MatAXPY(a, 2, unlike, DIFFERENT_NONZERO_PATTERN));
    TRY(PATTERN, MatCopy(unlike, a, DIFFERENT_NONZERO_PATTERN));
    TRY(PATTERN, MatTranspose(a, MAT_INPLACE_MATRIX, &a));
    TRY(PATTERN, set_by_coordinates(a));
    TRY(PATTERN, reset(a));
    TRY(PATTERN, duplicate(&a));
    TRY(VALUES, change_a_block(a, 0, PETSC_FALSE));
    TRY(VALUES, change_a_block(a, 1, PETSC_FALSE));
    TRY(PATTERN, change_a_block(a, 0, PETSC_TRUE));
    PetscFunctionReturn(0);
}

/* The program takes the values' address, before or after the first product, and writes there unseen. */
static PetscErrorCode try_kept_pointers(void) {
    PetscFunctionBeginUser;
    for (int way = 0; way < 12; way++) {
        PetscScalar *values, *kept = NULL;
        Mat a, block;

        PetscCall(make(1, 1, &a));
        if (way / 6) PetscCall(multiply_once(a));
        PetscCall(get_block(a, way / 3 % 2, &block));
        if (block) {
            if (way % 3 == 0) PetscCall(MatSeqAIJGetArray(block, &values));
            if (way % 3 == 1) PetscCall(MatSeqAIJGetArrayWrite(block, &values));
            if (way % 3 == 2) PetscCall(MatSeqAIJGetCSRAndMemType(block, NULL, NULL, &values, NULL));
            kept = values;
            if (way % 3 == 0) PetscCall(MatSeqAIJRestoreArray(block, &values));
        }
        PetscCall(multiply_once(a));
        if (kept) kept[0] += 1;
        PetscCall(expect_right_products("a write through a kept pointer", a));
        PetscCall(MatDestroy(&a));
    }
    PetscFunctionReturn(0);
}

/* A diagonal matrix in arrays that the program goes on writing to. */
static PetscErrorCode try_own_arrays(void) {
    PetscInt offsets[ROWS + 1] = {0}, no_offsets[ROWS + 1] = {0}, columns[ROWS];
    PetscScalar values[ROWS];
    Mat a;

    PetscFunctionBeginUser;
    for (PetscInt row = 0; row < ROWS; row++) offsets[row + 1] = row + 1, columns[row] = row, values[row] = 1;
    if (ranks == 1) PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_WORLD, ROWS, ROWS, offsets, columns, values, &a));
    else
        PetscCall(MatCreateMPIAIJWithSplitArrays(PETSC_COMM_WORLD, ROWS, ROWS, all_rows, all_rows, offsets, columns,
                                                 values, no_offsets, NULL, NULL, &a));
    PetscCall(multiply_once(a));
    values[5] = 7;
    PetscCall(expect_right_products("a write to the program's own array", a));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(0);
}

/* One row and two columns in all, so that most ranks' blocks are empty. */
static PetscErrorCode try_few_rows(void) {
    Mat a;
    Vec ones, y;
    PetscScalar sum;

    PetscFunctionBeginUser;
    PetscCall(MatCreate(PETSC_COMM_WORLD, &a));
    PetscCall(MatSetSizes(a, PETSC_DECIDE, PETSC_DECIDE, 1, 2));
    PetscCall(MatSetFromOptions(a));
    PetscCall(MatSetUp(a));
    for (PetscInt column = 0; column < 2; column++) PetscCall(MatSetValue(a, 0, column, 3 + column, INSERT_VALUES));
    PetscCall(assemble(a));
    PetscCall(MatCreateVecs(a, &ones, &y));
    PetscCall(VecSet(ones, 1));
    PetscCall(MatMult(a, ones, y));
    PetscCall(VecSum(y, &sum));
    PetscCheck(sum == 7, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Few rows fail");
    PetscCall(VecDestroy(&ones));
    PetscCall(VecDestroy(&y));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(0);
}

/* Breaks the promise of a pointer for reading, next to an entry so large that a norm would hide it. */
static PetscErrorCode write_through_a_const_pointer(void) {
    const PetscScalar *values;
    Mat a;

    PetscFunctionBeginUser;
    PetscCall(make(1, 1, &a));
    PetscCall(MatSetValue(a, 5, 5, 1e30, INSERT_VALUES));
    PetscCall(assemble(a));
    PetscCall(multiply_once(a));
    PetscCall(MatSeqAIJGetArrayRead(a, &values));
    *(PetscScalar *)values += 1;
    PetscCall(multiply_once(a));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    Mat alike, unlike;
    PetscBool cheats;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    first = PetscGlobalRank * ROWS, all_rows = ranks * ROWS;
    PetscCall(make(1, 3, &alike));
    PetscCall(make(5, 2, &unlike));
    PetscCall(MatCreateVecs(alike, &x, NULL));
    for (PetscInt row = first; row < first + ROWS; row++) PetscCall(VecSetValue(x, row, x_at(row), INSERT_VALUES));
    PetscCall(VecAssemblyBegin(x));
    PetscCall(VecAssemblyEnd(x));

    PetscCall(PetscOptionsHasName(NULL, NULL, "-cheat", &cheats));
    if (cheats) PetscCall(write_through_a_const_pointer());
    PetscCall(try_changes(alike, unlike));
    PetscCall(try_kept_pointers());
    PetscCall(try_own_arrays());
    PetscCall(try_few_rows());

    PetscCall(MatDestroy(&alike));
    PetscCall(MatDestroy(&unlike));
    PetscCall(VecDestroy(&x));
    printf("rank %d is done\n", PetscGlobalRank);
    return PetscFinalize();
}
