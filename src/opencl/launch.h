/* Turns a generator's request into a launch. The device's limits are applied here, for every kernel.
 *
 * Every kernel is one-dimensional, and takes a buffer and an index_t byte offset for each operand, then its
 * tables, then one struct of parameters by value. */
#ifndef DLPRIM_OPENCL_LAUNCH_H
#define DLPRIM_OPENCL_LAUNCH_H

#include "opencl/program.h"

#define KERNEL_MAX_OPERANDS 9
/* Or less, if the device or the kernel allows no more. */
#define DESKTOP_GROUP_SIZE 256

/* A GPU does about this many multiply-adds while it moves one element to or from memory. */
#define ACCESS_WORK 20

typedef struct kernel_operand {
    const dlpi_memory *memory; /* NULL for the scratch */
    int64_t offset;
} kernel_operand;

/* A table entry of REMAP_FILL reaches the kernel as FILL. */
typedef struct kernel_request {
    const kernel_source *source;
    text_builder definitions; /* dlpi_launch_add frees them */
    int32_t operand_count;
    kernel_operand operands[KERNEL_MAX_OPERANDS]; /* a launch's source_shift moves the first */
    bool wide;                                    /* index_t has 64 bits, not 32 */
    bool needs_int64;                             /* whatever the width of index_t */
    const void *params, *tables;                  /* copied */
    size_t param_bytes, table_bytes;
    int64_t items;            /* work-items; the kernel ignores those that round the count up */
    bool group_per_item;      /* or rather work-groups, which must work at any size */
    bool may_fault;           /* it writes the device's record of faults */
    int64_t group_size;       /* if not 0, the kernel needs exactly this, or the request is DLP_UNSUPPORTED */
    int64_t least_group_size; /* or at least this */
    /* If not 0, an item is a team of this many, a power of two. So is the group size; a team shrinks to it.
     */
    int64_t team;
    /* In multiply-adds or their like, if an item may do more than a few dozen. It bounds a launch's time. */
    double work;
    /* If not 0, a limit for NVIDIA's compiler, which heeds it only in a kernel with no required group size.
     * The definitions must name it too, since they tell programs apart. */
    int32_t max_registers;
} kernel_request;

/* Whether a request's operands are too large for 32-bit indices. */
bool dlpi_request_needs_wide(const kernel_request *request);

/* Rewrites int64_t values in place as the request's index_t, and returns the bytes that they then take. */
size_t dlpi_request_pack(const kernel_request *request, void *values, size_t count);

/* An empty launch, which runs the requests added to it in order. It may stand in for a `refused` kernel. */
dlp_status dlpi_launch_create(opencl_device *device, const char *refused, dlpi_launch **launch);
dlp_status dlpi_launch_add(dlpi_launch *launch, kernel_request *request);

/* Device memory that lasts as long as the launch, for its kernels to pass results through. */
dlp_status dlpi_launch_workspace(dlpi_launch *base, int64_t bytes, dlpi_memory **memory);

/* The same in memory that the device's other launches overwrite. Kernels name it by an operand with no
 * memory. */
dlp_status dlpi_launch_scratch(dlpi_launch *base, int32_t bytes);

#endif
