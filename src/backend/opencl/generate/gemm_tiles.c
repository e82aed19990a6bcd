/* Chooses between a GPU's kinds of tile: one for each work-group, or one for each item. */
#include "backend/opencl/generate/gemm.h"

#include "base/integer.h"

#define FEW_ROWS 4
#define LEAST_GEMV_CHANNELS 256
/* So many weights keep a device busy with a few rows, however few their channels. */
#define LEAST_GEMV_WEIGHTS 0x1p18
/* A quarter of the smallest tile that a work-group shares. */
#define SMALL_MATRIX_OUTPUTS 64

static bool may_share_tiles(const gemm_job *job) {
    return !job->depthwise && job->shape.group_columns == 1;
}

int32_t dlpi_count_windows(const gemm_grid *grid) {
    for (int32_t i = 0; i < WINDOW_AXES; i++) {
        const gemm_row_axis *axis = &grid->shape.rows[i + 1];
        if (axis->taps != 1 || grid->inside_begin[i] > 0 || grid->inside_end[i] < axis->size)
            return i == 0 ? 3 : 2;
    }
    return 0;
}

bool dlpi_has_transposed_weights(const gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    const int64_t width = dlpi_gemm_width(&job->epilogue, GEMM_WEIGHTS);
    return dlpi_count_windows(&kernel->plan.grid) == 0 && job->shape.weight_channel_stride == width &&
           job->shape.column_strides[GEMM_WEIGHTS] != width;
}

bool dlpi_is_for_few_rows(const gemm_kernel *kernel) {
    const gemm_grid *grid = &kernel->plan.grid;
    const program_choice choice = kernel->device->choice;
    return grid->tap_count == 1 && choice != CHOICE_GENERAL &&
           (grid->row_count <= FEW_ROWS) != (choice == CHOICE_FAR);
}

static bool suits_group_tiles(const gemm_kernel *kernel) {
    const gemm_job *job = kernel->job;
    const device_capabilities *can = &kernel->device->can;
    const gemm_variant *variant = &job->variant;
    if (!may_share_tiles(job) || variant->rows || variant->group || variant->splits || variant->across ||
        variant->added_paths || variant->dropped_paths)
        return may_share_tiles(job) && variant->depth;
    if (can->schedule != SCHEDULE_DESKTOP || can->local_tiles == LOCAL_TILES_NEVER)
        return false;
    if (kernel->device->choice != CHOICE_BEST)
        return !dlpi_is_for_few_rows(kernel);
    const gemm_grid *grid = &kernel->plan.grid;
    if (grid->batch_count > 1 && grid->row_count <= SMALL_MATRIX_OUTPUTS / job->shape.columns)
        return false;
    const double weights =
        (double)grid->batch_count * (double)job->shape.channels * (double)job->shape.columns;
    return job->shape.columns > 4 &&
           (grid->row_count > FEW_ROWS ||
            (job->shape.channels < LEAST_GEMV_CHANNELS && weights < LEAST_GEMV_WEIGHTS));
}

/* What a tap in the padding reads, in entries of the table. There is room to align them. */
static size_t count_zeros(const gemm_job *job) {
    bool has_windows = false;
    for (const gemm_row_axis *axis = job->shape.rows; axis < job->shape.rows + ROW_AXES; axis++)
        has_windows |=
            axis->taps > 1 || axis->first < 0 || axis->first + (axis->size - 1) * axis->step >= axis->extent;
    return 8 + (has_windows ? (size_t)job->shape.channels : 0);
}

/* A filter of one plane is a depthwise job, whose kernel loads each input once for all the taps of a line. */
static bool filters_one_plane(const opencl_device *device, const gemm_job *job) {
    return job->shape.channels == 1 && job->shape.columns == 1 && !job->format.bits && !job->variant.rows &&
           !device->is_plain && (device->choice == CHOICE_BEST || job->packed);
}

static dlp_status add_tiles(const opencl_device *device, const gemm_job *job, dlpi_launch *launch) {
    gemm_kernel kernel = {.device = device, .job = job};
    TRY(dlpi_gemm_plan(job, count_zeros(job), &kernel.plan));
    if (job->format.bits)
        dlpi_choose_quantized_tile(&kernel);
    else if (!suits_group_tiles(&kernel) || !dlpi_choose_group_tile(&kernel))
        dlpi_choose_register_tile(&kernel);
    return dlpi_gemm_kernel_add(&kernel, launch);
}

dlp_status dlpi_add_gemm_tiles(const opencl_device *device, const gemm_job *job, dlpi_launch *launch) {
    gemm_job chosen = *job;
    chosen.depthwise |= filters_one_plane(device, job);
    return add_tiles(device, &chosen, launch);
}

/* The likeliest first: each tile is a program to compile. */
int32_t dlpi_gemm_tile_variants(const opencl_device *device, const gemm_job *job, gemm_variant *variants) {
    const bool is_desktop =
        device->can.schedule == SCHEDULE_DESKTOP && device->can.local_tiles != LOCAL_TILES_NEVER;
    int32_t count = 1;
    variants[0] = (gemm_variant){0};
    count += is_desktop ? 0 : dlpi_register_tile_variants(device, job, variants + count);
    count += may_share_tiles(job) ? dlpi_group_tile_variants(device, job, variants + count) : 0;
    count += is_desktop ? dlpi_register_tile_variants(device, job, variants + count) : 0;
    return count;
}
