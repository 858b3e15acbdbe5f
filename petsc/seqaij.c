#define _GNU_SOURCE
#include "seqaij.h"

#include <dlfcn.h>
#include <execinfo.h>

/* PETSc does not install the header of Mat_SeqAIJ, and its members move from version to version. No
 * public function gives a factor's arrays, or says who owns a matrix's. But two runs of members have
 * stayed together since 3.18, and a matrix made from arrays of our own shows where they are. */
typedef struct {
    PetscBool owns_lengths;
    PetscInt reallocations, longest_row;
    PetscBool keeps_pattern, ignores_zeros, owns_pattern, owns_values;
    Mat_CompressedRow compressed_rows;
    PetscInt entries;
    PetscInt *offsets, *columns, *pivots;
} PatternMembers;

typedef struct {
    PetscScalar *values, *solve_work;
    IS row_order, column_order, inverse_column_order;
    PetscBool pivots_in_blocks;
    Mat parent;
    void *submatrices;
    /* Subtypes on a GPU set these. For a plain matrix they are NULL, and free for us. */
    PetscErrorCode (*get)(Mat, PetscScalar **), (*restore)(Mat, PetscScalar **);
    PetscErrorCode (*get_read)(Mat, const PetscScalar **), (*restore_read)(Mat, const PetscScalar **);
    PetscErrorCode (*get_write)(Mat, PetscScalar **), (*restore_write)(Mat, PetscScalar **);
    PetscErrorCode (*get_csr)(Mat, const PetscInt **, const PetscInt **, PetscScalar **, PetscMemType *);
} ValueMembers;

static size_t pattern_offset, value_offset;

static PatternMembers *pattern_of(Mat matrix) {
    return (PatternMembers *)((char *)matrix->data + pattern_offset);
}

static ValueMembers *values_of(Mat matrix) {
    return (ValueMembers *)((char *)matrix->data + value_offset);
}

PetscInt seqaij_entries(Mat matrix) {
    return pattern_of(matrix)->entries;
}

haloscope_block seqaij_block(Mat matrix) {
    const PatternMembers *pattern = pattern_of(matrix);
    const PetscInt rows = matrix->rmap->n;
    const bool is_lu = matrix->factortype == MAT_FACTOR_ILU || matrix->factortype == MAT_FACTOR_LU;

    return (haloscope_block){
        .rows = (size_t)rows,
        .cols = (size_t)matrix->cmap->n,
        /* LU factors end with the pivot of the first row. */
        .entries = (size_t)(is_lu ? pattern->pivots[0] + 1 : pattern->offsets[rows]),
        .index_bytes = sizeof(PetscInt),
        .offsets = pattern->offsets,
        .columns = pattern->columns,
        .pivots = is_lu ? pattern->pivots : NULL,
        /* The cast lets a complex PETSc compile this. Registration keeps it from running there. */
        .values = (const double *)values_of(matrix)->values,
    };
}

void seqaij_orderings(Mat factor, IS *rows, IS *columns, PetscScalar **work) {
    *rows = values_of(factor)->row_order;
    *columns = values_of(factor)->column_order;
    *work = values_of(factor)->solve_work;
}

/* Three public functions hand out the values for writing. PETSc itself calls them, even for every
 * MatSetValues, and counts its own changes. So what matters is who called the public function. An
 * unwinder would be too slow to tell, but that return address is always at the same place on the stack. */
typedef struct {
    /* Where the public function calls our hook. */
    void *call_site;
    /* Where its own return address is, in words from the hook's frame. 0 until known. */
    size_t slot;
} Entry;

static Entry get_entry, get_write_entry, get_csr_entry;
static void *petsc_library;

static void locate_return_address(Entry *entry, void *call_site, void **frame) {
    enum { DEPTH = 6, LONGEST_FRAME = 256 };
    void *callers[DEPTH];
    const int depth = backtrace(callers, DEPTH);

    entry->call_site = call_site;
    for (int level = 0; level + 1 < depth; level++) {
        if (callers[level] != call_site) continue;
        for (size_t slot = 1; slot < LONGEST_FRAME && !entry->slot; slot++)
            if (frame[slot] == callers[level + 1]) entry->slot = slot;
    }
}

static bool is_petsc_itself(void *caller) {
    /* dladdr is slow, so the addresses that it has cleared are kept. */
    enum { KEPT = 61 };
    static void *cleared[KEPT];
    void **place = &cleared[(uintptr_t)caller % KEPT];
    Dl_info found;

    if (*place == caller) return true;
    if (!dladdr(caller, &found) || found.dli_fbase != petsc_library) return false;
    /* A Fortran program comes through stubs in PETSc's library, such as matseqaijgetarrayf90_. */
    if (found.dli_sname && strncmp(found.dli_sname, "matseqaijget", strlen("matseqaijget")) == 0) return false;
    *place = caller;
    return true;
}

/* A matrix without our hooks counts as exposed, so taking one away is the record. */
static void note_access(Mat matrix, Entry *entry, void *call_site, void **frame) {
    if (!entry->call_site) {
        locate_return_address(entry, call_site, frame);
        return;
    }
    /* At any other site, the public function was inlined into its caller. */
    void *caller = call_site == entry->call_site ? frame[entry->slot] : call_site;
    if (!is_petsc_itself(caller)) values_of(matrix)->get = NULL;
}

#define NOTE_ACCESS(matrix, entry) note_access(matrix, entry, __builtin_return_address(0), __builtin_frame_address(0))

static PetscErrorCode get(Mat matrix, PetscScalar **values) {
    NOTE_ACCESS(matrix, &get_entry);
    *values = values_of(matrix)->values;
    return 0;
}

static PetscErrorCode get_write(Mat matrix, PetscScalar **values) {
    NOTE_ACCESS(matrix, &get_write_entry);
    *values = values_of(matrix)->values;
    return 0;
}

static PetscErrorCode get_csr(Mat matrix, const PetscInt **offsets, const PetscInt **columns, PetscScalar **values,
                              PetscMemType *memory) {
    if (values) NOTE_ACCESS(matrix, &get_csr_entry);
    if (offsets) *offsets = pattern_of(matrix)->offsets;
    if (columns) *columns = pattern_of(matrix)->columns;
    if (values) *values = values_of(matrix)->values;
    if (memory) *memory = PETSC_MEMTYPE_HOST;
    return 0;
}

void seqaij_watch(Mat matrix) {
    values_of(matrix)->get = get;
    values_of(matrix)->get_write = get_write;
    values_of(matrix)->get_csr = get_csr;
}

bool seqaij_is_exposed(Mat matrix) {
    return !pattern_of(matrix)->owns_values || values_of(matrix)->get != get;
}

/* Where the struct holds this pointer, or 0. */
static size_t offset_of(Mat matrix, const void *pointer) {
    enum { WORDS = 32 };
    void *const *words = matrix->data;

    for (size_t word = 1; word < WORDS; word++)
        if (words[word] == pointer) return word * sizeof *words;
    return 0;
}

/* Tries the layout on a matrix that owns its arrays, and has the hooks find their callers' places. */
static PetscErrorCode try_layout(Mat own, bool *is_right) {
    const ValueMembers *members = values_of(own);
    PetscScalar *values;
    Dl_info petsc;

    PetscFunctionBegin;
    *is_right = pattern_of(own)->owns_values && !members->get && !members->get_write && !members->get_csr;
    if (!*is_right) PetscFunctionReturn(0);
    seqaij_watch(own);
    PetscCall(MatSeqAIJGetArray(own, &values));
    PetscCall(MatSeqAIJRestoreArray(own, &values));
    PetscCall(MatSeqAIJGetArrayWrite(own, &values));
    PetscCall(MatSeqAIJRestoreArrayWrite(own, &values));
    PetscCall(MatSeqAIJGetCSRAndMemType(own, NULL, NULL, &values, NULL));
    *is_right = get_entry.slot && get_write_entry.slot && get_csr_entry.slot && dladdr(get_entry.call_site, &petsc);
    if (*is_right) petsc_library = petsc.dli_fbase;
    PetscFunctionReturn(0);
}

PetscErrorCode seqaij_learn_layout(bool *is_found) {
    PetscInt offsets[] = {0, 2, 3}, columns[] = {0, 1, 1};
    PetscScalar values[] = {1, 2, 3};
    Mat lent, own;

    PetscFunctionBegin;
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 2, 2, offsets, columns, values, &lent));
    const size_t of_offsets = offset_of(lent, offsets);
    pattern_offset = of_offsets - offsetof(PatternMembers, offsets);
    value_offset = offset_of(lent, values);
    *is_found = of_offsets >= offsetof(PatternMembers, offsets) && value_offset > of_offsets &&
                pattern_of(lent)->columns == columns && pattern_of(lent)->entries == 3 &&
                !pattern_of(lent)->owns_values;
    if (*is_found) {
        PetscCall(MatDuplicate(lent, MAT_COPY_VALUES, &own));
        PetscCall(try_layout(own, is_found));
        PetscCall(MatDestroy(&own));
    }
    PetscCall(MatDestroy(&lent));
    PetscFunctionReturn(0);
}

/* The folded multiplication of wyhash. */
static uint64_t mix(uint64_t left, uint64_t right) {
    __uint128_t product = (__uint128_t)(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* No term waits for the one before, so this runs at the speed of memory. */
uint64_t hash_integers(uint64_t hash, const PetscInt *integers, size_t count) {
    const size_t words = count * sizeof *integers / sizeof hash;
    uint64_t key = mix(hash, count), sum = key;

    for (size_t at = 0; at < words; at++) {
        uint64_t word;
        memcpy(&word, (const char *)integers + at * sizeof word, sizeof word);
        key += 0xa0761d6478bd642f;
        sum += mix(key, word);
    }
    /* An odd count of 32-bit integers leaves the last one out of the words. */
    return count ? mix(sum, (uint64_t)integers[count - 1]) : sum;
}

uint64_t hash_pattern(const haloscope_block *block) {
    uint64_t hash = hash_integers(block->cols, block->offsets, block->rows + 1);

    if (block->pivots) hash = hash_integers(hash, block->pivots, block->rows + 1);
    return hash_integers(hash, block->columns, block->entries);
}
