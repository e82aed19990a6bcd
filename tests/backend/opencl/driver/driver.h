/* An OpenCL library for tests. It runs kernels on the system's first device, while it poses as other devices,
 * enforces their limits, fails calls on demand and records how it is used. Only builds may overlap.
 *
 * A suite links to it and steers it through `test_driver`. In any other process, the library at PATH lists
 * the poses named in the file PATH.platforms, and TEST_DRIVER_BREAKS, TEST_DRIVER_CRASHES and
 * TEST_DRIVER_HANGS set its faults. Like a Pixel's, it hands out its functions only through enableOpenCL and
 * loadOpenCLPointer. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "backend/opencl/driver/api.h"

#define DRIVER_MAX_PLATFORMS 8
#define DRIVER_MAX_KERNELS 64

/* A platform and its one device. */
typedef struct driver_pose {
    const char *key; /* also the platform's name */
    const char *name, *vendor, *version, *driver_version;
    cl_device_type type;
    cl_bool unified_memory, lacks_compiler, is_embedded, has_int64_feature;
    const char *extensions;           /* NULL for those of the device that does the work */
    cl_device_fp_config lacks_config; /* taken out of every type's */
    cl_uint cuda_major;
    cl_device_local_mem_type local_type;
    size_t device_group_size, dimension_size, kernel_group_size, argument_bytes;
    cl_ulong buffer_bytes, local_bytes;
    size_t import_padding;
    cl_int listing_error; /* what clGetDeviceIDs gives */
} driver_pose;

/* How far a queue has got. */
typedef struct driver_progress {
    int64_t launches, released_bytes;
} driver_progress;

typedef struct driver_kernel {
    char name[40];
    bool was_offset;
} driver_kernel;

typedef struct driver_record {
    _Atomic int64_t live_objects;
    _Atomic int64_t builds, rounding_builds; /* the second asked for correctly rounded division */
    _Atomic int64_t broken_builds, building, most_building;
    int64_t buffers, host_buffers; /* the second had CL_MEM_ALLOC_HOST_PTR */
    int64_t host_waits, images;
    const char *import_extension; /* that made the last import */
    cl_uint import_cache_policy;  /* Qualcomm's */
    int64_t acquires, releases;   /* Khronos' */
    _Atomic int64_t live_imports;
    int64_t queue_priority, context_hint[2]; /* as last asked for */
    int64_t refusals;                        /* calls that broke one of the pose's limits */
    int64_t largest_group, largest_launch;
    int64_t unflushed, most_unflushed;
    driver_progress queued, awaited, most_ahead;
    driver_kernel launched[DRIVER_MAX_KERNELS];
} driver_record;

typedef struct driver_state {
    int32_t platform_count;
    driver_pose platforms[DRIVER_MAX_PLATFORMS];
    _Atomic int64_t calls_to_failure; /* 1 fails the next call, and 0 none */
    const char *failed_call;
    const char *broken_text; /* a program that has this in it does not compile */
    const char *crashing_kernel, *hanging_kernel;
    int64_t builds_to_gather; /* a build waits a while for this many to be under way */
    bool corrupts_reads;      /* the first byte of every read is wrong */
    bool misreads_images, lacks_image_formats;
    bool hides_extension_functions;
    driver_record record;
    opencl_api api; /* the driver's own functions */
} driver_state;

extern driver_state test_driver;

/* Starts afresh, with a platform for each of the poses in a list such as "empty mali-g610". */
void driver_pose_as(const char *keys);

#endif
