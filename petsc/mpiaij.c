#include "mpiaij.h"

#include "mirror.h"

/* Opening a backend takes a few collective steps, which a matrix that is hardly used does not repay. */
enum { PRODUCTS_BEFORE_BACKEND = 20 };

static struct _MatOps petsc;

typedef struct {
    Mat diagonal, off_diagonal;
    /* The global number of each column of the off-diagonal block. */
    const PetscInt *ghosts;
} Blocks;

/* Gives the blocks the settings and the state of the whole matrix. `mirror` may be NULL. */
static PetscErrorCode inform_blocks(Mat matrix, Mirror **mirror) {
    Mirror *of_whole, *of_block;
    Mat blocks[2];

    PetscFunctionBegin;
    PetscCall(mirror_get(matrix, NULL, &of_whole));
    if (mirror) *mirror = of_whole;
    PetscCall(MatMPIAIJGetSeqAIJ(matrix, &blocks[0], &blocks[1], NULL));
    for (int block = 0; block < 2 && blocks[block]; block++) {
        PetscCall(mirror_get(blocks[block], &of_whole->settings, &of_block));
        of_block->state_of_whole = ((PetscObject)matrix)->state;
    }
    PetscFunctionReturn(0);
}

static PetscErrorCode open_exchange(Mat matrix, Mirror *mirror, const Blocks *blocks) {
    const MPI_Comm comm = PetscObjectComm((PetscObject)matrix);
    const PetscInt count = blocks->off_diagonal->cmap->n;
    Halo *halo = &mirror->halo;
    uint64_t *ghosts;

    PetscFunctionBegin;
    CALL_HALOSCOPE(haloscope_exchange_close(&halo->exchange));
    PetscCall(VecDestroy(&halo->ghosts));
    PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, count, NULL, &halo->ghosts));
    PetscCall(PetscMalloc1(count, &ghosts));
    for (PetscInt ghost = 0; ghost < count; ghost++) ghosts[ghost] = (uint64_t)blocks->ghosts[ghost];
    const int status = haloscope_exchange_open(comm, (size_t)matrix->cmap->n, (size_t)count, ghosts,
                                               mirror->settings.options, &halo->exchange);
    PetscCall(PetscFree(ghosts));
    if (status != HALOSCOPE_SUCCESS)
        NOTICE_ONCE(comm, "the exchange is left to PETSc, since the backend did not %s", haloscope_last_error());
    PetscFunctionReturn(0);
}

/* The ghosts change only when the matrix is assembled or preallocated, which all ranks do together. So
 * they need to agree after those alone, and not in every product. */
static PetscErrorCode follow_ghosts(Mat matrix, Mirror *mirror, const Blocks *blocks) {
    enum { CHANGED, OUT_OF_ORDER, VOTES };
    const PetscInt count = blocks->off_diagonal->cmap->n;
    const PetscObjectId ghost_block = ((PetscObject)blocks->off_diagonal)->id;
    Halo *halo = &mirror->halo;
    int votes[VOTES] = {0};

    PetscFunctionBegin;
    if (!halo->was_assembled && halo->ghost_block == ghost_block) PetscFunctionReturn(0);
    const uint64_t hash = hash_integers((uint64_t)matrix->cmap->n, blocks->ghosts, (size_t)count);
    votes[CHANGED] = hash != halo->ghost_hash;
    /* A program may have given PETSc a list of its own. */
    for (PetscInt ghost = 1; ghost < count; ghost++) votes[OUT_OF_ORDER] |= blocks->ghosts[ghost - 1] >= blocks->ghosts[ghost];
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, votes, VOTES, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)matrix)));
    if (votes[OUT_OF_ORDER]) CALL_HALOSCOPE(haloscope_exchange_close(&halo->exchange));
    else if (votes[CHANGED]) PetscCall(open_exchange(matrix, mirror, blocks));
    halo->was_assembled = false;
    halo->ghost_block = ghost_block;
    halo->ghost_hash = hash;
    PetscFunctionReturn(0);
}

/* PETSc's own steps, around our exchange. `addend` may be NULL. */
static PetscErrorCode multiply_with_exchange(Halo *halo, const Blocks *blocks, Vec x, Vec addend, Vec y) {
    const PetscScalar *own;
    const double *ghosts;

    PetscFunctionBegin;
    PetscCall(VecGetArrayRead(x, &own));
    CALL_HALOSCOPE(haloscope_exchange_start(halo->exchange, (const double *)own));
    PetscCall(VecRestoreArrayRead(x, &own));
    if (addend) PetscCall(blocks->diagonal->ops->multadd(blocks->diagonal, x, addend, y));
    else PetscCall(blocks->diagonal->ops->mult(blocks->diagonal, x, y));
    CALL_HALOSCOPE(haloscope_exchange_finish(halo->exchange, &ghosts));
    PetscCall(VecPlaceArray(halo->ghosts, (const PetscScalar *)ghosts));
    PetscCall(blocks->off_diagonal->ops->multadd(blocks->off_diagonal, halo->ghosts, y, y));
    PetscCall(VecResetArray(halo->ghosts));
    PetscFunctionReturn(0);
}

static PetscErrorCode multiply_add(Mat matrix, Vec x, Vec addend, Vec y) {
    Mirror *mirror;
    Blocks blocks;

    PetscFunctionBegin;
    PetscCall(inform_blocks(matrix, &mirror));
    mirror->halo.products++;
    const bool is_due = mirror->settings.eager || mirror->halo.products > PRODUCTS_BEFORE_BACKEND;
    if (mirror->settings.has_backend && is_due && has_type(matrix, MATMPIAIJ)) {
        PetscCall(MatMPIAIJGetSeqAIJ(matrix, &blocks.diagonal, &blocks.off_diagonal, &blocks.ghosts));
        PetscCall(follow_ghosts(matrix, mirror, &blocks));
        if (mirror->halo.exchange) {
            PetscCall(multiply_with_exchange(&mirror->halo, &blocks, x, addend, y));
            PetscFunctionReturn(0);
        }
    }
    if (addend) PetscCall(petsc.multadd(matrix, x, addend, y));
    else PetscCall(petsc.mult(matrix, x, y));
    PetscFunctionReturn(0);
}

static PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
    return multiply_add(matrix, x, NULL, y);
}

static PetscErrorCode multiply_transposed(Mat matrix, Vec x, Vec y) {
    PetscCall(inform_blocks(matrix, NULL));
    return petsc.multtranspose(matrix, x, y);
}

static PetscErrorCode multiply_transposed_add(Mat matrix, Vec x, Vec addend, Vec y) {
    PetscCall(inform_blocks(matrix, NULL));
    return petsc.multtransposeadd(matrix, x, addend, y);
}

static PetscErrorCode relax(Mat matrix, Vec b, PetscReal omega, MatSORType kind, PetscReal shift, PetscInt iterations,
                            PetscInt local_iterations, Vec x) {
    PetscCall(inform_blocks(matrix, NULL));
    return petsc.sor(matrix, b, omega, kind, shift, iterations, local_iterations, x);
}

/* Block Jacobi asks for it at each set-up, and then uses it without the whole. */
static PetscErrorCode get_diagonal_block(Mat matrix, Mat *block) {
    PetscCall(inform_blocks(matrix, NULL));
    return petsc.getdiagonalblock(matrix, block);
}

static PetscErrorCode end_assembly(Mat matrix, MatAssemblyType type) {
    Mirror *mirror;

    PetscCall(mirror_find(matrix, &mirror));
    if (mirror) mirror->halo.was_assembled = true;
    return petsc.assemblyend(matrix, type);
}

void mpiaij_take_over(Mat matrix) {
    if (!petsc.mult) petsc = *matrix->ops;
    matrix->ops->mult = multiply;
    matrix->ops->multadd = multiply_add;
    matrix->ops->multtranspose = multiply_transposed;
    matrix->ops->multtransposeadd = multiply_transposed_add;
    matrix->ops->sor = relax;
    matrix->ops->getdiagonalblock = get_diagonal_block;
    matrix->ops->assemblyend = end_assembly;
}
