/* Counts the plug-in's work, through the events that -log_view prints. */

#include <petscsys.h>

/* PetscLogDefaultBegin must have been called. */
static inline int count_of(const char *name) {
    PetscLogEvent event;
    PetscEventPerfInfo info;
    PetscCallAbort(PETSC_COMM_SELF, PetscLogEventGetId(name, &event));
    PetscCallAbort(PETSC_COMM_SELF, PetscLogEventGetPerfInfo(0, event, &info));
    return info.count;
}
