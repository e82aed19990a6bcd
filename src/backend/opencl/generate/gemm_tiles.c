/* Chooses between a GPU's kinds of tile: one for each work-group, or one for each item. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

#define FEW_ROWS 4

static bool may_share_tiles(const gemm_job *job) {
    return !job->depthwise && job->shape.group_columns == 1;
}

bool dlpi_is_for_few_rows(const gemm_kernel *kernel) {
    const gemm_grid *grid = &kernel->plan.grid;
    const program_choice choice = kernel->device->choice;
    return grid->tap_count == 1 && choice != CHOICE_GENERAL &&
           (grid->row_count <= FEW_ROWS) != (choice == CHOICE_FAR);
}

static bool choose_for_groups(gemm_kernel *kernel) {
    const gemm_variant *variant = &kernel->job->variant;
    if (!may_share_tiles(kernel->job) || (variant->rows && !variant->depth))
        return false;
    if (!variant->depth && kernel->device->can.schedule != SCHEDULE_DESKTOP)
        return false;
    if (!variant->depth && dlpi_choose_gemv(kernel))
        return true;
    if (kernel->device->choice != CHOICE_BEST)
        return !dlpi_is_for_few_rows(kernel) && dlpi_choose_group_tile(kernel);
    return (variant->depth || kernel->job->shape.columns > 4) && dlpi_choose_group_tile(kernel);
}

dlp_status dlpi_add_gemm_tiles(const opencl_device *device, const gemm_job *job, dlpi_launch *launch) {
    gemm_kernel kernel = {.device = device, .job = job};
    TRY(dlpi_gemm_plan(job, 0, &kernel.plan));
    if (!choose_for_groups(&kernel))
        dlpi_choose_register_tile(&kernel);
    return dlpi_gemm_kernel_add(&kernel, launch);
}

/* The likeliest first: each tile is a program to compile. */
int32_t dlpi_gemm_tile_variants(const opencl_device *device, const gemm_job *job, gemm_variant *variants) {
    const bool is_desktop = device->can.schedule == SCHEDULE_DESKTOP;
    int32_t count = 1;
    variants[0] = (gemm_variant){0};
    count += is_desktop ? 0 : dlpi_register_tile_variants(device, job, variants + count);
    count += may_share_tiles(job) ? dlpi_group_tile_variants(device, job, variants + count) : 0;
    count += is_desktop ? dlpi_register_tile_variants(device, job, variants + count) : 0;
    return count;
}
