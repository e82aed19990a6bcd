/* What the generators of a product's kernels share. */
#ifndef DLPRIM_OPENCL_PRODUCT_H
#define DLPRIM_OPENCL_PRODUCT_H

#include "opencl/prepare.h"
#include "primitive/product_plan.h"

#define GPU_PRODUCT_PARTS                                                                                    \
    dlpi_text_divisor_shared, dlpi_text_product_format, dlpi_text_activation, dlpi_text_math_shared,         \
        dlpi_text_product_view

/* The most that the tuner tries. */
#define GROUP_TILE_VARIANTS 6

typedef struct product_kernel {
    const opencl_device *device;
    const product_job *job;
    product_plan plan;
    kernel_request request;
    bool has_transposed_weights; /* the kernel loads them along the channels */
    int64_t pack;                /* a tap's channels are rounded up to a multiple of this; by default 4 */
} product_kernel;

/* Completes the request from the job and the plan, and frees the plan. Operands past the job's are the
 * scratch. */
dlp_status dlpi_product_kernel_add(product_kernel *kernel, int32_t operand_count, dlpi_launch *launch);

/* How many elements of an operand one aligned access can take, from any multiple of as many along its run,
 * without passing its end. */
int64_t dlpi_product_alignment(const product_kernel *kernel, int32_t operand);

/* Tells kernels/product_quads.cl which operands it may access as quads, which are vectors of four elements.
 */
void dlpi_define_quads(product_kernel *kernel, bool may_sum_in_halves);

/* Each sets a planned kernel's source, range and definitions, unless it returns false. */
void dlpi_choose_register_tile(product_kernel *kernel);
bool dlpi_choose_gemv(product_kernel *kernel);
bool dlpi_choose_group_tile(product_kernel *kernel);

/* Each returns how many it has written. */
int32_t dlpi_register_tile_variants(const opencl_device *device, const product_job *job,
                                    product_variant *variants);
int32_t dlpi_group_tile_variants(const opencl_device *device, const product_job *job,
                                 product_variant *variants);

/* Tries a device's tensor cores once, and records in its `tensor_cores` which tiles work. */
dlp_status dlpi_try_tensor_cores(opencl_device *device);
product_variant dlpi_largest_tensor_tile(const opencl_device *device);

/* For the GPU schedules. An operand with no memory lies in the scratch. */
dlp_status dlpi_add_product_tiles(const opencl_device *device, const product_job *job, dlpi_launch *launch);
int32_t dlpi_product_tile_variants(const opencl_device *device, const product_job *job,
                                   product_variant *variants);

/* Whether the job can go by Winograd's method on a GPU, and whether that should be faster. */
bool dlpi_winograd_fits(const opencl_device *device, const product_job *job);
bool dlpi_winograd_pays(const opencl_device *device, const product_job *job);
dlp_status dlpi_add_winograd(const opencl_device *device, const product_job *job, dlpi_launch *launch);

#endif
