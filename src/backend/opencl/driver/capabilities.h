/* What a device is and what it allows, asked once. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_CAPABILITIES_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_CAPABILITIES_H

#include "backend/opencl/driver/api.h"
#include "backend/opencl/driver/driver_faults.h"

#include <dlprim/context.h>

typedef enum opencl_schedule {
    SCHEDULE_DESKTOP, /* coalesced 16-byte accesses, tiles in local memory */
    SCHEDULE_MOBILE,  /* 16-byte vectors, tiles in registers */
    SCHEDULE_CPU,     /* long vector loops, one work-item per group */
    SCHEDULE_COUNT,
} opencl_schedule;

typedef enum tensor_core_support {
    TENSOR_NONE,
    TENSOR_SMALL_TILES, /* within the local memory that the device reports */
    TENSOR_ANY_TILE,
} tensor_core_support;

/* All that a generator may know about a device. It holds no name. */
typedef struct device_capabilities {
    opencl_schedule schedule;
    bool is_processor, is_gpu, shares_host_memory;
    bool has_int64, has_float16, has_float64, rounds_division;
    int32_t compute_units;
    int64_t max_group_size, local_bytes, max_buffer_bytes, max_argument_bytes;
    int64_t max_group_shape[3];
    int32_t unit_items;                            /* the work-items that keep a compute unit busy */
    bool tiles_in_registers;                       /* a GEMM gains nothing from its local memory */
    bool prefers_images;                           /* its first cache serves only those */
    int64_t max_image_quads;                       /* 0 if it has none that work */
    bool has_queue_priority, has_context_priority; /* Khronos' extension, and Qualcomm's */
    int32_t item_registers;           /* of 32 bits, that a work-item can have before it spills */
    bool takes_register_limit;        /* its compiler has -cl-nv-maxrregcount */
    tensor_core_support tensor_cores; /* at best; a trial has the last word */
    driver_faults faults;
} device_capabilities;

typedef struct found_device {
    cl_platform_id platform;
    cl_device_id id;
    dlp_device_info info;
    device_capabilities capabilities;
    int64_t merit; /* the higher, the sooner in the list */
} found_device;

/* Fails for a device that cannot run our kernels. `schedule` is a checked name, or NULL for the device's own.
 */
dlp_status dlpi_opencl_examine(const opencl_api *api, cl_device_id id, const char *schedule,
                               found_device *found);

/* Text from the driver, cut to fit and without control characters. `device` may be NULL, to ask the platform.
 */
dlp_status dlpi_opencl_text(const opencl_api *api, cl_platform_id platform, cl_device_id device, cl_uint what,
                            char *text, size_t capacity);

#endif
