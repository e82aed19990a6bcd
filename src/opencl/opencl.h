/* The OpenCL back end, as the runtime sees it: no OpenCL type appears here. */
#ifndef DLPRIM_OPENCL_OPENCL_H
#define DLPRIM_OPENCL_OPENCL_H

#include "primitive/backend.h"

#define OPENCL_BEST_GPU (-1)

/* The name may be NULL. */
dlp_status dlpi_opencl_check_schedule(const char *name);

/* Fills a zeroed list with the devices, best first, and its note. */
dlp_status dlpi_opencl_list(const dlp_context_options *options, dlp_device_list *list);

/* `index` is a place in that list, or OPENCL_BEST_GPU. */
dlp_status dlpi_opencl_open(const dlp_context_options *options, int32_t index, dlpi_device **device);

#endif
