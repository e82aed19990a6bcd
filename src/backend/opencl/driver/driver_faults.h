/* Where drivers depart from the standard or from their own answers. A workaround that costs nothing applies
 * to every driver, and is not listed. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_DRIVER_FAULTS_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_DRIVER_FAULTS_H

#include <dlprim/device.h>

enum {
    FAULT_PARALLEL_BUILDS = 1,    /* it may not survive two builds at once */
    FAULT_HIDES_LOCAL_MEMORY = 2, /* kernels may declare more local memory than it reports */
};

typedef uint32_t driver_faults;

/* `cuda_capability` is 86 for NVIDIA's 8.6 under its own driver, and otherwise 0. */
driver_faults dlpi_find_driver_faults(const dlp_device_info *info, int32_t cuda_capability);

#endif
