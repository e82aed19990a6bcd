/* An open OpenCL device: its queue, memory and programs. */
#ifndef DLPRIM_OPENCL_DEVICE_H
#define DLPRIM_OPENCL_DEVICE_H

#include "opencl/profile.h"
#include "primitive/backend.h"

typedef struct opencl_program opencl_program;

/* What has been queued since the last marker, and that marker. */
typedef struct queue_backlog {
    int64_t unflushed, launches, released_bytes;
    cl_event marker;
} queue_backlog;

typedef struct opencl_memory {
    dlpi_memory base;
    cl_mem handle;
} opencl_memory;

/* What their trial has shown of NVIDIA's tensor cores. */
typedef enum tensor_verdict {
    TENSOR_UNTRIED,
    TENSOR_NONE,
    TENSOR_SMALL_TILES, /* within the local memory that the device reports */
    TENSOR_ANY_TILE,
} tensor_verdict;

typedef struct opencl_device {
    dlpi_device base;
    opencl_api api;
    device_profile profile;
    /* What generators read. They differ from the profile's only during a fallback. */
    opencl_schedule schedule;
    bool is_plain;
    const opencl_program *refused; /* the last that was asked for and does not build */
    bool lacks_group_size;         /* the last one needs larger work-groups than it may have */
    tensor_verdict tensor_cores;
    int32_t build_threads, launch_items;
    cl_context context;
    cl_command_queue queue;
    cl_command_queue transfer_queue; /* made with the first fence */
    queue_backlog backlog;
    opencl_memory faults; /* an index_fault; made when first needed */
    bool may_have_faults;
    opencl_program *programs;
    opencl_program *noted; /* still to be compiled */
    bool is_noting;
    /* Memory that launches use only while they run, and so share. It lasts while any of them does. */
    dlpi_memory *scratch;
    int64_t scratch_users;
    dlp_log_callback *log;
    void *log_user;
    dlp_trace_callback *trace;
    void *trace_user;
} opencl_device;

/* A device with no context or queue yet. Its back end's destroy releases those that it is given. */
dlp_status dlpi_opencl_device(const dlp_context_options *options, const opencl_api *api,
                              const device_profile *profile, opencl_device **device);

DLPI_PRINTF(3, 4)
void dlpi_opencl_log(const opencl_device *device, dlp_log_level level, const char *format, ...);

extern const memory_table dlpi_opencl_memory;
extern const fence_table dlpi_opencl_fences;

/* Read-only memory that holds a copy of `data`. It is made without waiting for the queue. */
dlp_status dlpi_opencl_constant(opencl_device *device, const void *data, int64_t bytes, dlpi_memory **memory);

typedef struct kernel_range {
    int64_t groups, group_size, groups_per_launch;
} kernel_range;

/* Cuts a kernel so that no watchdog sees a launch run for seconds. `work` is as in kernel_request. */
kernel_range dlpi_opencl_range(const opencl_device *device, int64_t groups, int64_t group_size, double work);

/* Queues a kernel whose arguments are set. */
dlp_status dlpi_opencl_enqueue(opencl_device *device, cl_kernel kernel, const char *name, kernel_range range);
dlp_status dlpi_opencl_flush(dlpi_device *base);
dlp_status dlpi_opencl_finish(dlpi_device *base);

dlp_status dlpi_opencl_require_doubles(const opencl_device *device);

dlp_status dlpi_opencl_expect_faults(opencl_device *device);
/* Waits, and fails once, if a kernel has met an index out of range. */
dlp_status dlpi_opencl_report_faults(opencl_device *device);

dlp_status dlpi_opencl_map(dlpi_device *base, const map_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_indexing(dlpi_device *base, const indexing_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_reduce(dlpi_device *base, const reduce_job *job, dlpi_launch **launch);
dlp_status dlpi_opencl_pool(dlpi_device *base, const pool_job *job, dlpi_launch **launch);

dlp_status dlpi_opencl_remap(dlpi_device *base, const remap_job *jobs, int32_t count, dlpi_launch **launch);

dlp_status dlpi_opencl_resample(dlpi_device *base, const resample_job *job, dlpi_launch **launch);

dlp_status dlpi_opencl_product(dlpi_device *base, const product_job *job, dlpi_launch **launch);
int32_t dlpi_opencl_product_variants(const dlpi_device *base, const product_job *job,
                                     product_variant variants[PRODUCT_MAX_VARIANTS]);
dlp_status dlpi_opencl_ceiling(dlpi_device *base, const ceiling_job *job, int64_t *lanes,
                               dlpi_launch **launch);

#endif
