/* Turns a generator's request into a launch. The device's limits are applied here, for every kernel. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_LAUNCH_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_LAUNCH_H

#include "backend/opencl/driver/program.h"

#define KERNEL_MAX_ARGUMENTS 12
/* Or less, if the device or the kernel allows no more. No kernel gets more unless it asks. */
#define DESKTOP_GROUP_SIZE 256

/* A GPU does about this many multiply-adds while it moves one element to or from memory. */
#define ACCESS_WORK 20

typedef enum argument_kind {
    ARGUMENT_INPUT,  /* a tensor_t NAME and an index_t NAME_offset */
    ARGUMENT_OUTPUT, /* a pointer to bytes, and the same offset */
    ARGUMENT_TABLE,  /* a pointer to read-only data. An entry of REMAP_FILL arrives as FILL */
    ARGUMENT_VALUE,
    ARGUMENT_IMAGE, /* read-only memory, as an image1d_buffer_t of quads */
} argument_kind;

typedef struct kernel_argument {
    argument_kind kind;
    const char *name;
    const dlpi_memory *memory; /* of an input or an output; NULL for the scratch */
    int64_t offset;
    const char *type; /* of a value, or of a table's entries */
    const void *data; /* dlpi_launch_add copies it */
    size_t bytes;     /* of those, or of an image's element */
} kernel_argument;

typedef struct kernel_request {
    const kernel_source *source;
    text_builder definitions; /* dlpi_launch_add frees them */
    /* The kernel's ARGUMENTS macro and the calls of clSetKernelArg both come from these. The first is a
     * tensor, which a launch's source_shift moves. */
    int32_t argument_count;
    kernel_argument arguments[KERNEL_MAX_ARGUMENTS];
    bool wide;        /* index_t has 64 bits, not 32 */
    bool needs_int64; /* whatever the width of index_t */
    int64_t items;    /* work-items along the first axis; the kernel ignores those that round the count up */
    int64_t outer_items[LAUNCH_AXES - 1]; /* along the others, exactly; 0 means 1 */
    bool group_per_item;                  /* or rather work-groups, which must work at any size */
    uint32_t paths;                       /* the dlp_path bits that it takes */
    bool may_fault;                       /* it writes the device's record of faults */
    int64_t group_size;       /* if not 0, the kernel needs exactly this, or the request is DLP_UNSUPPORTED */
    int64_t least_group_size; /* or at least this */
    /* If not 0, an item is a team of this many, a power of two. So is the group size; a team shrinks to it.
     */
    int64_t team;
    /* If not 0, the powers of two that the group should have along each axis, in place of all the above. Each
     * shrinks if it must. The second axis is then rounded up too, and along the third an item is a whole
     * group. */
    int64_t group_shape[LAUNCH_AXES];
    /* In multiply-adds or their like, if an item may do more than a few dozen. It bounds a launch's time. */
    double work;
    build_options options;
} kernel_request;

void dlpi_pass_input(kernel_request *request, const char *name, const dlpi_memory *memory, int64_t offset);
void dlpi_pass_output(kernel_request *request, const char *name, const dlpi_memory *memory, int64_t offset);
void dlpi_pass_image(kernel_request *request, const char *name, const dlpi_memory *memory, bool is_float16);
void dlpi_pass_table(kernel_request *request, const char *type, const char *name, const void *data,
                     size_t bytes);
void dlpi_pass_value(kernel_request *request, const char *type, const char *name, const void *data,
                     size_t bytes);

/* Defines CHECKS_OVERFLOW, and if that is true, passes the output `overflow` for MARK_OVERFLOW. */
void dlpi_pass_overflow(kernel_request *request, const opencl_device *device, bool checks);

bool dlpi_memory_is_large(const dlpi_memory *memory);

/* Whether dlpi_pass_image may be given it, for elements of `width` bytes. */
bool dlpi_may_be_image(const opencl_device *device, const dlpi_memory *memory, int64_t width);

/* Whether the tensors passed so far are too large for 32-bit indices. */
bool dlpi_request_needs_wide(const kernel_request *request);

/* Rewrites int64_t values in place as the request's index_t, and returns the bytes that they then take. */
size_t dlpi_request_pack(const kernel_request *request, void *values, size_t count);

/* An empty launch, which runs the requests added to it in order. It may stand in for a `refused` kernel. */
dlp_status dlpi_launch_create(opencl_device *device, const char *refused, dlpi_launch **launch);
dlp_status dlpi_launch_add(dlpi_launch *launch, kernel_request *request);

/* See group_table. */
bool dlpi_opencl_describe_groups(const dlpi_launch *base, group_facts *facts);
void dlpi_opencl_set_groups(dlpi_launch *base, int32_t group_size);
dlp_status dlpi_opencl_group_trial(const dlpi_launch *launch, int32_t group_size, dlpi_launch **trial);

/* Device memory that lasts as long as the launch, for its kernels to pass results through. */
dlp_status dlpi_launch_workspace(dlpi_launch *base, int64_t bytes, dlpi_memory **memory);

/* The same in memory that the device's other launches overwrite. Kernels name it by a tensor with no
 * memory. */
dlp_status dlpi_launch_scratch(dlpi_launch *base, int32_t bytes);

#endif
