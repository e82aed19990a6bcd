/* What a device is and what it allows, asked once. */
#ifndef DLPRIM_OPENCL_PROFILE_H
#define DLPRIM_OPENCL_PROFILE_H

#include "opencl/api.h"

#include <dlprim/context.h>

typedef enum opencl_schedule {
    SCHEDULE_DESKTOP, /* coalesced 16-byte accesses, tiles in local memory */
    SCHEDULE_MOBILE,  /* 16-byte vectors, tiles in registers */
    SCHEDULE_CPU,     /* long vector loops, one work-item per group */
    SCHEDULE_COUNT,
} opencl_schedule;

typedef struct device_profile {
    cl_platform_id platform;
    cl_device_id id;
    dlp_device_info info;
    opencl_schedule schedule;
    bool is_cpu;
    bool builds_in_parallel;
    int32_t cuda_capability; /* 86 for NVIDIA's 8.6, under its own driver; otherwise 0 */
    int64_t merit;           /* the higher, the sooner in the list */
    int64_t max_argument_bytes;
} device_profile;

/* Fails for a device that cannot run our kernels. `schedule` is a checked name, or NULL for the device's own.
 */
dlp_status dlpi_opencl_profile(const opencl_api *api, cl_device_id id, const char *schedule,
                               device_profile *profile);

/* Text from the driver, cut to fit and without control characters. `device` may be NULL, to ask the platform.
 */
dlp_status dlpi_opencl_text(const opencl_api *api, cl_platform_id platform, cl_device_id device, cl_uint what,
                            char *text, size_t capacity);

#endif
