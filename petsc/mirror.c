#include "mirror.h"

#include "notice.h"

#if defined(PETSC_USE_64BIT_INDICES)
#define CREATE haloscope_create_64
#else
#define CREATE haloscope_create
#endif

static const char key[] = "haloscope_mirror";
static PetscLogEvent convert_event, update_event, multiply_event;

PetscErrorCode mirror_register_events(void) {
    PetscFunctionBegin;
    PetscCall(PetscLogEventRegister("HaloscopeConvert", MAT_CLASSID, &convert_event));
    PetscCall(PetscLogEventRegister("HaloscopeUpdate", MAT_CLASSID, &update_event));
    PetscCall(PetscLogEventRegister("HaloscopeMult", MAT_CLASSID, &multiply_event));
    PetscFunctionReturn(0);
}

static PetscErrorCode drop_copy(Mirror *mirror) {
    PetscFunctionBegin;
    PetscCheck(!haloscope_destroy(&mirror->copy), mirror->comm, PETSC_ERR_LIB, "%s", haloscope_last_error());
    PetscFunctionReturn(0);
}

static PetscErrorCode destroy(void *mirror) {
    PetscFunctionBegin;
    PetscCall(drop_copy(mirror));
    PetscCall(PetscFree(mirror));
    PetscFunctionReturn(0);
}

/* Later versions pass the pointer's address, and disagree on its type. */
#if PETSC_VERSION_GE(3, 23, 0)
#define SET_DESTROY(container) PetscContainerSetCtxDestroy(container, (PetscCtxDestroyFn *)destroy_at)
static PetscErrorCode destroy_at(void **mirror) {
    return destroy(*mirror);
}
#else
#define SET_DESTROY(container) PetscContainerSetUserDestroy(container, destroy)
#endif

static PetscErrorCode read_options(const char *prefix, Mirror *mirror) {
    char options[sizeof mirror->options] = "";

    PetscFunctionBegin;
    PetscCall(PetscOptionsGetString(NULL, prefix, "-mat_haloscope_options", options, sizeof options, NULL));
    if (options[0]) PetscCall(PetscStrncpy(mirror->options, options, sizeof options));
    PetscCall(PetscOptionsGetBool(NULL, prefix, "-mat_haloscope_view", &mirror->view, NULL));
    PetscCall(PetscOptionsGetBool(NULL, prefix, "-mat_haloscope_check", &mirror->check, NULL));
    PetscCall(
        PetscOptionsGetBool(NULL, prefix, "-mat_haloscope_collective_changes", &mirror->collective_changes, NULL));
    PetscFunctionReturn(0);
}

/* Gives the matrix a mirror without a copy, whose stamp is no matrix's. */
static PetscErrorCode attach(Mat matrix, Mirror **attached) {
    Mirror *mirror;
    PetscContainer container;
    PetscBool is_distributed;
    const char *prefix;

    PetscFunctionBegin;
    PetscCall(PetscNew(&mirror));
    PetscCall(MatGetOptionsPrefix(matrix, &prefix));
    PetscCall(read_options(NULL, mirror));
    if (prefix) PetscCall(read_options(prefix, mirror));
    PetscCall(aij_is_distributed(matrix, &is_distributed));
    mirror->is_diagonal_block = (PetscBool)(is_distributed && !mirror->options[0]);
    mirror->comm = mirror->is_diagonal_block ? PETSC_COMM_SELF : PetscObjectComm((PetscObject)matrix);

    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
    PetscCall(PetscContainerSetPointer(container, mirror));
    PetscCall(SET_DESTROY(container));
    PetscCall(PetscObjectCompose((PetscObject)matrix, key, (PetscObject)container));
    PetscCall(PetscContainerDestroy(&container));
    *attached = mirror;
    PetscFunctionReturn(0);
}

PetscErrorCode mirror_drop(Mat matrix) {
    return PetscObjectCompose((PetscObject)matrix, key, NULL);
}

/* A mistake in the options is the user's to mend. Other refusals leave the product to PETSc. */
static PetscErrorCode settle(Mirror *mirror, int status) {
    PetscFunctionBegin;
    if (status == HALOSCOPE_SUCCESS) PetscFunctionReturn(0);
    PetscCheck(status != HALOSCOPE_ERROR_OPTIONS, mirror->comm, PETSC_ERR_ARG_WRONG, "-mat_haloscope_options: %s",
               haloscope_last_error());
    PetscCheck(status != HALOSCOPE_ERROR_INTERNAL, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", haloscope_last_error());
    NOTICE_ONCE(mirror->comm, "PETSc's own product is used for a matrix, after %s", haloscope_last_error());
    PetscCall(drop_copy(mirror));
    PetscFunctionReturn(0);
}

/* The casts let a complex PETSc compile this. Registration keeps it from running there. */
static PetscErrorCode convert(const Csr *csr, void *context) {
    Mirror *mirror = context;

    PetscFunctionBegin;
    PetscCall(drop_copy(mirror));
    mirror->flops = PetscMax(2.0 * csr->offsets[csr->rows] - csr->rows, 0);
    PetscCall(settle(mirror, CREATE(mirror->comm, csr->rows, csr->cols, csr->offsets, csr->columns,
                                    (const double *)csr->values, mirror->options, &mirror->copy)));
    PetscFunctionReturn(0);
}

static PetscErrorCode update(const Csr *csr, void *context) {
    Mirror *mirror = context;
    return settle(mirror, haloscope_update(mirror->copy, (const double *)csr->values));
}

static PetscErrorCode view(Mat matrix, const Mirror *mirror) {
    char line[1024];
    PetscInt rows, cols;

    PetscFunctionBegin;
    PetscCall(MatGetSize(matrix, &rows, &cols));
    PetscCheck(!haloscope_describe(mirror->copy, line, sizeof line), PETSC_COMM_SELF, PETSC_ERR_LIB, "%s",
               haloscope_last_error());
    PetscCall(PetscPrintf(PetscObjectComm((PetscObject)matrix),
                          "haloscope: of a %" PetscInt_FMT " x %" PetscInt_FMT " matrix, rank 0 %s %s%s\n", rows, cols,
                          mirror->is_diagonal_block ? "has a diagonal block of" : "has", line,
                          mirror->is_diagonal_block ? "; halo by PETSc" : ""));
    PetscFunctionReturn(0);
}

/* Makes it true on all the ranks that share the copy, if it is on any. */
static PetscErrorCode on_any_rank(const Mirror *mirror, int *is_true) {
    PetscFunctionBegin;
    if (!mirror->is_diagonal_block)
        PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, is_true, 1, MPI_INT, MPI_LOR, mirror->comm));
    PetscFunctionReturn(0);
}

static PetscErrorCode follow_change(Mat matrix, Mirror *mirror) {
    Mat source = matrix;
    uint64_t pattern;

    PetscFunctionBegin;
    if (mirror->is_diagonal_block) PetscCall(MatMPIAIJGetSeqAIJ(matrix, &source, NULL, NULL));
    PetscCall(aij_count_retrievals(matrix));
    PetscCall(aij_hash_pattern(source, &pattern));
    int is_new = pattern != mirror->pattern;
    PetscCall(on_any_rank(mirror, &is_new));
    if (!is_new && !mirror->copy) PetscFunctionReturn(0);

    PetscLogEvent event = is_new ? convert_event : update_event;
    PetscCall(PetscLogEventBegin(event, matrix, 0, 0, 0));
    PetscCall(aij_lend_rows(source, (PetscBool)is_new, is_new ? convert : update, mirror));
    PetscCall(PetscLogEventEnd(event, matrix, 0, 0, 0));
    mirror->pattern = pattern;
    if (is_new && mirror->view && mirror->copy) PetscCall(view(matrix, mirror));
    PetscFunctionReturn(0);
}

PetscErrorCode mirror_of(Mat matrix, Mirror **found) {
    PetscContainer container;
    Mirror *mirror;
    Stamp stamp;

    PetscFunctionBegin;
    /* Operations that rebuild a matrix in place keep its methods, and drop what was attached to it. */
    PetscCall(PetscObjectQuery((PetscObject)matrix, key, (PetscObject *)&container));
    if (container) PetscCall(PetscContainerGetPointer(container, (void **)&mirror));
    else PetscCall(attach(matrix, &mirror));

    PetscCall(aij_stamp(matrix, &stamp));
    int has_changed = memcmp(&stamp, &mirror->stamp, sizeof stamp) != 0;
    /* One rank alone may have changed its blocks, and all must follow it together. */
    if (!mirror->collective_changes) PetscCall(on_any_rank(mirror, &has_changed));
    if (has_changed) PetscCall(follow_change(matrix, mirror));
    mirror->stamp = stamp;
    *found = mirror;
    PetscFunctionReturn(0);
}

PetscErrorCode mirror_multiply(const Mirror *mirror, Vec x, Vec y) {
    const PetscScalar *x_values;
    PetscScalar *y_values;

    PetscFunctionBegin;
    PetscCall(PetscLogEventBegin(multiply_event, x, y, 0, 0));
    PetscCall(VecGetArrayRead(x, &x_values));
    PetscCall(VecGetArrayWrite(y, &y_values));
    int status = haloscope_multiply(mirror->copy, 1, (const double *)x_values, 0, (double *)y_values);
    PetscCall(VecRestoreArrayWrite(y, &y_values));
    PetscCall(VecRestoreArrayRead(x, &x_values));
    PetscCall(PetscLogFlops(mirror->flops));
    PetscCall(PetscLogEventEnd(multiply_event, x, y, 0, 0));
    PetscCheck(status == HALOSCOPE_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", haloscope_last_error());
    PetscFunctionReturn(0);
}
