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

/* When a GEMM in the desktop schedule shares a tile in local memory. Otherwise its items keep their own. */
typedef enum local_tile_use {
    LOCAL_TILES_IF_LARGE, /* small ones spend more on staging than they save */
    LOCAL_TILES_ALWAYS,   /* as was measured on an H100 */
    LOCAL_TILES_NEVER,    /* its local memory is no nearer than its cache */
} local_tile_use;

/* Whose extension imports a kind of external memory. */
typedef enum import_way {
    IMPORT_NONE,
    IMPORT_KHRONOS,
    IMPORT_ARM,
    IMPORT_QUALCOMM,
    IMPORT_ION, /* Qualcomm's older one */
} import_way;

/* All that a generator may know about a device. It holds no name. */
typedef struct device_capabilities {
    opencl_schedule schedule;
    bool is_processor, is_gpu, shares_host_memory;
    bool has_int64, has_float16, has_float64, rounds_division;
    int32_t compute_units;
    int64_t max_group_size, local_bytes, max_buffer_bytes, max_argument_bytes;
    int64_t max_group_shape[3];
    int32_t unit_items; /* the work-items that keep a compute unit busy */
    local_tile_use local_tiles;
    uint32_t paths, usual_paths; /* as in dlp_device_info */
    int64_t max_image_quads;
    int32_t sub_group_standard;     /* the first OpenCL C with its sub-groups: 12, 20 or 30 */
    int32_t dot_form, dot_standard; /* one of schedule/gemm/dot_format.h, and the OpenCL C that has it */
    bool has_queue_priority, has_context_priority; /* Khronos' extension, and Qualcomm's */
    int32_t item_registers;    /* of 32 bits, that a work-item can have before it spills */
    bool takes_register_limit; /* its compiler has -cl-nv-maxrregcount */
    bool hides_local_memory;   /* so larger tiles may fit, if a trial agrees */
    import_way dma_buf_import, hardware_buffer_import;
    int64_t import_padding; /* the bytes that Qualcomm's driver needs after those that it is given */
    driver_faults faults;
} device_capabilities;

typedef struct found_device {
    cl_platform_id platform;
    cl_device_id id;
    dlp_device_info info;
    device_capabilities capabilities;
    command_recorder recorder; /* if it has that path */
    memory_importer importer;  /* what its ways to import need */
    int64_t merit;             /* the higher, the sooner in the list */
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
