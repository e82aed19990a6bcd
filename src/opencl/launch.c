#include "opencl/launch.h"

#include "core/integer.h"

#include <stdlib.h>
#include <string.h>

static const int64_t group_sizes[SCHEDULE_COUNT] = {
    [SCHEDULE_DESKTOP] = DESKTOP_GROUP_SIZE, [SCHEDULE_MOBILE] = 128, [SCHEDULE_CPU] = 1};

typedef struct kernel_call {
    struct kernel_call *next;
    opencl_program *program;
    int32_t operand_count;
    cl_mem handles[KERNEL_MAX_OPERANDS];
    int64_t offsets[KERNEL_MAX_OPERANDS];
    dlpi_memory *tables;
    bool wide, may_fault;
    kernel_range range;
    size_t param_bytes;
    uint8_t params[];
} kernel_call;

typedef struct workspace {
    struct workspace *next;
    dlpi_memory *memory;
} workspace;

typedef struct opencl_launch {
    dlpi_launch base;
    opencl_device *device;
    kernel_call *first, *last;
    workspace *workspaces;
    const char *refused;
    bool uses_scratch;
} opencl_launch;

bool dlpi_request_needs_wide(const kernel_request *request) {
    /* The margin lets a kernel step a little past the end before it compares. */
    for (int32_t i = 0; i < request->operand_count; i++)
        if (request->operands[i].memory && request->operands[i].memory->bytes > INT32_MAX - (1 << 20))
            return true;
    return false;
}

size_t dlpi_request_pack(const kernel_request *request, void *values, size_t count) {
    if (request->wide)
        return count * sizeof(int64_t);
    for (size_t i = 0; i < count; i++) {
        int64_t value = 0;
        memcpy(&value, (uint8_t *)values + i * sizeof value, sizeof value);
        const uint32_t narrow = (uint32_t)(value == REMAP_FILL ? INT32_MIN : value);
        memcpy((uint8_t *)values + i * sizeof narrow, &narrow, sizeof narrow);
    }
    return count * sizeof(int32_t);
}

static dlp_status run_call(opencl_device *device, const kernel_call *call, int64_t source_shift) {
    const opencl_api *api = &device->api;
    cl_kernel kernel = call->program->kernel;
    cl_uint argument = 0;
    for (int32_t i = 0; i < call->operand_count; i++) {
        /* Little-endian, so the first four bytes are the narrow value. */
        const int64_t offset = call->offsets[i] + (i == 0 ? source_shift : 0);
        /* The scratch may have grown since the call was made. */
        const cl_mem *handle =
            call->handles[i] ? &call->handles[i] : &((opencl_memory *)device->scratch)->handle;
        TRY(CL_CALL(api, SetKernelArg, kernel, argument++, sizeof(cl_mem), handle));
        TRY(CL_CALL(api, SetKernelArg, kernel, argument++, call->wide ? sizeof(int64_t) : sizeof(int32_t),
                    &offset));
    }
    /* Not every driver takes a null buffer, so a kernel without tables gets one that it never reads. */
    const cl_mem *tables = call->tables ? &((const opencl_memory *)call->tables)->handle : &call->handles[0];
    TRY(CL_CALL(api, SetKernelArg, kernel, argument++, sizeof(cl_mem), tables));
    TRY(CL_CALL(api, SetKernelArg, kernel, argument, call->param_bytes, call->params));
    device->may_have_faults |= call->may_fault;
    opencl_program *program = call->program;
    const bool is_watched = device->trace && !program->has_run;
    if (is_watched)
        TRY(CL_CALL(api, Finish, device->queue));
    if (device->trace)
        device->trace(device->trace_user, program->source->name,
                      is_watched ? DLP_TRACE_FIRST_LAUNCH : DLP_TRACE_LAUNCH);
    program->has_run = true;
    TRY(dlpi_opencl_enqueue(device, kernel, program->source->name, call->range));
    return is_watched ? CL_CALL(api, Finish, device->queue) : DLP_OK;
}

static dlp_status run(dlpi_launch *base) {
    const opencl_launch *launch = (opencl_launch *)base;
    dlp_stats *stats = &launch->device->base.stats;
    const int64_t earlier_launches = stats->launches;
    for (const kernel_call *call = launch->first; call; call = call->next)
        TRY(dlpi_within(call->program->source->name, run_call(launch->device, call, base->source_shift)));
    if (launch->refused) {
        stats->fallback_launches += stats->launches - earlier_launches;
        stats->refused_kernel = launch->refused;
    }
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    opencl_launch *launch = (opencl_launch *)base;
    while (launch->first) {
        kernel_call *call = launch->first;
        launch->first = call->next;
        if (call->tables)
            dlpi_opencl_memory.release(&launch->device->base, call->tables);
        free(call);
    }
    while (launch->workspaces) {
        workspace *held = launch->workspaces;
        launch->workspaces = held->next;
        if (held->memory)
            dlpi_opencl_memory.release(&launch->device->base, held->memory);
        free(held);
    }
    if (launch->uses_scratch && --launch->device->scratch_users == 0) {
        dlpi_opencl_memory.release(&launch->device->base, launch->device->scratch);
        launch->device->scratch = NULL;
    }
    free(launch);
}

dlp_status dlpi_launch_create(opencl_device *device, const char *refused, dlpi_launch **launch) {
    opencl_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (opencl_launch){.base = {.run = run, .destroy = destroy}, .device = device, .refused = refused};
    *launch = &made->base;
    return DLP_OK;
}

static dlp_status check_limits(const opencl_device *device, const kernel_request *request) {
    if ((request->wide || request->needs_int64) && !device->base.info.has_int64)
        return FAIL(DLP_UNSUPPORTED, "%s " NEEDS_INT64 " here, which %s lacks; use the device \"cpu\"",
                    request->source->name, device->base.info.name);
    const int64_t bytes =
        (int64_t)request->param_bytes + (2 * request->operand_count + 1) * (int64_t)sizeof(int64_t);
    if (bytes > device->profile.max_argument_bytes)
        return FAIL(DLP_UNSUPPORTED, "%s takes %" PRId64 " bytes of arguments, but %s allows %" PRId64,
                    request->source->name, bytes, device->base.info.name, device->profile.max_argument_bytes);
    return DLP_OK;
}

static kernel_range spread(const opencl_device *device, const kernel_request *request,
                           int64_t max_group_size) {
    int64_t size =
        request->group_size ? request->group_size : min_i64(group_sizes[device->schedule], max_group_size);
    while (request->team > 0 && (size & (size - 1)) != 0)
        size &= size - 1;
    const int64_t per_group = request->group_per_item ? 1 : size / clamp_i64(request->team, 1, size);
    return dlpi_opencl_range(device, ceil_div(request->items, per_group), size, request->work);
}

static dlp_status add(opencl_launch *launch, kernel_request *request) {
    opencl_device *device = launch->device;
    TRY(check_limits(device, request));
    dlpi_text_add(
        &request->definitions,
        "#define INDEX_BITS %d\n#define DESKTOP %d\n#define HAS_INT64 %d\n#define ROUNDS_DIVISION %d\n",
        request->wide ? 64 : 32, device->schedule == SCHEDULE_DESKTOP, device->base.info.has_int64,
        device->base.info.rounds_division);
    opencl_program *program = NULL;
    TRY(dlpi_opencl_program(device, request->source, &request->definitions, request->max_registers,
                            &program));
    const int64_t needed = max_i64(request->group_size, request->least_group_size);
    device->lacks_group_size = needed > program->max_group_size;
    if (device->lacks_group_size)
        return FAIL(DLP_UNSUPPORTED, "%s needs work-groups of %" PRId64 ", but may have %" PRId64,
                    request->source->name, needed, program->max_group_size);

    kernel_call *call = malloc(sizeof *call + request->param_bytes);
    if (!call)
        return NO_HOST_MEMORY("a launch");
    *call = (kernel_call){.program = program,
                          .operand_count = request->operand_count,
                          .wide = request->wide,
                          .may_fault = request->may_fault,
                          .range = spread(device, request, program->max_group_size),
                          .param_bytes = request->param_bytes};
    *(launch->last ? &launch->last->next : &launch->first) = call;
    launch->last = call;
    memcpy(call->params, request->params, request->param_bytes);
    for (int32_t i = 0; i < request->operand_count; i++) {
        const opencl_memory *memory = (const opencl_memory *)request->operands[i].memory;
        call->handles[i] = memory ? memory->handle : NULL;
        call->offsets[i] = request->operands[i].offset;
    }
    if (request->table_bytes > 0)
        TRY(dlpi_opencl_constant(device, request->tables, (int64_t)request->table_bytes, &call->tables));
    return DLP_OK;
}

dlp_status dlpi_launch_add(dlpi_launch *launch, kernel_request *request) {
    const dlp_status status = add((opencl_launch *)launch, request);
    dlpi_text_free(&request->definitions);
    return status;
}

dlp_status dlpi_launch_workspace(dlpi_launch *base, int64_t bytes, dlpi_memory **memory) {
    opencl_launch *launch = (opencl_launch *)base;
    const dlp_device_info *info = &launch->device->base.info;
    if (bytes > info->max_buffer_bytes)
        return FAIL(DLP_OUT_OF_MEMORY,
                    "a workspace of %" PRId64 " bytes is more than one buffer on %s can hold", bytes,
                    info->id);
    workspace *held = malloc(sizeof *held);
    if (!held)
        return NO_HOST_MEMORY("a launch");
    *held = (workspace){launch->workspaces, NULL};
    launch->workspaces = held;
    TRY(dlpi_opencl_memory.allocate(&launch->device->base, bytes, false, memory));
    held->memory = *memory;
    return DLP_OK;
}

dlp_status dlpi_launch_scratch(dlpi_launch *base, int32_t bytes) {
    opencl_launch *launch = (opencl_launch *)base;
    opencl_device *device = launch->device;
    if (!device->scratch || device->scratch->bytes < bytes) {
        dlpi_memory *grown = NULL;
        TRY(dlpi_opencl_memory.allocate(&device->base, bytes, false, &grown));
        if (device->scratch)
            dlpi_opencl_memory.release(&device->base, device->scratch);
        device->scratch = grown;
    }
    device->scratch_users += !launch->uses_scratch;
    launch->uses_scratch = true;
    return DLP_OK;
}
