/* Programs of one kernel each, built once and then found in memory or on disk. */
#ifndef DLPRIM_BACKEND_OPENCL_DRIVER_PROGRAM_H
#define DLPRIM_BACKEND_OPENCL_DRIVER_PROGRAM_H

#include "backend/opencl/driver/device.h"
#include "backend/opencl/driver/kernel_files.h"

struct opencl_program {
    opencl_program *next;
    const kernel_source *source;
    char options[96];
    cl_program program; /* until the library takes it */
    cl_kernel kernel;
    cl_program kernels_program; /* borrowed */
    int64_t max_group_size;
    bool has_run;
    bool is_refused; /* by the compiler */
    char first_error[256];
    /* Until it is built, or its refusal settled: all that its binary depends on, ending with its text. */
    text_builder key;
    size_t text_start;
    /* From its compiling until it is stored. */
    uint8_t *binary;
    size_t binary_bytes;
    double seconds;
    char definitions[];
};

/* A program's definitions must imply these, since only they tell programs apart. */
typedef struct build_options {
    /* If not 0, a limit for NVIDIA's compiler, which heeds it only in a kernel with no required group size.
     */
    int32_t max_registers;
    int32_t standard; /* of OpenCL C, such as 30, if it is not the source's own */
    bool enables_mad; /* without it, Intel's compiler does not fuse float16 products with their sums */
} build_options;

/* The device owns the program. One that does not build becomes its `refused`. */
dlp_status dlpi_opencl_program(opencl_device *device, const kernel_source *source,
                               const text_builder *definitions, build_options options,
                               opencl_program **program);

/* The failure that a refused program gives. */
dlp_status dlpi_opencl_refusal(const opencl_program *program);

/* New refusals are remembered, on disk too, if something else has built. If nothing has, the compiler itself
 * may be out of order, so they are forgotten. */
void dlpi_opencl_settle_refusals(opencl_device *device, bool has_stand_in);

/* See backend_table. */
void dlpi_opencl_defer_builds(dlpi_device *base);
int32_t dlpi_opencl_stop_deferring(dlpi_device *base);
void dlpi_opencl_build_deferred(dlpi_device *base);

/* The programs that a device and its forks have built. A kernel object holds its arguments, so each device
 * has its own. With NULL, the device starts a library. */
dlp_status dlpi_opencl_join_library(opencl_device *device, program_library *library);
void dlpi_opencl_release_programs(opencl_device *device);

#endif
