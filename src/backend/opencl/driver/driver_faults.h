/* Where drivers depart from the standard or from their own answers. A workaround that costs nothing applies
 * to every driver, and is not listed. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_DRIVER_FAULTS_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_DRIVER_FAULTS_H

#include <dlprim/device.h>

enum {
    FAULT_PARALLEL_BUILDS = 1,    /* it may not survive two builds at once */
    FAULT_HIDES_LOCAL_MEMORY = 2, /* kernels may declare more local memory than it reports */
    FAULT_FORCED_INLINING = 4,    /* always_inline puts a function's variables in private memory */
    FAULT_PRIVATE_HALVES = 8,     /* so does vload_half or vstore_half on a variable */
    FAULT_FREES_IMAGES = 16,      /* it frees a released image that a queued kernel still reads */
    FAULT_ZERO_OUTSIDE_IMAGES =
        32, /* a read before the start of an image gives 0, which no standard promises */
};

typedef uint32_t driver_faults;

/* `cuda_capability` is 86 for NVIDIA's 8.6 under its own driver, and otherwise 0. */
driver_faults dlpi_find_driver_faults(const dlp_device_info *info, int32_t cuda_capability);

#endif
