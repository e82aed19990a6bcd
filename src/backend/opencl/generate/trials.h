/* Tries each optional path on a device, against its plain twin, before any job depends on it. No query can
 * promise inline PTX, or more local memory than OpenCL reports, and drivers have got the others wrong. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_TRIALS_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_TRIALS_H

#include "backend/opencl/generate/prepare.h"

/* The generator of reductions, which a trial and a deep product call. */
kernel_generator dlpi_add_reduce;

/* Tries those of the paths that the device has and that it has not tried with this type. It loses any that
 * fails. */
dlp_status dlpi_try_paths(opencl_device *device, uint32_t paths, bool is_float16);

#endif
