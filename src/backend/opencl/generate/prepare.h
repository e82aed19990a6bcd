/* How every primitive gets its launch. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_PREPARE_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_PREPARE_H

#include "backend/opencl/driver/launch.h"
#include "backend/opencl/generate/generate.h"

/* Adds a job's kernels to a launch, in the schedule of the device's capabilities. If the device `is_plain`, a
 * better kernel has failed to build, and the generator must choose its simplest. */
typedef dlp_status kernel_generator(opencl_device *device, const void *job, dlpi_launch *launch);

/* Runs the generator, and runs it again with plainer settings if the driver refuses a kernel. */
dlp_status dlpi_opencl_prepare(dlpi_device *base, kernel_generator *generator, const void *job,
                               dlpi_launch **launch);

#endif
