/* What the plug-in tells the user. Times are kept for this alone, and decide nothing. */

#ifndef HALOSCOPE_PETSC_REPORT_H
#define HALOSCOPE_PETSC_REPORT_H

#include <petscsys.h>

#include "local.h"

/* Prints on the first rank of `comm`, the first time that this line of code is reached. */
#define NOTICE_ONCE(comm, format, ...)                                                               \
    do {                                                                                             \
        static bool is_said;                                                                         \
        if (!is_said) PetscCall(PetscFPrintf(comm, stderr, "haloscope: " format "\n", __VA_ARGS__)); \
        is_said = true;                                                                              \
    } while (0)

/* One line of -mat_haloscope_view: one job on all the blocks of one size. */
typedef struct {
    haloscope_job job;
    size_t rows, cols, entries;
    long our_calls, petsc_calls;
    double our_seconds, petsc_seconds, preparing_seconds;
    /* PETSc's first call may include a set-up, so it is left out of the mean. */
    double first_petsc_seconds;
    char layout[256];
    /* Why the latest call that PETSc served was left to it. */
    char reason[256];
} Account;

/* NULL if there are too many different ones. */
Account *report_account(haloscope_job job, const haloscope_block *block);

/* A call on a block too small for an account. */
void report_small_call(void);

/* The converted blocks now take so many more bytes, or fewer. */
void report_memory(double more_bytes);

/* Prints the view, if it was asked for. For PetscRegisterFinalize. */
PetscErrorCode report_print(void);

#endif
