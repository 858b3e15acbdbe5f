#include "aij.h"

#include <petsc/private/petscimpl.h>

/* A sequential matrix is its own diagonal block, and has no other. */
typedef struct {
    Mat diagonal, off_diagonal;
    /* The global number of each column of the off-diagonal block. */
    const PetscInt *ghosts;
} Blocks;

PetscErrorCode aij_is_distributed(Mat matrix, PetscBool *is_distributed) {
    return PetscObjectBaseTypeCompare((PetscObject)matrix, MATMPIAIJ, is_distributed);
}

static PetscErrorCode get_blocks(Mat matrix, Blocks *blocks) {
    PetscBool is_distributed;

    PetscFunctionBegin;
    *blocks = (Blocks){.diagonal = matrix};
    PetscCall(aij_is_distributed(matrix, &is_distributed));
    if (is_distributed)
        PetscCall(MatMPIAIJGetSeqAIJ(matrix, &blocks->diagonal, &blocks->off_diagonal, &blocks->ghosts));
    PetscFunctionReturn(0);
}

/* The blocks count too: MatAXPY and MatSetValuesCOO may raise only their states, and a program can
 * change a block by itself. A block that is replaced starts its count anew, hence the ids. */
PetscErrorCode aij_stamp(Mat matrix, Stamp *stamp) {
    Blocks blocks;

    PetscFunctionBegin;
    PetscCall(get_blocks(matrix, &blocks));
    const Mat parts[] = {matrix, blocks.diagonal, blocks.off_diagonal};
    *stamp = (Stamp){0};
    for (int part = 0; part < 3 && parts[part]; part++) {
        PetscCall(PetscObjectGetId((PetscObject)parts[part], &stamp->ids[part]));
        PetscCall(PetscObjectStateGet((PetscObject)parts[part], &stamp->states[part]));
    }
    PetscFunctionReturn(0);
}

static PetscErrorCode (*petsc_retrieve_values)(Mat);

static PetscErrorCode retrieve_values(Mat block) {
    PetscFunctionBegin;
    PetscCall(petsc_retrieve_values(block));
    PetscCall(PetscObjectStateIncrease((PetscObject)block));
    PetscFunctionReturn(0);
}

PetscErrorCode aij_count_retrievals(Mat matrix) {
    static const char method[] = "MatRetrieveValues_C";
    Blocks blocks;

    PetscFunctionBegin;
    PetscCall(get_blocks(matrix, &blocks));
    if (!petsc_retrieve_values)
        PetscCall(PetscObjectQueryFunction((PetscObject)blocks.diagonal, method, &petsc_retrieve_values));
    PetscCall(PetscObjectComposeFunction((PetscObject)blocks.diagonal, method, retrieve_values));
    if (blocks.off_diagonal)
        PetscCall(PetscObjectComposeFunction((PetscObject)blocks.off_diagonal, method, retrieve_values));
    PetscFunctionReturn(0);
}

/* PETSc's own arrays, not copies. */
static PetscErrorCode borrow(Mat block, Csr *csr) {
    PetscInt rows;
    PetscBool is_done;

    PetscFunctionBegin;
    PetscCall(MatGetLocalSize(block, &csr->rows, &csr->cols));
    PetscCall(MatGetRowIJ(block, 0, PETSC_FALSE, PETSC_FALSE, &rows, &csr->offsets, &csr->columns, &is_done));
    PetscCheck(is_done, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix does not give its rows");
    PetscCall(MatSeqAIJGetArrayRead(block, &csr->values));
    PetscFunctionReturn(0);
}

static PetscErrorCode give_back(Mat block, Csr *csr) {
    PetscBool is_done;

    PetscFunctionBegin;
    PetscCall(MatSeqAIJRestoreArrayRead(block, &csr->values));
    PetscCall(MatRestoreRowIJ(block, 0, PETSC_FALSE, PETSC_FALSE, &csr->rows, &csr->offsets, &csr->columns, &is_done));
    PetscFunctionReturn(0);
}

static uint64_t mix(uint64_t left, uint64_t right) {
    __uint128_t product = (__uint128_t)(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* No term waits for the one before, so this runs at the speed of memory. */
static uint64_t hash_more(uint64_t hash, const PetscInt *numbers, PetscInt count) {
    uint64_t sum = mix(hash, (uint64_t)count), key = sum;
    for (PetscInt at = 0; at < count; at++) sum += mix(key += 0xa0761d6478bd642f, (uint64_t)numbers[at]);
    return sum;
}

static PetscErrorCode hash_block(Mat block, const PetscInt *ghosts, uint64_t *hash) {
    Csr csr;

    PetscFunctionBegin;
    PetscCall(borrow(block, &csr));
    *hash = hash_more(*hash, &csr.cols, 1);
    *hash = hash_more(*hash, csr.offsets, csr.rows + 1);
    *hash = hash_more(*hash, csr.columns, csr.offsets[csr.rows]);
    if (ghosts) *hash = hash_more(*hash, ghosts, csr.cols);
    PetscCall(give_back(block, &csr));
    PetscFunctionReturn(0);
}

PetscErrorCode aij_hash_pattern(Mat matrix, uint64_t *hash) {
    Blocks blocks;

    PetscFunctionBegin;
    *hash = 0;
    PetscCall(get_blocks(matrix, &blocks));
    PetscCall(hash_block(blocks.diagonal, NULL, hash));
    if (blocks.off_diagonal) PetscCall(hash_block(blocks.off_diagonal, blocks.ghosts, hash));
    PetscFunctionReturn(0);
}

/* Joins each row of the two blocks in the order of its global columns. `columns` may be NULL. */
static void join(const Csr *own, PetscInt first_own, const Csr *other, const PetscInt *ghosts, PetscInt *columns,
                 PetscScalar *values) {
    PetscInt to = 0, ghost = 0;
    for (PetscInt row = 0; row < own->rows; row++) {
        for (; ghost < other->offsets[row + 1] && ghosts[other->columns[ghost]] < first_own; ghost++, to++) {
            if (columns) columns[to] = ghosts[other->columns[ghost]];
            values[to] = other->values[ghost];
        }
        for (PetscInt at = own->offsets[row]; at < own->offsets[row + 1]; at++, to++) {
            if (columns) columns[to] = first_own + own->columns[at];
            values[to] = own->values[at];
        }
        for (; ghost < other->offsets[row + 1]; ghost++, to++) {
            if (columns) columns[to] = ghosts[other->columns[ghost]];
            values[to] = other->values[ghost];
        }
    }
}

static PetscErrorCode lend_joined(Mat matrix, const Blocks *blocks, const Csr *own, PetscBool needs_pattern,
                                  CsrUse *use, void *context) {
    Csr other;
    PetscInt first_own, entries, *offsets = NULL, *columns = NULL;
    PetscScalar *values;

    PetscFunctionBegin;
    PetscCall(MatGetOwnershipRangeColumn(matrix, &first_own, NULL));
    PetscCall(borrow(blocks->off_diagonal, &other));
    PetscCall(PetscIntSumError(own->offsets[own->rows], other.offsets[own->rows], &entries));
    PetscCall(PetscMalloc1(entries, &values));
    if (needs_pattern) {
        PetscCall(PetscMalloc2(own->rows + 1, &offsets, entries, &columns));
        for (PetscInt row = 0; row <= own->rows; row++) offsets[row] = own->offsets[row] + other.offsets[row];
    }
    join(own, first_own, &other, blocks->ghosts, columns, values);
    PetscCall(give_back(blocks->off_diagonal, &other));
    PetscCall(use(&(Csr){own->rows, own->cols, offsets, columns, values}, context));
    if (needs_pattern) PetscCall(PetscFree2(offsets, columns));
    PetscCall(PetscFree(values));
    PetscFunctionReturn(0);
}

PetscErrorCode aij_lend_rows(Mat matrix, PetscBool needs_pattern, CsrUse *use, void *context) {
    Blocks blocks;
    Csr own;

    PetscFunctionBegin;
    PetscCall(get_blocks(matrix, &blocks));
    PetscCall(borrow(blocks.diagonal, &own));
    if (blocks.off_diagonal) PetscCall(lend_joined(matrix, &blocks, &own, needs_pattern, use, context));
    else PetscCall(use(&own, context));
    PetscCall(give_back(blocks.diagonal, &own));
    PetscFunctionReturn(0);
}
