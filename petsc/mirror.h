/* What we keep beside one of PETSc's matrices. It is attached to the matrix, and goes with it. */

#ifndef HALOSCOPE_PETSC_MIRROR_H
#define HALOSCOPE_PETSC_MIRROR_H

#include "report.h"
#include "seqaij.h"
#include "settings.h"

/* One job on one block: its converted form, and the counts that decide whether to have one. */
typedef struct {
    haloscope_local *converted;
    /* Of the pattern that was converted. */
    uint64_t pattern;
    size_t bytes;
    /* The converted form has the block's present values. */
    bool is_current;
    /* The library has refused the block's present values. */
    bool is_refused;

    /* Calls in all, with the present values, and with the values before those. */
    long calls, present_calls, earlier_calls;
    /* All 0 until the block has been surveyed. */
    haloscope_estimate estimate;
    /* What a conversion at the start would have saved so far, in calls of PETSc's kernel. */
    double forgone;

    /* NULL without -mat_haloscope_view. */
    Account *account;
} Service;

/* Differs after any change to a sequential matrix that PETSc knows of. */
typedef struct {
    /* MatHeaderMerge can move a mirror to another matrix, whose state may be the same by chance. */
    PetscObjectId id;
    PetscObjectState state;
    /* PETSc may change a block of a distributed matrix, and count that on the whole matrix alone. */
    PetscObjectState state_of_whole;
} Stamp;

typedef PetscErrorCode Symbolic(Mat, Mat, IS, IS, const MatFactorInfo *);
typedef PetscErrorCode SymmetricSymbolic(Mat, Mat, IS, const MatFactorInfo *);

/* Of a factor, the methods that PETSc chose for it and that ours stand in for. */
typedef struct {
    Symbolic *ilu_symbolic;
    SymmetricSymbolic *icc_symbolic;
    PetscErrorCode (*numeric)(Mat, Mat, const MatFactorInfo *);
    PetscErrorCode (*solve)(Mat, Vec, Vec);
} FactorMethods;

/* Of a distributed matrix under `backend=`. */
typedef struct {
    haloscope_exchange *exchange;
    /* Takes the exchange's buffer as its array. */
    Vec ghosts;
    /* What the exchange was opened for, or refused for. */
    uint64_t ghost_hash;
    PetscObjectId ghost_block;
    bool was_assembled;
    long products;
} Halo;

typedef struct {
    Settings settings;
    /* What the services last saw. */
    Stamp seen;
    PetscObjectState state_of_whole;
    Service services[JOBS];
    /* The program has turned inodes off, which PETSc's list of them does not show. */
    bool has_inodes_off;
    FactorMethods factor;
    Halo halo;
} Mirror;

/* NULL if the matrix has none. */
PetscErrorCode mirror_find(Mat matrix, Mirror **mirror);

/* Makes one if there is none. It then gets these settings or, for NULL, those under the matrix's prefix. */
PetscErrorCode mirror_get(Mat matrix, const Settings *settings, Mirror **mirror);

/* Frees the matrix's mirror, if it has one. Collective. */
PetscErrorCode mirror_drop(Mat matrix);

PetscErrorCode service_drop_converted(Service *service);

/* Subtypes, such as seqaijcusparse, start as plain AIJ matrices and so inherit our methods. */
bool has_type(Mat matrix, MatType type);

#endif
