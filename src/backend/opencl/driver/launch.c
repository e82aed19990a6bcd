#include "backend/opencl/driver/call.h"

#include "base/integer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static void pass(kernel_request *request, kernel_argument argument) {
    assert(request->argument_count < KERNEL_MAX_ARGUMENTS);
    request->arguments[request->argument_count++] = argument;
}

void dlpi_pass_input(kernel_request *request, const char *name, const dlpi_memory *memory, int64_t offset) {
    pass(request, (kernel_argument){ARGUMENT_INPUT, name, .memory = memory, .offset = offset});
}

void dlpi_pass_output(kernel_request *request, const char *name, const dlpi_memory *memory, int64_t offset) {
    pass(request, (kernel_argument){ARGUMENT_OUTPUT, name, .memory = memory, .offset = offset});
}

void dlpi_pass_image(kernel_request *request, const char *name, const dlpi_memory *memory, bool is_float16) {
    pass(request, (kernel_argument){ARGUMENT_IMAGE, name, .memory = memory, .bytes = is_float16 ? 2 : 4});
}

void dlpi_pass_table(kernel_request *request, const char *type, const char *name, const void *data,
                     size_t bytes) {
    pass(request, (kernel_argument){ARGUMENT_TABLE, name, .type = type, .data = data, .bytes = bytes});
}

void dlpi_pass_value(kernel_request *request, const char *type, const char *name, const void *data,
                     size_t bytes) {
    pass(request, (kernel_argument){ARGUMENT_VALUE, name, .type = type, .data = data, .bytes = bytes});
}

void dlpi_pass_overflow(kernel_request *request, const opencl_device *device, bool checks) {
    dlpi_text_add(&request->definitions, "#define CHECKS_OVERFLOW %d\n", checks);
    request->may_fault = checks;
    if (checks)
        dlpi_pass_output(request, "overflow", &device->base.fault_records,
                         offsetof(fault_record, has_overflowed));
}

bool dlpi_memory_is_large(const dlpi_memory *memory) {
    return memory->bytes > LARGE_MEMORY_BYTES || memory->lies_in_large;
}

bool dlpi_may_be_image(const opencl_device *device, const dlpi_memory *memory, int64_t width) {
    memory = memory ? memory : device->scratch;
    const bool is_placeholder = memory->space != memory->handle;
    return !memory->borrowed && !memory->lies_far && !dlpi_memory_is_large(memory) &&
           (memory->bytes + (is_placeholder ? NEAR_OFFSET_BYTES : 0)) / (4 * width) <=
               device->can.max_image_quads;
}

bool dlpi_request_needs_wide(const kernel_request *request) {
    for (int32_t i = 0; i < request->argument_count; i++)
        if (request->arguments[i].memory && dlpi_memory_is_large(request->arguments[i].memory))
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

static dlp_status run(dlpi_launch *base) {
    const opencl_launch *launch = (opencl_launch *)base;
    dlp_stats *stats = &launch->device->base.stats;
    const int64_t earlier_launches = stats->launches;
    for (const kernel_call *call = launch->first; call; call = call->next)
        TRY(dlpi_within(call->program->source->name,
                        dlpi_run_call(launch->device, call, base->source_shift)));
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
        for (int32_t i = 0; i < call->argument_count; i++)
            if (call->arguments[i].kind == ARGUMENT_TABLE && call->arguments[i].memory)
                dlpi_opencl_memory.release(&launch->device->base, (dlpi_memory *)call->arguments[i].memory);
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

static size_t argument_bytes(const kernel_request *request) {
    size_t bytes = 0;
    for (const kernel_argument *argument = request->arguments;
         argument < request->arguments + request->argument_count; argument++)
        bytes += argument->kind == ARGUMENT_VALUE
                     ? argument->bytes
                     : (argument->kind <= ARGUMENT_OUTPUT ? 2 : 1) * sizeof(int64_t);
    return bytes;
}

static void declare_arguments(kernel_request *request) {
    text_builder *text = &request->definitions;
    for (int32_t i = 0; i < request->argument_count; i++) {
        const kernel_argument *argument = &request->arguments[i];
        const char *lead = i == 0 ? "#define ARGUMENTS" : ",";
        if (argument->kind == ARGUMENT_TABLE)
            dlpi_text_add(text, "%s __global const %s *%s", lead, argument->type, argument->name);
        else if (argument->kind == ARGUMENT_IMAGE)
            dlpi_text_add(text, "%s __read_only image1d_buffer_t %s", lead, argument->name);
        else if (argument->kind == ARGUMENT_VALUE)
            dlpi_text_add(text, "%s const %s %s", lead, argument->type, argument->name);
        else
            dlpi_text_add(text, "%s %s(%s)", lead, argument->kind == ARGUMENT_INPUT ? "INPUT" : "OUTPUT",
                          argument->name);
    }
    for (int32_t i = 0; i < request->argument_count; i++) {
        const kernel_argument *argument = &request->arguments[i];
        dlpi_text_add(text, "%s %s", i == 0 ? "\n#define ARGUMENT_NAMES" : ",", argument->name);
        if (argument->kind <= ARGUMENT_OUTPUT)
            dlpi_text_add(text, ", %s_offset", argument->name);
    }
    dlpi_text_add(text, "\n");
}

static dlp_status keep_arguments(opencl_device *device, const kernel_request *request, kernel_call *call) {
    uint8_t *values = (uint8_t *)(call + 1);
    for (; call->argument_count < request->argument_count; call->argument_count++) {
        kernel_argument kept = request->arguments[call->argument_count];
        dlpi_memory *table = NULL;
        if (kept.kind == ARGUMENT_VALUE) {
            kept.data = memcpy(values, kept.data, kept.bytes);
            values += kept.bytes;
        } else if (kept.kind == ARGUMENT_TABLE && kept.bytes > 0) {
            TRY(dlpi_opencl_constant(device, kept.data, (int64_t)kept.bytes, &table));
            kept.memory = table;
        }
        call->arguments[call->argument_count] = kept;
    }
    return DLP_OK;
}

static dlp_status check_limits(const opencl_device *device, const kernel_request *request) {
    if ((request->wide || request->needs_int64) && !device->can.has_int64)
        return FAIL(DLP_UNSUPPORTED, "%s " NEEDS_INT64 " here, which %s lacks; use the device \"cpu\"",
                    request->source->name, device->base.info.name);
    const int64_t bytes = (int64_t)argument_bytes(request);
    if (bytes > device->can.max_argument_bytes)
        return FAIL(DLP_UNSUPPORTED, "%s takes %" PRId64 " bytes of arguments, but %s allows %" PRId64,
                    request->source->name, bytes, device->base.info.name, device->can.max_argument_bytes);
    return DLP_OK;
}

static dlp_status add(opencl_launch *launch, kernel_request *request) {
    opencl_device *device = launch->device;
    TRY(check_limits(device, request));
    if (request->may_fault)
        TRY(dlpi_opencl_expect_faults(device));
    declare_arguments(request);
    dlpi_text_add(
        &request->definitions,
        "#define INDEX_BITS %d\n#define DESKTOP %d\n#define HAS_INT64 %d\n#define ROUNDS_DIVISION %d\n"
        "#define FORCES_INLINING %d\n#define CONVERTS_HALVES %d\n",
        request->wide ? 64 : 32, device->can.schedule == SCHEDULE_DESKTOP, device->can.has_int64,
        device->can.rounds_division, !(device->can.faults & FAULT_FORCED_INLINING),
        device->can.has_float16 && (device->can.faults & FAULT_PRIVATE_HALVES));
    opencl_program *program = NULL;
    TRY(dlpi_opencl_program(device, request->source, &request->definitions, request->options, &program));
    const int64_t needed = max_i64(request->group_size, request->least_group_size);
    device->lacks_group_size = needed > program->max_group_size;
    if (device->lacks_group_size)
        return FAIL(DLP_UNSUPPORTED, "%s needs work-groups of %" PRId64 ", but may have %" PRId64,
                    request->source->name, needed, program->max_group_size);

    kernel_call *call = malloc(sizeof *call + argument_bytes(request));
    if (!call)
        return NO_HOST_MEMORY("a launch");
    *call =
        (kernel_call){.program = program,
                      .wide = request->wide,
                      .may_fault = request->may_fault,
                      .paths = request->paths,
                      .extent = {request->items,
                                 {request->outer_items[0], request->outer_items[1]},
                                 request->group_size,
                                 request->least_group_size,
                                 request->team,
                                 {request->group_shape[0], request->group_shape[1], request->group_shape[2]},
                                 request->group_per_item,
                                 request->work}};
    dlpi_spread_call(device, call, 0);
    *(launch->last ? &launch->last->next : &launch->first) = call;
    launch->last = call;
    return keep_arguments(device, request, call);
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

const opencl_launch *dlpi_as_opencl_launch(const dlpi_launch *base) {
    return base->run == run ? (const opencl_launch *)base : NULL;
}

bool dlpi_opencl_describe_groups(const dlpi_launch *base, group_facts *facts) {
    const opencl_launch *launch = dlpi_as_opencl_launch(base);
    if (!launch || launch->refused || launch->device->can.schedule == SCHEDULE_CPU)
        return false;
    *facts = (group_facts){0};
    for (const kernel_call *call = launch->first; call; call = call->next) {
        const opencl_program *program = call->program;
        const uint64_t parts[] = {facts->signature, (uint64_t)call->extent.items, (uint64_t)call->extent.team,
                                  dlpi_hash(program->source->name, strlen(program->source->name)),
                                  dlpi_hash(program->definitions, strlen(program->definitions))};
        facts->signature = dlpi_hash(parts, sizeof parts);
        if (!call->extent.group_size && !call->extent.group_shape[0] && call->extent.items > facts->items) {
            facts->kernel = program->source->name;
            facts->items = call->extent.items;
            facts->work =
                call->extent.work > 0 ? call->extent.work : 8.0 * ACCESS_WORK * (double)facts->items;
        }
    }
    return facts->kernel != NULL;
}

void dlpi_opencl_set_groups(dlpi_launch *base, int32_t group_size) {
    const opencl_launch *launch = (opencl_launch *)base;
    for (kernel_call *call = launch->first; call; call = call->next)
        dlpi_spread_call(launch->device, call, group_size);
}
