/* What the generators of a product's kernels share. */
#ifndef DLPRIM_OPENCL_PRODUCT_H
#define DLPRIM_OPENCL_PRODUCT_H

#include "opencl/launch.h"
#include "primitive/product_plan.h"

typedef struct product_kernel {
    const opencl_device *device;
    const product_job *job;
    product_plan plan;
    kernel_request request;
} product_kernel;

/* Completes the request from the job and the plan, and frees the plan. Operands past the job's are the
 * scratch. */
dlp_status dlpi_product_kernel_add(product_kernel *kernel, int32_t operand_count, dlpi_launch *launch);

/* For the GPU schedules. An operand with no memory lies in the scratch. */
dlp_status dlpi_add_product_tiles(const opencl_device *device, const product_job *job, dlpi_launch *launch);
int32_t dlpi_product_tile_variants(const opencl_device *device, const product_job *job,
                                   product_variant *variants);

/* Whether the job can go by Winograd's method on a GPU, and whether that should be faster. */
bool dlpi_winograd_fits(const opencl_device *device, const product_job *job);
bool dlpi_winograd_pays(const product_job *job);
dlp_status dlpi_add_winograd(const opencl_device *device, const product_job *job, dlpi_launch *launch);

#endif
