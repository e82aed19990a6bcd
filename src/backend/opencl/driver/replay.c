#include "backend/opencl/driver/replay.h"

#include "backend/opencl/driver/call.h"

#include <stdlib.h>
#include <string.h>

/* Recorded kernels cannot follow a run's own record of faults, so they write one that is then copied there.
 * The record after that stays clear. */
#define STAGED_FAULTS (FAULT_RECORDS * sizeof(fault_record))

typedef struct binding {
    cl_mem handle;
    int64_t offset;
} binding;

typedef struct plan_replay {
    void *commands;
    cl_event last_run;
    bool is_plain; /* some launch cannot be recorded */
    bool may_fault, has_changed;
    int64_t launches;
    const char *last_kernel;
    /* What the last run was given. They are retained while there are commands, so no other buffer can get one
     * of these handles. */
    size_t count, capacity;
    binding *bindings;
} plan_replay;

static void drop_commands(const opencl_device *device, plan_replay *replay) {
    if (!replay->commands)
        return;
    device->setup.found.recorder.release(replay->commands);
    for (size_t i = 0; i < replay->capacity && replay->bindings[i].handle; i++)
        device->setup.api.ReleaseMemObject(replay->bindings[i].handle);
    if (replay->last_run)
        device->setup.api.ReleaseEvent(replay->last_run);
    replay->commands = NULL;
    replay->last_run = NULL;
}

static bool note_binding(const opencl_device *device, plan_replay *replay, binding now) {
    if (replay->count == replay->capacity) {
        const size_t capacity = 2 * replay->capacity + 64;
        binding *grown = realloc(replay->bindings, capacity * sizeof *grown);
        if (!grown)
            return false;
        memset(grown + replay->count, 0, (capacity - replay->count) * sizeof *grown);
        replay->bindings = grown;
        replay->capacity = capacity;
    }
    binding *before = &replay->bindings[replay->count++];
    if (before->handle != now.handle || before->offset != now.offset) {
        drop_commands(device, replay);
        replay->has_changed = true;
        *before = now;
    }
    return true;
}

/* A kernel that is cut up needs a flush after each part. */
static bool note_call(const opencl_device *device, plan_replay *replay, const kernel_call *call) {
    bool good = memcmp(call->range.groups, call->range.groups_per_launch, sizeof call->range.groups) == 0;
    replay->may_fault |= call->may_fault;
    for (const kernel_argument *argument = call->arguments;
         good && argument < call->arguments + call->argument_count; argument++) {
        const dlpi_memory *memory = argument->memory ? argument->memory : device->scratch;
        if (argument->kind <= ARGUMENT_OUTPUT && memory != &device->base.fault_records)
            good = note_binding(device, replay, (binding){memory->handle, memory->handle_offset});
    }
    return good;
}

// NOLINTNEXTLINE(misc-no-recursion): a launch's steps have none of their own
static bool note_launches(const opencl_device *device, plan_replay *replay, const dlpi_launch *launch) {
    bool good = true;
    for (; good && launch; launch = launch->next) {
        const opencl_launch *own = dlpi_as_opencl_launch(launch);
        good = launch->steps ? note_launches(device, replay, launch->steps) : own && !own->refused;
        for (const kernel_call *call = own ? own->first : NULL; good && call; call = call->next)
            good = note_call(device, replay, call);
    }
    return good;
}

static dlp_status record(opencl_device *device, plan_replay *replay, dlpi_launch *first) {
    const command_recorder *recorder = &device->setup.found.recorder;
    cl_int result = CL_SUCCESS;
    void *commands = recorder->create(1, &device->queue, NULL, &result);
    TRY(dlpi_opencl_check(result, "CreateCommandBufferKHR"));
    replay->commands = commands;
    for (size_t i = 0; i < replay->count; i++)
        device->setup.api.RetainMemObject(replay->bindings[i].handle);
    const dlp_stats stats = device->base.stats;
    const int64_t own_record = device->base.fault_records.handle_offset;
    device->base.fault_records.handle_offset = STAGED_FAULTS;
    device->recording = (open_recording){.commands = commands};
    dlp_status status = DLP_OK;
    for (dlpi_launch *launch = first; status == DLP_OK && launch; launch = launch->next)
        status = launch->run(launch);
    replay->launches = device->base.stats.launches - stats.launches;
    replay->last_kernel = device->base.stats.last_kernel;
    device->recording = (open_recording){0};
    device->base.fault_records.handle_offset = own_record;
    device->base.stats.launches = stats.launches;
    return status == DLP_OK ? dlpi_opencl_check(recorder->finalize(commands), "FinalizeCommandBufferKHR")
                            : status;
}

static dlp_status copy_faults(const opencl_device *device, size_t from, size_t to) {
    cl_mem records = device->base.fault_records.handle;
    return CL_CALL(&device->setup.api, EnqueueCopyBuffer, device->queue, records, records, from, to,
                   sizeof(fault_record), 0, NULL, NULL);
}

static dlp_status enqueue(opencl_device *device, plan_replay *replay) {
    if (replay->last_run)
        device->setup.api.ReleaseEvent(replay->last_run);
    replay->last_run = NULL;
    TRY(dlpi_opencl_check(
        device->setup.found.recorder.enqueue(0, NULL, replay->commands, 0, NULL, &replay->last_run),
        "EnqueueCommandBufferKHR"));
    device->base.stats.launches += replay->launches;
    device->base.stats.last_kernel = replay->last_kernel;
    device->base.stats.paths_taken |= DLP_PATH_RECORDED_QUEUES;
    device->backlog.unflushed++;
    if (!replay->may_fault)
        return DLP_OK;
    device->base.may_have_faulted = true;
    TRY(copy_faults(device, STAGED_FAULTS, (size_t)device->base.fault_records.handle_offset));
    return copy_faults(device, STAGED_FAULTS + sizeof(fault_record), STAGED_FAULTS);
}

/* Not every driver takes a command buffer again before that. */
static bool has_finished(const opencl_device *device, const plan_replay *replay) {
    cl_int state = CL_COMPLETE;
    return !replay->last_run ||
           (device->setup.api.GetEventInfo(replay->last_run, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                           &state, NULL) == CL_SUCCESS &&
            state == CL_COMPLETE);
}

dlp_status dlpi_opencl_replay(dlpi_device *base, dlpi_launch *first, void **state, bool *has_run) {
    opencl_device *device = (opencl_device *)base;
    *has_run = false;
    if (!(device->can.usual_paths & DLP_PATH_RECORDED_QUEUES))
        return DLP_OK;
    if (!*state)
        *state = calloc(1, sizeof(plan_replay));
    plan_replay *replay = *state;
    if (!replay || replay->is_plain)
        return DLP_OK;
    replay->count = 0;
    replay->has_changed = false;
    replay->is_plain = !note_launches(device, replay, first) || replay->count == 0;
    if (replay->is_plain || replay->has_changed || !has_finished(device, replay))
        return DLP_OK;
    if (!replay->commands && record(device, replay, first) != DLP_OK) {
        dlpi_opencl_log(device, DLP_LOG_WARNING, "a plan is not recorded, because %s", dlp_last_error());
        drop_commands(device, replay);
        replay->is_plain = true;
        return DLP_OK;
    }
    *has_run = true;
    return enqueue(device, replay);
}

void dlpi_opencl_release_replay(dlpi_device *base, void *state) {
    plan_replay *replay = state;
    if (!replay)
        return;
    drop_commands((opencl_device *)base, replay);
    free(replay->bindings);
    free(replay);
}
