/* The OpenCL back end, as the runtime sees it: no OpenCL type appears here. */
#ifndef DLPRIM_OPENCL_OPENCL_H
#define DLPRIM_OPENCL_OPENCL_H

#include "primitive/backend.h"

#define OPENCL_BEST_GPU (-1)
#define OPENCL_MAX_BUILD_THREADS 16
#define OPENCL_MAX_LAUNCH_ITEMS (1 << 24)

/* The name may be NULL. */
dlp_status dlpi_opencl_check_schedule(const char *name);

/* Fills a zeroed list with the devices, best first, and its note. */
dlp_status dlpi_opencl_list(const dlp_context_options *options, dlp_device_list *list);

/* `index` is a place in that list, or OPENCL_BEST_GPU. */
dlp_status dlpi_opencl_open(const dlp_context_options *options, int32_t index, dlpi_device **device);

/* The caller's own objects. Each void pointer stands for the OpenCL type of the same name. */
typedef struct opencl_handles {
    void *context, *device, *queue;
} opencl_handles;

dlp_status dlpi_opencl_adopt_queue(const dlp_context_options *options, void *context, void *queue,
                                   dlpi_device **device);
opencl_handles dlpi_opencl_handles(const dlpi_device *base);
dlp_status dlpi_opencl_wrap(dlpi_device *base, void *handle, dlpi_memory **memory);
void *dlpi_opencl_memory_handle(const dlpi_memory *memory);

/* `events` is an array of events, and `event` the place for one. */
dlp_status dlpi_opencl_wait(dlpi_device *base, const void *events, int32_t count);
dlp_status dlpi_opencl_signal(dlpi_device *base, void *event);

#endif
