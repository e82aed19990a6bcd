/* Keeps the queue moving and bounded, whatever the caller does. */
#include "backend/opencl/driver/device.h"

#include "base/integer.h"

#include <math.h>

/* The work that one compute unit of the slowest GPU of its kind should do in a quarter of a second. That is
 * about a fifth of the peak of a small Mali's core, and of a small desktop card's unit. */
#define INTEGRATED_UNIT_WORK 0x1p28
#define DISCRETE_UNIT_WORK 0x1p31

enum {
    /* Drivers hold commands, and memory released meanwhile, until the host waits. At each marker the host
     * waits for the one before, so the device always has a stretch of work left. */
    LAUNCHES_PER_MARKER = 1024,
    RELEASED_BYTES_PER_MARKER = 128 << 20,
    /* NVIDIA's hardware takes no more along the second and third axes. */
    MOST_OUTER_GROUPS = 65535,
};

dlp_status dlpi_opencl_flush(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    if (device->backlog.unflushed == 0)
        return DLP_OK;
    device->backlog.unflushed = 0;
    return CL_CALL(&device->setup.api, Flush, device->queue);
}

static void restart_backlog(opencl_device *device, cl_event marker) {
    if (device->backlog.marker)
        device->setup.api.ReleaseEvent(device->backlog.marker);
    device->backlog = (queue_backlog){.marker = marker};
    device->released_bytes = 0;
}

dlp_status dlpi_opencl_finish(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    restart_backlog(device, NULL);
    return CL_CALL(&device->setup.api, Finish, device->queue);
}

static dlp_status bound_backlog(opencl_device *device) {
    queue_backlog *backlog = &device->backlog;
    if (backlog->launches < LAUNCHES_PER_MARKER && device->released_bytes < RELEASED_BYTES_PER_MARKER)
        return DLP_OK;
    cl_event marker = NULL;
    TRY(CL_CALL(&device->setup.api, EnqueueMarkerWithWaitList, device->queue, 0, NULL, &marker));
    dlp_status status = CL_CALL(&device->setup.api, Flush, device->queue);
    if (status == DLP_OK && backlog->marker)
        status = CL_CALL(&device->setup.api, WaitForEvents, 1, &backlog->marker);
    restart_backlog(device, marker);
    return status;
}

void dlpi_opencl_cut_range(const opencl_device *device, double work, kernel_range *range) {
    const device_capabilities *can = &device->can;
    const double groups = (double)range->groups[0] * (double)range->groups[1] * (double)range->groups[2];
    int64_t most = max_i64(device->setup.launch_items /
                               (range->group_shape[0] * range->group_shape[1] * range->group_shape[2]),
                           1);
    /* A processor has no watchdog, and a launch of fewer groups than units would be no shorter. */
    const double allowed =
        can->compute_units * (can->shares_host_memory ? INTEGRATED_UNIT_WORK : DISCRETE_UNIT_WORK);
    if (!can->is_processor && work > allowed)
        most = (int64_t)fmin((double)most, fmax(groups * allowed / work, can->compute_units));
    for (int32_t axis = 0; axis < LAUNCH_AXES; axis++) {
        const int64_t count = max_i64(range->groups[axis], 1);
        const int64_t room = clamp_i64(most, 1, axis == 0 ? INT64_MAX : MOST_OUTER_GROUPS);
        range->groups_per_launch[axis] = ceil_div(count, ceil_div(count, room));
        most /= range->groups_per_launch[axis];
    }
}

/* `first` is the first group along each axis. */
static dlp_status enqueue_part(opencl_device *device, cl_kernel kernel, const kernel_range *range,
                               const int64_t first[LAUNCH_AXES]) {
    size_t local[LAUNCH_AXES];
    size_t offset[LAUNCH_AXES];
    size_t global[LAUNCH_AXES];
    cl_uint axes = 1;
    for (int32_t axis = 0; axis < LAUNCH_AXES; axis++) {
        local[axis] = (size_t)range->group_shape[axis];
        offset[axis] = (size_t)first[axis] * local[axis];
        global[axis] =
            (size_t)min_i64(range->groups[axis] - first[axis], range->groups_per_launch[axis]) * local[axis];
        axes = range->groups[axis] > 1 || local[axis] > 1 ? (cl_uint)axis + 1 : axes;
    }
    open_recording *recording = &device->recording;
    if (recording->commands) {
        const cl_uint before = recording->last_point;
        const bool follows = recording->has_kernel;
        recording->has_kernel = true;
        return dlpi_opencl_check(device->setup.found.recorder.add_kernel(
                                     recording->commands, NULL, NULL, kernel, axes, NULL, global, local,
                                     follows, follows ? &before : NULL, &recording->last_point, NULL),
                                 "CommandNDRangeKernelKHR");
    }
    const bool has_offset = first[0] > 0 || first[1] > 0 || first[2] > 0;
    return CL_CALL(&device->setup.api, EnqueueNDRangeKernel, device->queue, kernel, axes,
                   has_offset ? offset : NULL, global, local, 0, NULL, NULL);
}

dlp_status dlpi_opencl_enqueue(opencl_device *device, cl_kernel kernel, const char *name,
                               const kernel_range *range) {
    int64_t parts[LAUNCH_AXES];
    for (int32_t axis = 0; axis < LAUNCH_AXES; axis++)
        parts[axis] = ceil_div(range->groups[axis], range->groups_per_launch[axis]);
    const int64_t count = parts[0] * parts[1] * parts[2];
    for (int64_t part = 0; part < count; part++) {
        const int64_t first[LAUNCH_AXES] = {part % parts[0] * range->groups_per_launch[0],
                                            part / parts[0] % parts[1] * range->groups_per_launch[1],
                                            part / parts[0] / parts[1] * range->groups_per_launch[2]};
        TRY(bound_backlog(device));
        TRY(enqueue_part(device, kernel, range, first));
        dlpi_count_launch(&device->base, name);
        device->backlog.launches++;
        if (++device->backlog.unflushed >= device->setup.flush_launches || count > 1)
            TRY(dlpi_opencl_flush(&device->base));
    }
    return DLP_OK;
}
