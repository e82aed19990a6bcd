/* Keeps the queue moving and bounded, whatever the caller does. */
#include "opencl/device.h"

#include "core/integer.h"

#include <math.h>

/* The work that one compute unit of the slowest GPU of its kind should do in a quarter of a second. That is
 * about a fifth of the peak of a small Mali's core, and of a small desktop card's unit. */
#define INTEGRATED_UNIT_WORK 0x1p28
#define DISCRETE_UNIT_WORK 0x1p31

enum {
    /* Mobile drivers start nothing until they are flushed. */
    LAUNCHES_PER_FLUSH = 16,
    /* Drivers hold commands, and memory released meanwhile, until the host waits. At each marker the host
     * waits for the one before, so the device always has a stretch of work left. */
    LAUNCHES_PER_MARKER = 1024,
    RELEASED_BYTES_PER_MARKER = 128 << 20,
};

dlp_status dlpi_opencl_flush(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    if (device->backlog.unflushed == 0)
        return DLP_OK;
    device->backlog.unflushed = 0;
    return CL_CALL(&device->api, Flush, device->queue);
}

static void restart_backlog(opencl_device *device, cl_event marker) {
    if (device->backlog.marker)
        device->api.ReleaseEvent(device->backlog.marker);
    device->backlog = (queue_backlog){.marker = marker};
}

dlp_status dlpi_opencl_finish(dlpi_device *base) {
    opencl_device *device = (opencl_device *)base;
    restart_backlog(device, NULL);
    TRY(CL_CALL(&device->api, Finish, device->queue));
    return dlpi_opencl_report_faults(device);
}

static dlp_status bound_backlog(opencl_device *device) {
    queue_backlog *backlog = &device->backlog;
    if (backlog->launches < LAUNCHES_PER_MARKER && backlog->released_bytes < RELEASED_BYTES_PER_MARKER)
        return DLP_OK;
    cl_event marker = NULL;
    TRY(CL_CALL(&device->api, EnqueueMarkerWithWaitList, device->queue, 0, NULL, &marker));
    dlp_status status = CL_CALL(&device->api, Flush, device->queue);
    if (status == DLP_OK && backlog->marker)
        status = CL_CALL(&device->api, WaitForEvents, 1, &backlog->marker);
    restart_backlog(device, marker);
    return status;
}

kernel_range dlpi_opencl_range(const opencl_device *device, int64_t groups, int64_t group_size, double work) {
    const dlp_device_info *info = &device->base.info;
    int64_t most = max_i64(device->launch_items / group_size, 1);
    /* A processor has no watchdog, and a launch of fewer groups than units would be no shorter. */
    const double allowed =
        info->compute_units * (info->shares_host_memory ? INTEGRATED_UNIT_WORK : DISCRETE_UNIT_WORK);
    if (!device->profile.is_cpu && work > allowed)
        most = min_i64(most, (int64_t)fmax((double)groups * allowed / work, info->compute_units));
    return (kernel_range){groups, group_size,
                          groups > most ? ceil_div(groups, ceil_div(groups, most)) : most};
}

dlp_status dlpi_opencl_enqueue(opencl_device *device, cl_kernel kernel, const char *name,
                               kernel_range range) {
    for (int64_t first = 0; first < range.groups; first += range.groups_per_launch) {
        TRY(bound_backlog(device));
        const size_t offset = (size_t)(first * range.group_size);
        const size_t global =
            (size_t)(min_i64(range.groups - first, range.groups_per_launch) * range.group_size);
        const size_t local = (size_t)range.group_size;
        TRY(CL_CALL(&device->api, EnqueueNDRangeKernel, device->queue, kernel, 1, first ? &offset : NULL,
                    &global, &local, 0, NULL, NULL));
        dlpi_count_launch(&device->base, name);
        device->backlog.launches++;
        if (++device->backlog.unflushed >= LAUNCHES_PER_FLUSH || range.groups > range.groups_per_launch)
            TRY(dlpi_opencl_flush(&device->base));
    }
    return DLP_OK;
}
