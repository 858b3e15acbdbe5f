#include "mirror.h"

static const char key[] = "haloscope_mirror";

bool has_type(Mat matrix, MatType type) {
    const char *name = ((PetscObject)matrix)->type_name;
    return name && strcmp(name, type) == 0;
}

PetscErrorCode service_drop_converted(Service *service) {
    PetscFunctionBegin;
    CALL_HALOSCOPE(haloscope_local_destroy(&service->converted));
    report_memory(-(double)service->bytes);
    service->bytes = 0;
    service->is_current = false;
    PetscFunctionReturn(0);
}

static PetscErrorCode destroy(void *pointer) {
    Mirror *mirror = pointer;

    PetscFunctionBegin;
    for (int job = 0; job < JOBS; job++) PetscCall(service_drop_converted(&mirror->services[job]));
    CALL_HALOSCOPE(haloscope_exchange_close(&mirror->halo.exchange));
    PetscCall(VecDestroy(&mirror->halo.ghosts));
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

PetscErrorCode mirror_find(Mat matrix, Mirror **mirror) {
    PetscContainer container;

    PetscFunctionBegin;
    *mirror = NULL;
    PetscCall(PetscObjectQuery((PetscObject)matrix, key, (PetscObject *)&container));
    if (container) PetscCall(PetscContainerGetPointer(container, (void **)mirror));
    PetscFunctionReturn(0);
}

PetscErrorCode mirror_get(Mat matrix, const Settings *settings, Mirror **mirror) {
    PetscContainer container;

    PetscFunctionBegin;
    PetscCall(mirror_find(matrix, mirror));
    if (*mirror) PetscFunctionReturn(0);
    PetscCall(PetscNew(mirror));
    if (settings) (*mirror)->settings = *settings;
    else PetscCall(settings_under(((PetscObject)matrix)->prefix, &(*mirror)->settings));

    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
    PetscCall(PetscContainerSetPointer(container, *mirror));
    PetscCall(SET_DESTROY(container));
    PetscCall(PetscObjectCompose((PetscObject)matrix, key, (PetscObject)container));
    PetscCall(PetscContainerDestroy(&container));
    PetscFunctionReturn(0);
}

PetscErrorCode mirror_drop(Mat matrix) {
    return PetscObjectCompose((PetscObject)matrix, key, NULL);
}
