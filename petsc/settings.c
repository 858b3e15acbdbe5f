#include "settings.h"

#include "local.h"

#define EAGER "-mat_haloscope_eager"
#define VIEW "-mat_haloscope_view"
#define CHECK "-mat_haloscope_check"
#define OPTIONS "-mat_haloscope_options"

Settings common_settings;
int ranks_on_node = 1;

static PetscErrorCode read_over(const char *prefix, Settings *settings) {
    char options[sizeof settings->options] = "";

    PetscFunctionBegin;
    PetscCall(PetscOptionsGetBool(NULL, prefix, EAGER, &settings->eager, NULL));
    PetscCall(PetscOptionsGetBool(NULL, prefix, VIEW, &settings->view, NULL));
    PetscCall(PetscOptionsGetBool(NULL, prefix, CHECK, &settings->check, NULL));
    PetscCall(PetscOptionsGetString(NULL, prefix, OPTIONS, options, sizeof options, NULL));
    if (!options[0] || strcmp(options, settings->options) == 0) PetscFunctionReturn(0);
    const int status = haloscope_local_read_options(options, &settings->has_backend, &settings->is_on_gpu);
    PetscCheck(status == HALOSCOPE_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "-mat_haloscope_%s",
               haloscope_last_error());
    PetscCall(PetscStrncpy(settings->options, options, sizeof options));
    PetscFunctionReturn(0);
}

PetscErrorCode settings_refresh(void) {
    return read_over(NULL, &common_settings);
}

PetscErrorCode settings_under(const char *prefix, Settings *settings) {
    PetscFunctionBegin;
    *settings = common_settings;
    if (prefix) PetscCall(read_over(prefix, settings));
    PetscFunctionReturn(0);
}

PetscErrorCode settings_start(void) {
    Settings shown = {0};
    MPI_Comm node;

    PetscFunctionBegin;
    PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Haloscope's kernels for AIJ matrices", "Mat");
    PetscCall(PetscOptionsBool(EAGER, "Convert every matrix at its first use, whether or not that pays", NULL,
                               shown.eager, &shown.eager, NULL));
    PetscCall(PetscOptionsBool(VIEW, "Say at the end what was served, what that saved, and why not the rest", NULL,
                               shown.view, &shown.view, NULL));
    PetscCall(PetscOptionsBool(CHECK, "Check each row of every product against PETSc's values", NULL, shown.check,
                               &shown.check, NULL));
    PetscCall(PetscOptionsString(OPTIONS, "Such as format=AUTO,threads=2,backend=SHARED", NULL, "", shown.options,
                                 sizeof shown.options, NULL));
    PetscOptionsEnd();

    PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    PetscCallMPI(MPI_Comm_size(node, &ranks_on_node));
    PetscCallMPI(MPI_Comm_free(&node));
    PetscCall(settings_refresh());
    PetscFunctionReturn(0);
}
