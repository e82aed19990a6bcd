/* What the generators of a GEMM's kernels share. */
#ifndef DLPRIM_BACKEND_OPENCL_GENERATE_GEMM_H
#define DLPRIM_BACKEND_OPENCL_GENERATE_GEMM_H

#include "backend/opencl/generate/prepare.h"
#include "schedule/gemm/plan.h"

/* The most that the tuner tries. */
#define GROUP_TILE_VARIANTS 6
#define USUAL_GROUP 128
#define MOST_SPLITS 64
#define IMAGE_PATHS ((uint32_t)(DLP_PATH_WEIGHT_IMAGES | DLP_PATH_INPUT_IMAGES))

typedef struct gemm_kernel {
    const opencl_device *device;
    const gemm_job *job;
    gemm_plan plan;
    kernel_request request;
    bool has_transposed_weights; /* the kernel loads them along the channels */
    bool is_dense_blocks;        /* see kernels/gemm/dense_block.cl */
    int32_t is_gemv;
    uint32_t images; /* the dlp_path bits of the operands that it reads so */
    int64_t pack;    /* a tap's channels are rounded up to a multiple of this; by default 4 */
} gemm_kernel;

static inline uint32_t dlpi_gemm_paths(const opencl_device *device, const gemm_job *job) {
    const uint32_t wanted =
        (device->can.usual_paths | job->variant.added_paths) & ~(uint32_t)job->variant.dropped_paths;
    return device->is_plain ? 0 : wanted & device->can.paths;
}

/* Completes the request from the job and the plan, and frees the plan. */
dlp_status dlpi_gemm_kernel_add(gemm_kernel *kernel, dlpi_launch *launch);

/* How many elements of an operand one aligned access can take, from any multiple of as many along its run,
 * without passing its end. */
int64_t dlpi_gemm_alignment(const gemm_kernel *kernel, int32_t operand);

/* Tells kernels/gemm/quads.cl which operands it may access as quads, which are vectors of four elements.
 * Returns whether it sums in float16. */
bool dlpi_define_quads(gemm_kernel *kernel, bool may_sum_in_fp16);

/* How many of the last axes have taps or padding. One or two share a program. */
int32_t dlpi_count_windows(const gemm_grid *grid);

bool dlpi_has_transposed_weights(const gemm_kernel *kernel);

/* Whether the kernel is for a few rows, as a token's is, and not for many. */
bool dlpi_is_for_few_rows(const gemm_kernel *kernel);

/* What a work-item keeps in its registers, and how many items share its channels. */
typedef struct register_tile {
    int64_t rows, quads, splits;
} register_tile;

bool dlpi_fills_device(const gemm_kernel *kernel, register_tile tile);

/* Whether every row is on the last axis, with no window. */
bool dlpi_has_one_line(const gemm_grid *grid);

/* Sets the range, and what kernels/gemm/item_tile.cl needs of it. */
void dlpi_spread_tiles(gemm_kernel *kernel, register_tile tile);

/* Each sets a planned kernel's source, range and definitions, unless it returns false. */
void dlpi_choose_register_tile(gemm_kernel *kernel);
void dlpi_choose_quantized_tile(gemm_kernel *kernel);
bool dlpi_choose_group_tile(gemm_kernel *kernel);

/* Each returns how many it has written. */
int32_t dlpi_register_tile_variants(const opencl_device *device, const gemm_job *job, gemm_variant *variants);
int32_t dlpi_group_tile_variants(const opencl_device *device, const gemm_job *job, gemm_variant *variants);

gemm_variant dlpi_largest_tensor_tile(const opencl_device *device);

/* For the GPU schedules. An operand with no memory lies in the scratch. */
dlp_status dlpi_add_gemm_tiles(const opencl_device *device, const gemm_job *job, dlpi_launch *launch);
int32_t dlpi_gemm_tile_variants(const opencl_device *device, const gemm_job *job, gemm_variant *variants);

/* The parts into which a GPU should cut the job's channels, or 1. */
int64_t dlpi_count_deep_parts(const opencl_device *device, const gemm_job *job);
dlp_status dlpi_add_deep_parts(opencl_device *device, const gemm_job *job, int64_t parts,
                               dlpi_launch *launch);

/* Whether the job can go by Winograd's method on a GPU, and whether that should be faster. */
bool dlpi_winograd_fits(const opencl_device *device, const gemm_job *job);
bool dlpi_winograd_pays(const opencl_device *device, const gemm_job *job);
dlp_status dlpi_add_winograd(opencl_device *device, const gemm_job *job, dlpi_launch *launch);

#endif
