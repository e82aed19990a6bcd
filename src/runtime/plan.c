#include "runtime/runtime.h"

#include "base/error.h"
#include "base/float_mode.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct launch_name {
    const dlpi_launch *launch;
    const char *name;
    struct launch_name *earlier;
} launch_name;

struct dlp_plan {
    dlp_context *context;
    dlpi_launch *first, *last;
    dlpi_launch **chain_start; /* the link to the first launch of a chain that is being recorded */
    buffer_use *uses;          /* each holds its buffer */
    size_t use_count, use_capacity;
    launch_name *names;
    void *replay; /* the back end's */
};

static dlp_status blame(const dlp_plan *plan, const dlpi_launch *launch, dlp_status status) {
    for (const launch_name *named = plan ? plan->names : NULL; named; named = named->earlier)
        if (named->launch == launch)
            return dlpi_within(named->name, status);
    return status;
}

/* `plan` and `is_cancelled` may be NULL. */
static dlp_status run_each(const dlp_plan *plan, dlpi_launch *launch, _Atomic bool *is_cancelled) {
    for (; launch; launch = launch->next) {
        if (is_cancelled && *is_cancelled && atomic_exchange(is_cancelled, false))
            return FAIL(DLP_CANCELLED, "cancelled");
        const dlp_status status = launch->run(launch);
        if (status != DLP_OK)
            return blame(plan, launch, status);
    }
    return DLP_OK;
}

/* `plan` is NULL for launches that run only once. */
static dlp_status run_launches(dlp_context *context, dlpi_launch *first, const buffer_use *uses, size_t count,
                               dlp_plan *plan, _Atomic bool *is_cancelled) {
    dlpi_device *device = context->device;
    for (size_t i = 0; context->has_imported && i < count; i++)
        TRY(dlpi_check_acquired(uses[i].buffer));
    if (!device->backend->flush) {
        const dlp_status status = run_each(plan, first, is_cancelled);
        if (status == DLP_OVERFLOW && context->faults.overflow_watcher)
            *context->faults.overflow_watcher = true;
        return status;
    }
    dlpi_poll_loans(context, false);
    TRY(dlpi_faults_before_run(context));
    context->has_queued_work = true;
    bool has_run = false;
    dlp_status status = plan ? device->backend->replays->run(device, first, &plan->replay, &has_run) : DLP_OK;
    if (status == DLP_OK && !has_run)
        status = run_each(plan, first, NULL);
    TRY(dlpi_faults_after_run(context, uses, count));
    return status == DLP_OK ? device->backend->flush(device) : status;
}

/* A host device meets a fault while the launch runs. */
static bool name_launch(dlp_plan *plan, const dlpi_launch *launch) {
    const char *name = plan->context->faults.node;
    if (!name || plan->context->device->backend->flush)
        return true;
    launch_name *named = malloc(sizeof *named);
    if (named) {
        *named = (launch_name){launch, name, plan->names};
        plan->names = named;
    }
    return named != NULL;
}

static dlp_status record(dlp_plan *plan, dlpi_launch *launch, const buffer_use *uses, int32_t count) {
    const size_t needed = plan->use_count + (size_t)count;
    if (needed > plan->use_capacity) {
        buffer_use *grown = realloc(plan->uses, 2 * needed * sizeof *grown);
        if (!grown) {
            launch->destroy(launch);
            return NO_HOST_MEMORY("a plan");
        }
        plan->uses = grown;
        plan->use_capacity = 2 * needed;
    }
    for (int32_t i = 0; i < count; i++) {
        uses[i].buffer->holders++;
        plan->uses[plan->use_count++] = uses[i];
    }
    *(plan->last ? &plan->last->next : &plan->first) = launch;
    plan->last = launch;
    return name_launch(plan, launch) ? DLP_OK : NO_HOST_MEMORY("a plan");
}

/* A launch reads before it writes. */
static void put_reads_first(buffer_use *uses, int32_t count) {
    for (int32_t i = 0, reads = 0; i < count; i++) {
        if (uses[i].is_written)
            continue;
        const buffer_use read = uses[i];
        uses[i] = uses[reads];
        uses[reads++] = read;
    }
}

dlp_status dlpi_run_now(dlp_context *context, dlpi_launch *launch, const buffer_use *uses, int32_t count) {
    return run_launches(context, launch, uses, (size_t)count, NULL, NULL);
}

dlp_status dlpi_submit(dlp_context *context, dlpi_launch *launch, buffer_use *uses, int32_t count) {
    put_reads_first(uses, count);
    dlpi_apply_tuned_groups(context->device, &context->tunings, launch);
    if (context->recording)
        return record(context->recording, launch, uses, count);
    const dlp_status status = dlpi_run_now(context, launch, uses, count);
    launch->destroy(launch);
    return status;
}

void dlp_private_begin_chain(dlp_context *context) {
    dlp_plan *plan = context->recording;
    plan->chain_start = plan->last ? &plan->last->next : &plan->first;
}

void dlp_private_end_chain(dlp_context *context, int32_t count) {
    dlp_plan *plan = context->recording;
    dlpi_device *device = context->device;
    for (const dlpi_launch *launch = *plan->chain_start; launch; launch = launch->next)
        count--;
    dlpi_launch *chain =
        count == 0 && device->backend->chain ? device->backend->chain(device, *plan->chain_start) : NULL;
    if (chain)
        *plan->chain_start = plan->last = chain;
}

const dlpi_launch *dlpi_first_launch(const dlp_plan *plan) {
    return plan->first;
}

bool dlp_private_is_recording(const dlp_context *context) {
    return context->recording != NULL;
}

static dlp_status begin(dlp_context *context) {
    REQUIRE_POINTER(context);
    if (context->recording)
        return INVALID("a plan is already being recorded");
    context->recording = calloc(1, sizeof *context->recording);
    if (!context->recording)
        return NO_HOST_MEMORY("a plan");
    context->recording->context = context;
    context->holders++;
    return DLP_OK;
}

dlp_status dlp_plan_begin(dlp_context *context) {
    return dlpi_within("plan_begin", begin(context));
}

static dlp_status end(dlp_context *context, dlp_plan **plan) {
    REQUIRE_POINTER(plan);
    *plan = NULL;
    REQUIRE_POINTER(context);
    if (!context->recording)
        return INVALID("no plan is being recorded");
    *plan = context->recording;
    context->recording = NULL;
    return DLP_OK;
}

dlp_status dlp_plan_end(dlp_context *context, dlp_plan **plan) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("plan_end", end(context, plan));
}

static dlp_status record_work(dlp_context *context, dlp_work_callback *work, void *user, dlp_plan **plan) {
    TRY(begin(context));
    dlp_status status = work(user, context);
    if (status == DLP_OK && !context->recording)
        status = INVALID("plan_record: the work ended the recording");
    *plan = status == DLP_OK ? context->recording : NULL;
    if (status != DLP_OK)
        dlp_plan_release(context->recording);
    context->recording = NULL;
    return status;
}

dlp_status dlpi_rehearse(dlp_context *context, dlp_work_callback *work, void *user, dlp_plan **plan) {
    dlpi_device *device = context->device;
    const backend_table *backend = device->backend;
    if (backend->defer_builds)
        backend->defer_builds(device);
    const dlp_status status = record_work(context, work, user, plan);
    if (backend->stop_deferring && backend->stop_deferring(device) > 0) {
        dlp_plan_release(*plan);
        *plan = NULL;
    }
    return status;
}

static dlp_status check_work(const dlp_context *context, dlp_work_callback *work, dlp_plan **plan) {
    REQUIRE_POINTER(plan);
    *plan = NULL;
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(work);
    return context->recording ? INVALID("a plan is already being recorded") : DLP_OK;
}

/* The work's own messages need no prefix. */
dlp_status dlp_plan_record(dlp_context *context, dlp_work_callback *work, void *user, dlp_plan **plan) {
    USE_DEFAULT_FLOAT_MODE();
    TRY(dlpi_within("plan_record", check_work(context, work, plan)));
    TRY(dlpi_rehearse(context, work, user, plan));
    if (*plan)
        return DLP_OK;
    context->device->backend->build_deferred(context->device);
    return record_work(context, work, user, plan);
}

static dlp_status run(dlp_plan *plan, _Atomic bool *is_cancelled) {
    REQUIRE_POINTER(plan);
    const dlp_context *context = plan->context;
    if (context->recording)
        return INVALID("another plan is being recorded");
    for (size_t i = 0; context->mapped_buffers > 0 && i < plan->use_count; i++)
        if (plan->uses[i].buffer->mapping)
            return INVALID("one of the plan's buffers is mapped");
    return run_launches(plan->context, plan->first, plan->uses, plan->use_count, plan, is_cancelled);
}

dlp_status dlp_private_plan_run(dlp_plan *plan, _Atomic bool *is_cancelled) {
    USE_DEFAULT_FLOAT_MODE();
    return run(plan, is_cancelled);
}

dlp_status dlp_plan_run(dlp_plan *plan) {
    return dlpi_within("plan_run", dlp_private_plan_run(plan, NULL));
}

void dlp_plan_release(dlp_plan *plan) {
    if (!plan)
        return;
    if (plan->replay)
        plan->context->device->backend->replays->release(plan->context->device, plan->replay);
    dlpi_destroy_launches(plan->first);
    for (size_t i = 0; i < plan->use_count; i++)
        dlp_buffer_release(plan->uses[i].buffer);
    dlpi_context_drop(plan->context);
    while (plan->names) {
        launch_name *last = plan->names;
        plan->names = last->earlier;
        free(last);
    }
    free(plan->uses);
    free(plan);
}
