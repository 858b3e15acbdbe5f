/* The plug-in's options. */

#ifndef HALOSCOPE_PETSC_SETTINGS_H
#define HALOSCOPE_PETSC_SETTINGS_H

#include <petscsys.h>
#include <stdbool.h>

typedef struct {
    PetscBool eager, view, check;
    /* -mat_haloscope_options, and two things that it says. */
    char options[512];
    bool has_backend, is_on_gpu;
} Settings;

/* The options without a prefix, as settings_refresh last read them. */
extern Settings common_settings;

/* The ranks of PETSC_COMM_WORLD that share this one's memory and cores. */
extern int ranks_on_node;

/* Lists the options under -help, and counts the node's ranks. Collective. */
PetscErrorCode settings_start(void);

/* A program may set options of its own after PetscInitialize. */
PetscErrorCode settings_refresh(void);

/* The common settings, overridden by those under a matrix's prefix, which may be NULL. */
PetscErrorCode settings_under(const char *prefix, Settings *settings);

#endif
