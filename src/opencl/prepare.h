/* How every primitive gets its launch. */
#ifndef DLPRIM_OPENCL_PREPARE_H
#define DLPRIM_OPENCL_PREPARE_H

#include "opencl/launch.h"

/* Adds a job's kernels to a launch, in the device's `schedule`. If the device `is_plain`, a better kernel has
 * failed to build, and the generator must choose its simplest. */
typedef dlp_status kernel_generator(opencl_device *device, const void *job, dlpi_launch *launch);

/* Runs the generator, and runs it again with plainer settings if the driver refuses a kernel. */
dlp_status dlpi_opencl_prepare(dlpi_device *base, kernel_generator *generator, const void *job,
                               dlpi_launch **launch);

#endif
