/* Sees a 3x3 convolution as Winograd's patches, and cuts those into a processor's blocks. */
#include "schedule/gemm/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <math.h>

enum {
    LEAST_CHANNELS = 8,
    /* Bands of columns are this wide at most. */
    COLUMN_GRAIN = 32,
    /* The times of the three transforms for one channel or column, in multiplications. */
    PATCH_WORK = 260,
    FILTER_WORK = 110,
    UNPACKED_FILTER_WORK = 600,
    OUTPUT_WORK = 200,
};

static bool slides_by(const gemm_row_axis *axis, int64_t step) {
    return axis->taps == 3 && axis->step == step && axis->dilation == 1;
}

/* Lowering puts a picture's axes first, and the patches need them last. */
static int32_t height_axis(const gemm_shape *shape) {
    return shape->rows[WINDOW_AXES].taps == 1 ? 1 : 2;
}

static bool applies_with_stride(const gemm_job *job, int64_t step) {
    const gemm_shape *shape = &job->shape;
    const int32_t height = height_axis(shape);
    return job->may_transform && !job->depthwise && shape->group_columns == 1 &&
           slides_by(&shape->rows[height], step) && slides_by(&shape->rows[height + 1], step) &&
           shape->rows[height == 1 ? 3 : 1].taps == 1 && shape->channels >= LEAST_CHANNELS &&
           shape->input_channel_stride == dlpi_gemm_width(&job->epilogue, GEMM_INPUT);
}

bool dlpi_winograd_applies(const gemm_job *job) {
    return applies_with_stride(job, 1);
}

bool dlpi_polyphase_applies(const gemm_job *job) {
    return job->may_split_phases && applies_with_stride(job, 2) && job->packed && !job->epilogue.is_float16 &&
           !job->epilogue.has_fp16_weights && job->shape.channels % PANEL_COLUMNS == 0;
}

static gemm_row_axis in_patches(gemm_row_axis axis) {
    axis.size = ceil_div(axis.size, PATCH_STEP);
    axis.taps = axis.step == 1 ? PATCH_SIDE : STRIDED_PATCH_SIDE;
    axis.step *= PATCH_STEP;
    axis.output_stride *= PATCH_STEP;
    axis.residual_stride *= PATCH_STEP;
    return axis;
}

dlp_status dlpi_winograd_plan(const gemm_job *job, size_t zeros, gemm_plan *plan) {
    const gemm_row_axis *rows = job->shape.rows;
    const int32_t height = height_axis(&job->shape);
    gemm_job patches = *job;
    patches.shape.rows[1] = rows[height == 1 ? 3 : 1];
    patches.shape.rows[2] = in_patches(rows[height]);
    patches.shape.rows[3] = in_patches(rows[height + 1]);
    TRY(dlpi_gemm_plan(&patches, zeros, plan));
    plan->grid.output_height = rows[height].size;
    plan->grid.output_width = rows[height + 1].size;
    return DLP_OK;
}

/* The busiest thread's multiplications. Cores differ in speed, so large blocks leave one of them waiting. */
static double expected_work(const gemm_job *job, const gemm_grid *grid, int64_t threads, int64_t rows,
                            int64_t columns) {
    const int64_t blocks =
        grid->batch_count * ceil_div(grid->row_count, rows) * ceil_div(grid->shape.columns, columns);
    /* A strided patch takes as long as so many more channels would. */
    const double channels =
        (double)round_up(grid->shape.channels, LEAST_CHANNELS) * (double)grid->tap_count / PATCH_POINTS;
    const double filled = (double)round_up(min_i64(columns, grid->shape.columns), PANEL_COLUMNS / 2);
    const double block =
        (double)rows * (channels * PATCH_WORK + filled * (OUTPUT_WORK + channels * PATCH_POINTS)) +
        channels * filled * (job->packed ? FILTER_WORK : UNPACKED_FILTER_WORK);
    return block * ((double)ceil_div(blocks, threads) + (threads > 1 ? 0.1 : 0));
}

double dlpi_winograd_cut_blocks(const gemm_job *job, int64_t threads, gemm_grid *grid) {
    const gemm_variant *variant = &job->variant;
    const int64_t room = WINOGRAD_INPUT_FLOATS / (dlpi_polyphase_applies(job) ? PATCH_PHASES : 1) /
                         round_up(grid->shape.channels, PANEL_COLUMNS);
    const int64_t most_rows =
        min_i64(room / TILE_ROWS * TILE_ROWS, variant->rows ? variant->rows : WINOGRAD_MAX_PATCHES);
    const int64_t fewest_bands = ceil_div(grid->shape.columns, BLOCK_MAX_COLUMNS);
    double least = INFINITY;
    for (int64_t parts = fewest_bands; parts < fewest_bands + 2 * threads; parts++) {
        const int64_t columns = round_up(ceil_div(grid->shape.columns, parts), COLUMN_GRAIN);
        for (int64_t rows = most_rows; rows > 0; rows -= 2) {
            const double work =
                expected_work(job, grid, threads, rows, columns) * (rows % TILE_ROWS ? 1.02 : 1);
            if (work < least) {
                least = work;
                grid->block_rows = rows;
                grid->block_columns = columns;
            }
        }
    }
    grid->block_depth = variant->depth ? variant->depth : WINOGRAD_FILTER_FLOATS;
    const double pixels = (double)(grid->shape.rows[0].size * grid->shape.rows[1].size) *
                          (double)(grid->output_height * grid->output_width);
    const double direct = (double)grid->batch_count * pixels * 9 * (double)grid->shape.channels *
                          (double)round_up(grid->shape.columns, PANEL_COLUMNS / 2);
    return least * (double)threads / direct;
}
