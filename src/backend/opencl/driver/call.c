/* Shapes one kernel's work-groups, binds its arguments, and queues it. */
#include "backend/opencl/driver/call.h"

#include "base/integer.h"

#include <assert.h>

static const int64_t group_sizes[SCHEDULE_COUNT] = {
    [SCHEDULE_DESKTOP] = DESKTOP_GROUP_SIZE, [SCHEDULE_MOBILE] = 128, [SCHEDULE_CPU] = 1};

static kernel_range spread_shaped(const device_capabilities *can, const call_extent *extent,
                                  int64_t max_group_size) {
    kernel_range range = {0};
    int64_t room = max_group_size;
    static const int32_t by_importance[LAUNCH_AXES] = {2, 0, 1};
    for (int32_t i = 0; i < LAUNCH_AXES; i++) {
        const int32_t axis = by_importance[i];
        int64_t size = extent->group_shape[axis];
        while (size > 1 && size > min_i64(room, can->max_group_shape[axis]))
            size /= 2;
        room /= size;
        range.group_shape[axis] = size;
        range.groups[axis] =
            ceil_div(axis == 0 ? extent->items : extent->outer_items[axis - 1], axis == 2 ? 1 : size);
    }
    return range;
}

static kernel_range spread_flat(const call_extent *extent, int64_t wanted, int64_t max_group_size) {
    int64_t size = extent->group_size ? extent->group_size
                                      : max_i64(min_i64(wanted, max_group_size), extent->least_group_size);
    while (extent->team > 0 && (size & (size - 1)) != 0)
        size &= size - 1;
    const int64_t per_group = extent->group_per_item ? 1 : size / clamp_i64(extent->team, 1, size);
    return (kernel_range){{size, 1, 1},
                          .groups = {ceil_div(extent->items, per_group), max_i64(extent->outer_items[0], 1),
                                     max_i64(extent->outer_items[1], 1)}};
}

void dlpi_spread_call(const opencl_device *device, kernel_call *call, int32_t group_size) {
    const int64_t most = call->program->max_group_size;
    /* Kernels have local memory for no more than this, whatever a stored winner says. */
    const int64_t wanted =
        min_i64(group_size ? group_size : group_sizes[device->can.schedule], DESKTOP_GROUP_SIZE);
    call->range = call->extent.group_shape[0] ? spread_shaped(&device->can, &call->extent, most)
                                              : spread_flat(&call->extent, wanted, most);
    dlpi_opencl_cut_range(device, call->extent.work, &call->range);
}

static dlp_status bind_arguments(opencl_device *device, cl_kernel kernel, const kernel_call *call,
                                 int64_t source_shift) {
    const opencl_api *api = &device->setup.api;
    const dlpi_memory *memory = NULL;
    cl_uint place = 0;
    for (const kernel_argument *argument = call->arguments; argument < call->arguments + call->argument_count;
         argument++) {
        if (argument->kind == ARGUMENT_VALUE) {
            TRY(CL_CALL(api, SetKernelArg, kernel, place++, argument->bytes, argument->data));
            continue;
        }
        if (argument->kind == ARGUMENT_IMAGE) {
            cl_mem image = NULL;
            TRY(dlpi_opencl_image(device, argument->memory ? argument->memory : device->scratch,
                                  argument->bytes, &image));
            TRY(CL_CALL(api, SetKernelArg, kernel, place++, sizeof(cl_mem), &image));
            continue;
        }
        /* Not every driver takes a null buffer, so an empty table gets the one before it, and is never read.
         */
        if (argument->memory || argument->kind != ARGUMENT_TABLE)
            memory = argument->memory ? argument->memory : device->scratch;
        assert(memory && memory->handle);
        TRY(CL_CALL(api, SetKernelArg, kernel, place++, sizeof(cl_mem), &memory->handle));
        if (argument->kind == ARGUMENT_TABLE)
            continue;
        /* Little-endian, so the first four bytes are the 32-bit value. */
        const int64_t offset = dlpi_remap_add(
            argument->offset, memory->handle_offset + (argument == call->arguments ? source_shift : 0));
        TRY(CL_CALL(api, SetKernelArg, kernel, place++, call->wide ? sizeof(int64_t) : sizeof(int32_t),
                    &offset));
    }
    return DLP_OK;
}

/* PoCL 3.1 reads a recorded kernel's arguments only when it runs, so each call gets a kernel object of its
 * own. */
static dlp_status record_call(opencl_device *device, const kernel_call *call, int64_t source_shift) {
    const char *name = call->program->source->name;
    cl_int result = CL_SUCCESS;
    cl_kernel kernel = device->setup.api.CreateKernel(call->program->kernels_program, name, &result);
    TRY(dlpi_opencl_check(result, "CreateKernel"));
    dlp_status status = bind_arguments(device, kernel, call, source_shift);
    if (status == DLP_OK)
        status = dlpi_opencl_enqueue(device, kernel, name, &call->range);
    device->setup.api.ReleaseKernel(kernel);
    return status;
}

dlp_status dlpi_run_call(opencl_device *device, const kernel_call *call, int64_t source_shift) {
    const opencl_api *api = &device->setup.api;
    if (device->recording.commands)
        return record_call(device, call, source_shift);
    TRY(bind_arguments(device, call->program->kernel, call, source_shift));
    device->base.may_have_faulted |= call->may_fault;
    device->base.stats.paths_taken |= call->paths;
    opencl_program *program = call->program;
    const bool is_watched = device->setup.trace && !program->has_run;
    if (is_watched)
        TRY(CL_CALL(api, Finish, device->queue));
    if (device->setup.trace)
        device->setup.trace(device->setup.trace_user, program->source->name,
                            is_watched ? DLP_TRACE_FIRST_LAUNCH : DLP_TRACE_LAUNCH);
    program->has_run = true;
    TRY(dlpi_opencl_enqueue(device, program->kernel, program->source->name, &call->range));
    return is_watched ? CL_CALL(api, Finish, device->queue) : DLP_OK;
}
