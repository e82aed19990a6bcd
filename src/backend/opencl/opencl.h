/* The OpenCL back end, as the runtime sees it: no OpenCL type appears here. */
#ifndef DLPRIM_BACKEND_OPENCL_OPENCL_H
#define DLPRIM_BACKEND_OPENCL_OPENCL_H

#include "backend/opencl/driver/driver.h"

#define OPENCL_BEST_GPU (-1)

/* `index` is a place in dlpi_opencl_list, or OPENCL_BEST_GPU. */
dlp_status dlpi_opencl_open(const dlp_context_options *options, int32_t index, dlpi_device **device);

/* A device on the caller's own cl_context and cl_command_queue. */
dlp_status dlpi_opencl_adopt_queue(const dlp_context_options *options, void *context, void *queue,
                                   dlpi_device **device);

#endif
