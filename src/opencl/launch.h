/* Turns a generator's request into a launch. The device's limits are applied here, for every kernel.
 *
 * Every kernel is one-dimensional, and takes a buffer and an index_t byte offset for each operand, then its
 * tables, then one struct of parameters by value. */
#ifndef DLPRIM_OPENCL_LAUNCH_H
#define DLPRIM_OPENCL_LAUNCH_H

#include "opencl/program.h"

#define KERNEL_MAX_OPERANDS 9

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
    const void *params, *tables;                  /* copied */
    size_t param_bytes, table_bytes;
    int64_t items;       /* work-items; the kernel ignores those that round the count up */
    bool group_per_item; /* or rather work-groups, which must work at any size */
    bool may_fault;      /* it writes the device's record of faults */
    int64_t group_size;  /* if not 0, the kernel needs exactly this, or the request is DLP_UNSUPPORTED */
    /* If not 0, an item is a team of this many, a power of two. So is the group size; a team shrinks to it.
     */
    int64_t team;
} kernel_request;

/* Whether a request's operands are too large for 32-bit indices. */
bool dlpi_request_needs_wide(const kernel_request *request);

/* Rewrites int64_t values in place as the request's index_t, and returns the bytes that they then take. */
size_t dlpi_request_pack(const kernel_request *request, void *values, size_t count);

/* An empty launch, which runs the requests added to it in order. */
dlp_status dlpi_launch_create(opencl_device *device, dlpi_launch **launch);
dlp_status dlpi_launch_add(dlpi_launch *launch, kernel_request *request);

/* Device memory that lasts as long as the launch, for its kernels to pass results through. */
dlp_status dlpi_launch_workspace(dlpi_launch *base, int64_t bytes, dlpi_memory **memory);

/* The same in memory that the device's other launches overwrite. Kernels name it by an operand with no
 * memory. */
dlp_status dlpi_launch_scratch(dlpi_launch *base, int32_t bytes);

#endif
