/* Changes a matrix of the type that -mat_type names in every way that PETSc offers, and a plain one
 * likewise. Both have multiplied before the change, and must agree after it. */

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

static PetscErrorCode make(PetscBool from_options, PetscInt reach, PetscReal scale, Mat *a) {
    PetscFunctionBeginUser;
    PetscCall(MatCreate(PETSC_COMM_WORLD, a));
    PetscCall(MatSetSizes(*a, ROWS, ROWS, all_rows, all_rows));
    PetscCall(from_options ? MatSetFromOptions(*a) : MatSetType(*a, MATAIJ));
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

/* On the last rank alone, and behind the back of the whole matrix. */
static PetscErrorCode change_a_block(Mat a, int which, PetscBool changes_pattern) {
    Mat blocks[] = {a, a};
    PetscScalar *values;
    const PetscInt row = 5;

    PetscFunctionBeginUser;
    if (first + ROWS < all_rows) PetscFunctionReturn(0);
    if (ranks > 1) PetscCall(MatMPIAIJGetSeqAIJ(a, &blocks[0], &blocks[1], NULL));
    if (changes_pattern) PetscCall(MatZeroRows(blocks[which], 1, &row, 0, NULL, NULL));
    PetscCall(MatSeqAIJGetArray(blocks[which], &values));
    values[1] += 3;
    PetscCall(MatSeqAIJRestoreArray(blocks[which], &values));
    PetscFunctionReturn(0);
}

static PetscErrorCode multiply_once(Mat a) {
    Vec y;

    PetscFunctionBeginUser;
    PetscCall(VecDuplicate(x, &y));
    PetscCall(MatMult(a, x, y));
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

static PetscErrorCode expect_same_products(const char *change, Mat pair[2]) {
    Vec y[2];
    PetscReal difference;
    int before = count_of("HaloscopeMult");

    PetscFunctionBeginUser;
    for (int side = 0; side < 2; side++) {
        PetscCall(VecDuplicate(x, &y[side]));
        PetscCall(MatMult(pair[side], x, y[side]));
    }
    /* All numbers are small and whole, so every order of summing gives the same. */
    PetscCall(VecAXPY(y[0], -1, y[1]));
    PetscCall(VecNorm(y[0], NORM_1, &difference));
    PetscCheck(difference == 0, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The products differ after %s", change);
    PetscCheck(count_of("HaloscopeMult") == before + 1, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "The plug-in is not used after %s", change);
    for (int side = 0; side < 2; side++) PetscCall(VecDestroy(&y[side]));
    PetscFunctionReturn(0);
}

typedef enum { VALUES, PATTERN } Extent;

/* Applies `change` to `a`, for each of a new pair. New values must not cost a new conversion. */
#define TRY(extent, change)                                                                       \
    do {                                                                                          \
        Mat pair[2];                                                                              \
        for (int side = 0; side < 2; side++) PetscCall(make((PetscBool)side, 1, 1, &pair[side])); \
        PetscCall(expect_same_products("nothing", pair));                                         \
        int conversions = count_of("HaloscopeConvert");                                           \
        for (int side = 0; side < 2; side++) {                                                    \
            Mat a = pair[side];                                                                   \
            PetscCall(change);                                                                    \
            pair[side] = a;                                                                       \
        }                                                                                         \
        PetscCall(expect_same_products(#change, pair));                                           \
        int updates = count_of("HaloscopeUpdate");                                                \
        PetscCall(expect_same_products(#change, pair));                                           \
        PetscCheck(count_of("HaloscopeUpdate") == updates &&                                      \
                       (extent == PATTERN || count_of("HaloscopeConvert") == conversions),        \
                   PETSC_COMM_SELF, PETSC_ERR_PLIB, "Needless work after %s", #change);           \
        for (int side = 0; side < 2; side++) PetscCall(MatDestroy(&pair[side]));                  \
    } while (0)

static PetscErrorCode try_changes(Mat alike, Mat unlike) {
    PetscBool are_collective = PETSC_FALSE;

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

    PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_haloscope_collective_changes", &are_collective, NULL));
    if (are_collective) PetscFunctionReturn(0);
    TRY(VALUES, change_a_block(a, 0, PETSC_FALSE));
    TRY(VALUES, change_a_block(a, 1, PETSC_FALSE));
    TRY(PATTERN, change_a_block(a, 0, PETSC_TRUE));
    PetscFunctionReturn(0);
}

/* A program may ask for the type late: after preallocating, after assembling, or by converting. */
static PetscErrorCode try_late_types(Mat plain) {
    Mat pair[2] = {plain};
    PetscBool is_aij;

    PetscFunctionBeginUser;
    for (int way = 0; way < 3; way++) {
        if (way == 0)
            PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, ROWS, ROWS, all_rows, all_rows, 3, NULL, 3, NULL, &pair[1]));
        if (way == 1) PetscCall(MatDuplicate(plain, MAT_COPY_VALUES, &pair[1]));
        PetscCall(way == 2 ? MatConvert(plain, "haloscope", MAT_INITIAL_MATRIX, &pair[1]) : MatSetFromOptions(pair[1]));
        if (way == 0) PetscCall(fill(pair[1], 1, 3));
        PetscCall(expect_same_products("a late type", pair));
        PetscCall(PetscObjectTypeCompare((PetscObject)pair[1], ranks > 1 ? MATMPIAIJ : MATSEQAIJ, &is_aij));
        PetscCheck(is_aij, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The matrix is no AIJ");
        PetscCall(MatDestroy(&pair[1]));
    }
    PetscFunctionReturn(0);
}

/* One row and two columns in all, so that most ranks' blocks are empty. */
static PetscErrorCode try_few_rows(void) {
    Mat a;
    Vec ones, y;
    PetscScalar sum;
    int before = count_of("HaloscopeMult");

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
    PetscCheck(sum == 7 && count_of("HaloscopeMult") == before + 1, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Few rows fail");
    PetscCall(VecDestroy(&ones));
    PetscCall(VecDestroy(&y));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(0);
}

/* What PETSc cannot know of, so that only -mat_haloscope_check finds it. */
static PetscErrorCode write_through_a_kept_pointer(void) {
    Mat a;
    PetscScalar *values, *kept;

    PetscFunctionBeginUser;
    PetscCall(make(PETSC_TRUE, 1, 1, &a));
    PetscCall(MatSeqAIJGetArray(a, &values));
    kept = values;
    PetscCall(MatSeqAIJRestoreArray(a, &values));
    PetscCall(multiply_once(a));
    kept[0] += 1;
    PetscCall(multiply_once(a));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    Mat alike, unlike;
    PetscBool keeps_a_pointer;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogDefaultBegin());
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    first = PetscGlobalRank * ROWS, all_rows = ranks * ROWS;
    PetscCall(make(PETSC_FALSE, 1, 3, &alike));
    PetscCall(make(PETSC_FALSE, 5, 2, &unlike));
    PetscCall(MatCreateVecs(alike, &x, NULL));
    for (PetscInt row = first; row < first + ROWS; row++) PetscCall(VecSetValue(x, row, 2 + row % 13, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(x));
    PetscCall(VecAssemblyEnd(x));

    PetscCall(PetscOptionsHasName(NULL, NULL, "-keep_a_pointer", &keeps_a_pointer));
    if (keeps_a_pointer) PetscCall(write_through_a_kept_pointer());
    PetscCall(try_changes(alike, unlike));
    PetscCall(try_late_types(alike));
    PetscCall(try_few_rows());

    PetscCall(MatDestroy(&alike));
    PetscCall(MatDestroy(&unlike));
    PetscCall(VecDestroy(&x));
    printf("rank %d is done\n", PetscGlobalRank);
    return PetscFinalize();
}
