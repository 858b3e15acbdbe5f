#include "call.h"

#include "sor.h"

/* With fewer entries, a call takes a few microseconds, and there is nothing to save. */
enum { LEAST_ENTRIES = 10000 };
/* Our block SOR wins by streaming better, so only on values that outgrow a core's own cache. */
enum { LEAST_BLOCK_SOR_ENTRIES = 250000 };
/* A survey costs up to half a call, so a matrix that is used less often gets none. */
enum { CALLS_BEFORE_SURVEY = 4 };

static PetscLogEvent convert_event, update_event, job_events[JOBS];

PetscErrorCode call_register_events(void) {
    PetscFunctionBegin;
    PetscCall(PetscLogEventRegister("HaloscopeConvert", MAT_CLASSID, &convert_event));
    PetscCall(PetscLogEventRegister("HaloscopeUpdate", MAT_CLASSID, &update_event));
    PetscCall(PetscLogEventRegister("HaloscopeMult", MAT_CLASSID, &job_events[PRODUCT]));
    PetscCall(PetscLogEventRegister("HaloscopeSOR", MAT_CLASSID, &job_events[POINT_SOR]));
    PetscCall(PetscLogEventRegister("HaloscopeSolve", MAT_CLASSID, &job_events[LU_SOLVE]));
    job_events[TRANSPOSED_PRODUCT] = job_events[PRODUCT];
    job_events[BLOCK_SOR] = job_events[POINT_SOR];
    job_events[CHOLESKY_SOLVE] = job_events[LU_SOLVE];
    PetscFunctionReturn(0);
}

static void leave_to_petsc(Service *service, const char *reason) {
    if (service->account) snprintf(service->account->reason, sizeof service->account->reason, "%s", reason);
}

/* If the matrix has changed, marks every converted form as stale, and starts the counts anew. */
static void follow_changes(Mat matrix, Mirror *mirror) {
    const Stamp now = {((PetscObject)matrix)->id, ((PetscObject)matrix)->state, mirror->state_of_whole};

    if (memcmp(&now, &mirror->seen, sizeof now) == 0) return;
    mirror->seen = now;
    for (Service *service = mirror->services; service < mirror->services + JOBS; service++) {
        service->is_current = service->is_refused = false;
        if (service->present_calls == 0) continue;
        /* The old values would have cost an update, unless they had too few calls to get one. */
        const double saved = (double)service->present_calls * service->estimate.saving;
        service->forgone -= PetscMin(saved, service->estimate.update);
        service->earlier_calls = service->present_calls;
        service->present_calls = 0;
    }
}

/* Takes the library's answer. After a refusal, PETSc serves until the matrix changes. */
static PetscErrorCode settle(Service *service, const Settings *settings, int status) {
    PetscFunctionBegin;
    if (status == HALOSCOPE_SUCCESS) PetscFunctionReturn(0);
    PetscCheck(status != HALOSCOPE_ERROR_INTERNAL, PETSC_COMM_SELF, PETSC_ERR_LIB, "haloscope: %s", haloscope_last_error());
    /* The message starts with the name of the library's function. */
    const char *cause = strchr(haloscope_last_error(), ' ') + 1;
    leave_to_petsc(service, cause);
    if (settings->options[0]) NOTICE_ONCE(PETSC_COMM_WORLD, "a matrix is left to PETSc, because %s", cause);
    service->is_refused = true;
    service->forgone = 0;
    PetscCall(service_drop_converted(service));
    PetscFunctionReturn(0);
}

/* The rule of ski rental: pay for a conversion once doing without has cost as much. Nobody knows how
 * many calls are still to come, and so at worst we lose what the conversion cost. */
static PetscErrorCode decide(const Call *call, Service *service, bool *does_pay) {
    haloscope_estimate *estimate = &service->estimate;

    PetscFunctionBegin;
    *does_pay = false;
    leave_to_petsc(service, "it has had too few calls to repay a conversion");
    if (service->calls < CALLS_BEFORE_SURVEY) PetscFunctionReturn(0);
    if (estimate->saving == 0) {
        const char *options = call->settings->options;
        const int status = haloscope_local_estimate(call->job, &call->block, options, ranks_on_node, estimate);
        PetscCall(settle(service, call->settings, status));
        if (service->is_refused) PetscFunctionReturn(0);
        service->forgone = (double)(service->present_calls - 1) * estimate->saving;
    }
    service->forgone += estimate->saving;

    /* The present values will probably get as many calls as those before them did. */
    const long expected_calls = PetscMax(service->present_calls, service->earlier_calls);
    if ((double)expected_calls * estimate->saving < estimate->update) {
        if (service->earlier_calls > 0) leave_to_petsc(service, "its values change too often");
        PetscFunctionReturn(0);
    }
    *does_pay = service->converted || service->forgone >= estimate->conversion;
    PetscFunctionReturn(0);
}

static PetscErrorCode convert(const Call *call, Service *service) {
    haloscope_block block = call->block;
    PetscInt *heights = NULL;

    PetscFunctionBegin;
    PetscCall(PetscLogEventBegin(convert_event, call->matrix, 0, 0, 0));
    service->pattern = hash_pattern(&block);
    if (call->job == BLOCK_SOR) PetscCall(sor_list_nodes(call->matrix, &block.nodes, &heights));
    block.node_heights = heights;
    const int status =
        haloscope_local_create(call->job, &block, call->settings->options, ranks_on_node, &service->converted);
    PetscCall(PetscFree(heights));
    PetscCall(PetscLogEventEnd(convert_event, call->matrix, 0, 0, 0));
    PetscCall(settle(service, call->settings, status));
    PetscFunctionReturn(0);
}

/* Gives the converted form the new values, or drops it if the pattern has changed too. */
static PetscErrorCode update(const Call *call, Service *service) {
    PetscFunctionBegin;
    PetscCall(PetscLogEventBegin(update_event, call->matrix, 0, 0, 0));
    if (hash_pattern(&call->block) == service->pattern) {
        PetscCall(settle(service, call->settings, haloscope_local_update(service->converted, &call->block)));
    } else {
        PetscCall(service_drop_converted(service));
        service->estimate = (haloscope_estimate){0};
        service->forgone = 0;
    }
    PetscCall(PetscLogEventEnd(update_event, call->matrix, 0, 0, 0));
    PetscFunctionReturn(0);
}

static PetscErrorCode note_layout(Service *service) {
    char layout[sizeof service->account->layout];
    size_t bytes;

    PetscFunctionBegin;
    CALL_HALOSCOPE(haloscope_local_describe(service->converted, layout, sizeof layout, &bytes));
    report_memory((double)bytes - (double)service->bytes);
    service->bytes = bytes;
    if (service->account) memcpy(service->account->layout, layout, sizeof layout);
    PetscFunctionReturn(0);
}

/* Converts or updates, if that pays. */
static PetscErrorCode prepare(const Call *call, Service *service) {
    const bool is_eager = call->settings->eager;
    bool does_pay = true;

    PetscFunctionBegin;
    if (!is_eager) PetscCall(decide(call, service, &does_pay));
    if (!does_pay) PetscFunctionReturn(0);
    if (service->converted) {
        PetscCall(update(call, service));
        if (is_eager && !service->converted && !service->is_refused) PetscCall(convert(call, service));
    } else {
        PetscCall(convert(call, service));
    }
    service->is_current = service->converted != NULL;
    if (service->is_current) PetscCall(note_layout(service));
    PetscFunctionReturn(0);
}

static const char *find_obstacle(const Call *call) {
    Mat matrix = call->matrix;
    const bool is_factor = call->job == LU_SOLVE || call->job == CHOLESKY_SOLVE;

    if (!is_factor && !has_type(matrix, MATSEQAIJ)) return "its type is a subtype of aij";
    if (!is_factor && seqaij_is_exposed(matrix)) return "the program has a pointer to its values";
    if (call->settings->eager) return NULL;
    /* As in the off-diagonal block of most matrices. PETSc skips empty rows already. */
    if (call->block.entries < call->block.rows) return "most of its rows are empty";
    if (call->job == BLOCK_SOR && call->block.entries < LEAST_BLOCK_SOR_ENTRIES) return "it fits in the cache";
    return NULL;
}

PetscErrorCode call_begin(Mat matrix, haloscope_job job, const char *obstacle, Call *call) {
    const bool is_small = seqaij_entries(matrix) < LEAST_ENTRIES;
    Mirror *mirror;

    PetscFunctionBegin;
    *call = (Call){.matrix = matrix, .job = job};
    /* A program may have millions of small matrices, so they get a mirror only if options may be about them. */
    if (is_small && !common_settings.eager && !((PetscObject)matrix)->prefix) PetscCall(mirror_find(matrix, &mirror));
    else PetscCall(mirror_get(matrix, NULL, &mirror));
    if (!mirror || matrix->rmap->n == 0 || (is_small && !mirror->settings.eager)) {
        report_small_call();
        PetscFunctionReturn(0);
    }

    Service *service = &mirror->services[job];
    call->settings = &mirror->settings;
    call->block = seqaij_block(matrix);
    follow_changes(matrix, mirror);
    if (mirror->settings.view && service->present_calls == 0) service->account = report_account(job, &call->block);
    call->account = service->account;
    service->calls++;
    service->present_calls++;

    if (!obstacle) obstacle = find_obstacle(call);
    const double began = MPI_Wtime();
    if (obstacle) leave_to_petsc(service, obstacle);
    else if (!service->is_current && !service->is_refused) PetscCall(prepare(call, service));
    if (!obstacle && service->is_current) call->converted = service->converted;
    call->began = MPI_Wtime();
    if (call->account) call->account->preparing_seconds += call->began - began;
    if (call->converted) PetscCall(PetscLogEventBegin(job_events[job], matrix, 0, 0, 0));
    PetscFunctionReturn(0);
}

PetscErrorCode call_end(const Call *call, PetscLogDouble flops) {
    Account *account = call->account;

    PetscFunctionBegin;
    if (call->converted) {
        PetscCall(PetscLogFlops(PetscMax(flops, 0)));
        PetscCall(PetscLogEventEnd(job_events[call->job], call->matrix, 0, 0, 0));
    }
    if (!account) PetscFunctionReturn(0);
    const double seconds = MPI_Wtime() - call->began;
    if (call->converted) {
        account->our_calls++;
        account->our_seconds += seconds;
    } else {
        account->petsc_calls++;
        if (account->petsc_calls == 1) account->first_petsc_seconds = seconds;
        else account->petsc_seconds += seconds;
    }
    PetscFunctionReturn(0);
}
