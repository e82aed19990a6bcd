/* Programs of one kernel each, built once and then found in memory or on disk. */
#ifndef DLPRIM_OPENCL_PROGRAM_H
#define DLPRIM_OPENCL_PROGRAM_H

#include "core/text.h"
#include "opencl/device.h"

/* A kernel's text. A program is the generator's definitions, kernels/prelude.cl, and then these parts. */
typedef struct kernel_source {
    const char *name;
    const uint8_t *parts[12];
} kernel_source;

struct opencl_program {
    opencl_program *next;
    const kernel_source *source;
    cl_program program;
    cl_kernel kernel;
    int64_t max_group_size;
    /* Until it is built: all that its binary depends on, ending with its text. */
    text_builder key;
    size_t text_start;
    /* From its compiling until it is stored. */
    uint8_t *binary;
    size_t binary_bytes;
    double seconds;
    char definitions[];
};

/* The device owns the program. */
dlp_status dlpi_opencl_program(opencl_device *device, const kernel_source *source,
                               const text_builder *definitions, const opencl_program **program);

/* See backend_table. */
void dlpi_opencl_start_noting(dlpi_device *base);
int32_t dlpi_opencl_stop_noting(dlpi_device *base);
void dlpi_opencl_build_noted(dlpi_device *base);

void dlpi_opencl_release_programs(opencl_device *device);

#endif
