/* An open OpenCL device: its queue, memory and programs. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_DEVICE_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_DEVICE_H

#include "backend/opencl/driver/capabilities.h"
#include "backend/opencl/driver/driver.h"

typedef struct opencl_program opencl_program;
typedef struct program_library program_library;

/* What has been queued since the last marker, and that marker. */
typedef struct queue_backlog {
    int64_t unflushed, launches;
    cl_event marker;
} queue_backlog;

/* The command buffer that kernels go to in place of the queue, and the last of them. */
typedef struct open_recording {
    void *commands;
    bool has_kernel;
    cl_uint last_point;
} open_recording;

/* What a device and its forks have in common. It never changes. */
typedef struct opencl_setup {
    opencl_api api;
    found_device found;
    int32_t build_threads, launch_items, flush_launches;
    dlp_priority priority;
    dlp_log_callback *log;
    void *log_user;
    dlp_trace_callback *trace;
    void *trace_user;
} opencl_setup;

/* Which program a generator should ask for. The spares are the same for many sizes. */
typedef enum program_choice {
    CHOICE_BEST,
    CHOICE_NEAR,    /* the spare for sizes like the job's */
    CHOICE_FAR,     /* another, for quite different sizes */
    CHOICE_GENERAL, /* one that depends on no size, stride or alignment */
} program_choice;

typedef struct opencl_device {
    dlpi_device base;
    opencl_setup setup;
    /* What generators read. The schedule changes during a fallback, and the paths with their trials. */
    device_capabilities can;
    uint32_t tried_paths[2]; /* with float32, and with float16 */
    bool is_plain;
    program_choice choice;
    bool avoids_compiling;         /* so a program that is neither built nor cached is DLP_UNSUPPORTED */
    const opencl_program *refused; /* the last that was asked for and does not build */
    bool lacks_group_size;         /* the last one needs larger work-groups than it may have */
    bool lacks_image;              /* the last one that was asked for could not be made */
    cl_context context;
    cl_command_queue queue;
    cl_command_queue transfer_queue; /* made with the first fence */
    queue_backlog backlog;
    open_recording recording;
    _Atomic int64_t released_bytes; /* since the last marker */
    program_library *library;       /* shared with its forks */
    opencl_program *programs;
    opencl_program *deferred; /* still to be compiled */
    opencl_program *uncached; /* known not to be on disk */
    bool is_deferring;
    /* Memory that launches use only while they run, and so share. It lasts while any of them does. */
    dlpi_memory *scratch;
    int64_t scratch_users;
} opencl_device;

opencl_setup dlpi_opencl_setup(const dlp_context_options *options, const opencl_api *api,
                               const found_device *found);

/* The setup for a caller's own queue. */
dlp_status dlpi_opencl_setup_for_queue(const dlp_context_options *options, cl_context context,
                                       cl_command_queue queue, opencl_setup *setup);

/* What a device starts with. It retains each part that is given, and makes each that is NULL. */
typedef struct device_parts {
    cl_context context;
    cl_command_queue queue;
    program_library *library;
} device_parts;

dlp_status dlpi_opencl_create(const backend_table *backend, const opencl_setup *setup, device_parts parts,
                              dlpi_device **device);
void dlpi_opencl_destroy(dlpi_device *base);

/* One more in-order queue on the device. */
dlp_status dlpi_opencl_create_queue(const opencl_device *device, cl_command_queue *queue);

DLPI_PRINTF(3, 4)
void dlpi_opencl_log(const opencl_device *device, dlp_log_level level, const char *format, ...);

extern const memory_table dlpi_opencl_memory;
extern const fence_table dlpi_opencl_fences;

dlp_status dlpi_opencl_import(dlpi_device *base, os_external *external, const dlp_import_params *params,
                              dlpi_memory **memory);
dlp_status dlpi_opencl_take_turn(dlpi_device *base, dlpi_memory *memory, os_external *external,
                                 bool acquires);

/* The whole of memory that the library has allocated, as an image of quads of `width` bytes each. It is made
 * when first asked for, on any thread, and goes with the memory. */
dlp_status dlpi_opencl_image(opencl_device *device, const dlpi_memory *memory, size_t width, cl_mem *image);

/* Something that has been worked out from packed weights. */
typedef struct kept_memory {
    uint64_t signature; /* of how */
    dlpi_memory *memory;
    cl_event ready;
} kept_memory;

/* NULL if they keep nothing yet. */
const kept_memory *dlpi_opencl_kept(const dlpi_memory *weights);

/* Hands over memory that the work queued so far fills, even after a failure. It goes with the weights, or at
 * once if another thread has got there first. */
dlp_status dlpi_opencl_keep(opencl_device *device, const dlpi_memory *weights, uint64_t signature,
                            dlpi_memory *memory);

/* Read-only memory that holds a copy of `data`. It is made without waiting for the queue. */
dlp_status dlpi_opencl_constant(opencl_device *device, const void *data, int64_t bytes, dlpi_memory **memory);

#define LAUNCH_AXES 3

typedef struct kernel_range {
    int64_t group_shape[LAUNCH_AXES];
    int64_t groups[LAUNCH_AXES], groups_per_launch[LAUNCH_AXES];
} kernel_range;

/* Sets groups_per_launch so that no watchdog sees a launch run for seconds. `work` is as in kernel_request.
 */
void dlpi_opencl_cut_range(const opencl_device *device, double work, kernel_range *range);

/* Queues a kernel whose arguments are set. */
dlp_status dlpi_opencl_enqueue(opencl_device *device, cl_kernel kernel, const char *name,
                               const kernel_range *range);
dlp_status dlpi_opencl_flush(dlpi_device *base);
dlp_status dlpi_opencl_finish(dlpi_device *base);

dlp_status dlpi_opencl_require_doubles(const opencl_device *device);

/* Makes the device's fault_records, unless it has them. */
dlp_status dlpi_opencl_expect_faults(opencl_device *device);

#endif
