/* What an OpenCL launch is made of. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_CALL_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_CALL_H

#include "backend/opencl/driver/launch.h"

/* As in kernel_request. */
typedef struct call_extent {
    int64_t items, outer_items[LAUNCH_AXES - 1];
    int64_t group_size, least_group_size, team, group_shape[LAUNCH_AXES];
    bool group_per_item;
    double work;
} call_extent;

typedef struct kernel_call {
    struct kernel_call *next;
    opencl_program *program;
    int32_t argument_count;
    /* A table's data is its memory now, and a value's follows this struct. */
    kernel_argument arguments[KERNEL_MAX_ARGUMENTS];
    bool wide, may_fault;
    uint32_t paths;
    call_extent extent;
    kernel_range range;
} kernel_call;

typedef struct workspace {
    struct workspace *next;
    dlpi_memory *memory;
} workspace;

typedef struct opencl_launch {
    dlpi_launch base;
    opencl_device *device;
    kernel_call *first, *last;
    workspace *workspaces;
    const char *refused;
    bool uses_scratch;
} opencl_launch;

/* NULL for a launch that an operator has made. */
const opencl_launch *dlpi_as_opencl_launch(const dlpi_launch *base);

/* Sets the call's range. `group_size` is for a kernel that takes any, and 0 is the schedule's own. */
void dlpi_spread_call(const opencl_device *device, kernel_call *call, int32_t group_size);

dlp_status dlpi_run_call(opencl_device *device, const kernel_call *call, int64_t source_shift);

#endif
