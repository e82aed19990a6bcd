/* Programs of one kernel each, built once and then found in memory or on disk. */
#ifndef DLPRIM_OPENCL_PROGRAM_H
#define DLPRIM_OPENCL_PROGRAM_H

#include "core/text.h"
#include "opencl/device.h"

/* A kernel's text. A program is the generator's definitions, kernels/prelude.cl, and then these parts. */
typedef struct kernel_source {
    const char *name;
    const char *parts[12];
} kernel_source;

struct opencl_program {
    opencl_program *next;
    const kernel_source *source;
    cl_program program;
    cl_kernel kernel;
    int64_t max_group_size;
    char definitions[];
};

/* The device owns the program. */
dlp_status dlpi_opencl_program(opencl_device *device, const kernel_source *source,
                               const text_builder *definitions, const opencl_program **program);

void dlpi_opencl_release_programs(opencl_device *device);

#endif
