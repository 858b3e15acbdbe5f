#include "report.h"

#include "settings.h"

enum { MOST_ACCOUNTS = 256, MOST_LINES = 40 };

static Account accounts[MOST_ACCOUNTS];
static int account_count;
static bool has_overflowed;
static long small_calls;
static double bytes, most_bytes;

Account *report_account(haloscope_job job, const haloscope_block *block) {
    for (Account *known = accounts; known < accounts + account_count; known++) {
        const bool is_same_size = known->rows == block->rows && known->cols == block->cols;
        if (known->job == job && is_same_size && known->entries == block->entries) return known;
    }
    if (account_count == MOST_ACCOUNTS) {
        has_overflowed = true;
        return NULL;
    }
    accounts[account_count] = (Account){.job = job, .rows = block->rows, .cols = block->cols, .entries = block->entries};
    return &accounts[account_count++];
}

void report_small_call(void) {
    if (common_settings.view) small_calls++;
}

void report_memory(double more_bytes) {
    bytes += more_bytes;
    most_bytes = PetscMax(most_bytes, bytes);
}

static double seconds_in(const Account *account) {
    return account->our_seconds + account->petsc_seconds + account->first_petsc_seconds;
}

static int by_falling_time(const void *left, const void *right) {
    return (seconds_in(left) < seconds_in(right)) - (seconds_in(left) > seconds_in(right));
}

/* The mean of PETSc's calls, or 0 if it served too few to say. */
static double petsc_call_seconds(const Account *account) {
    return account->petsc_calls > 1 ? account->petsc_seconds / (double)(account->petsc_calls - 1) : 0;
}

static void print_account(const Account *account) {
    static const char *const names[JOBS] = {"products",  "transposed products", "SOR",
                                            "block SOR", "ILU solves",          "ICC solves"};
    const long calls = account->our_calls + account->petsc_calls;

    printf("haloscope: %s, %zu x %zu with %zu entries: ", names[account->job], account->rows, account->cols,
           account->entries);
    if (account->our_calls == 0) {
        printf("left all %ld to PETSc, because %s\n", calls, account->reason);
        return;
    }
    printf("served %ld of %ld", account->our_calls, calls);
    if (petsc_call_seconds(account) > 0)
        printf(", %.2f times as fast", petsc_call_seconds(account) * (double)account->our_calls / account->our_seconds);
    printf(", from %s\n", account->layout);
}

static void print_totals(void) {
    double saved = 0, spent = 0;
    long uncompared = 0;

    for (const Account *account = accounts; account < accounts + account_count; account++) {
        const double petsc_call = petsc_call_seconds(account);
        if (petsc_call > 0) saved += petsc_call * (double)account->our_calls - account->our_seconds;
        else uncompared += account->our_calls;
        spent += account->preparing_seconds;
    }
    if (uncompared > 0)
        printf("haloscope: the time saved leaves out %ld calls, for which PETSc's kernel was never timed\n", uncompared);
    printf("haloscope: on rank 0, time saved %.3f s, time spent on converting and updating %.3f s, memory %.1f MB\n",
           saved, spent, most_bytes / 1e6);
}

PetscErrorCode report_print(void) {
    /* Under a matrix's prefix, the option leaves accounts and no common setting. */
    const bool is_asked = common_settings.view || account_count > 0;

    if (!is_asked || PetscGlobalRank != 0) return 0;
    qsort(accounts, (size_t)account_count, sizeof *accounts, by_falling_time);
    for (int line = 0; line < PetscMin(account_count, MOST_LINES); line++) print_account(&accounts[line]);
    if (account_count > MOST_LINES) printf("haloscope: and %d more that took less time\n", account_count - MOST_LINES);
    if (has_overflowed) printf("haloscope: blocks after the first %d sizes were not counted\n", MOST_ACCOUNTS);
    if (small_calls > 0) printf("haloscope: left %ld calls to PETSc, because their matrices are small\n", small_calls);
    if (small_calls == 0 && account_count == 0)
        printf("haloscope: nothing was served, because the program multiplied no matrix of the type aij\n");
    print_totals();
    fflush(stdout);
    return 0;
}
