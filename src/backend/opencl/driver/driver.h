/* What the runtime asks of the driver itself. Each void pointer stands for the OpenCL type of the same name.
 */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_DRIVER_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_DRIVER_H

#include "primitive/backend.h"

#define OPENCL_MAX_FLUSH_LAUNCHES 1024
#define OPENCL_MAX_BUILD_THREADS 16
#define OPENCL_MAX_LAUNCH_ITEMS (1 << 24)

/* The name may be NULL. */
dlp_status dlpi_opencl_check_schedule(const char *name);

/* Fills a zeroed list with the devices, best first, and its note. */
dlp_status dlpi_opencl_list(const dlp_context_options *options, dlp_device_list *list);

typedef struct opencl_handles {
    void *context, *device, *queue;
} opencl_handles;

opencl_handles dlpi_opencl_handles(const dlpi_device *base);
dlp_status dlpi_opencl_wrap(dlpi_device *base, void *handle, dlpi_memory **memory);

/* `events` is an array of events, and `event` the place for one. */
dlp_status dlpi_opencl_wait(dlpi_device *base, const void *events, int32_t count);
dlp_status dlpi_opencl_signal(dlpi_device *base, void *event);

#endif
