/* Cuts a GEMM into blocks that fit a processor's caches, and shares them between its threads. */
#include "schedule/gemm/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <dlprim/activation.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* The widest tile of any level. */
    COLUMN_GRAIN = 64,
    /* Copied weights come in shallower blocks, which are then wider. */
    STAGED_DEPTH = 256,
    /* Rows of weights that are read in place and lie this far apart are separate streams, of which the
     * hardware follows only a few. */
    FAR_BYTES = 256,
    FAR_DEPTH = 16,
    /* Integer weights are read where they lie, and a block's stay in the second-level cache. */
    INTEGER_BLOCK_BYTES = 256 << 10,
    /* A block of fewer rows would spend its time waiting for the weights, and so would a thread. */
    LEAST_TILED_ROWS = 8 * TILE_ROWS,
    LEAST_THREAD_ROWS = 64,
    TASKS_PER_THREAD = 4,
    MOST_TASKS_PER_THREAD = 32,
    /* In multiplications: a few microseconds, which is what waking a thread costs. */
    LEAST_TASK_WORK = 1 << 17,
    /* Storing an output, or loading a weight, takes about as long as this many multiplications. */
    ACCESS_WORK = 8,
    /* The methods round differently, so they are compared for this many threads, whatever the device has. */
    COMPARED_THREADS = 2,
};

static gemm_path choose_path(const gemm_job *job, const gemm_grid *grid) {
    if (job->is_integer)
        return job->depthwise ? PATH_INTEGER_DEPTHWISE : PATH_INTEGER_TILES;
    if (job->format.bits)
        return grid->row_count <= 2 && grid->shape.channels <= BLOCK_WEIGHT_FLOATS ? PATH_QUANTIZED_GEMV
                                                                                   : PATH_QUANTIZED_TILES;
    if (job->depthwise)
        return PATH_DEPTHWISE;
    if (job->shape.group_columns > 1)
        return PATH_GROUPS;
    const gemm_shape *shape = &grid->shape;
    const int64_t width = dlpi_gemm_width(&grid->epilogue, GEMM_INPUT);
    if (job->variant.rows || grid->tap_count != 1 || !dlpi_gemm_is_unpadded(grid) || shape->channels < 16)
        return PATH_TILES;
    if (job->packed)
        return grid->row_count == 1 ? PATH_GEMV : PATH_TILES;
    const bool runs = shape->input_channel_stride == width && shape->weight_channel_stride == width &&
                      width == dlpi_gemm_width(&grid->epilogue, GEMM_WEIGHTS);
    return runs && min_i64(grid->row_count, shape->columns) <= 4 ? PATH_GEMV : PATH_TILES;
}

/* Whether each tap's weights follow on from those of the tap before. */
static bool taps_are_even(const gemm_shape *shape) {
    int64_t stride = shape->channels * shape->weight_channel_stride;
    for (int32_t i = ROW_AXES - 1; i > 0; i--) {
        if (shape->rows[i].taps > 1 && shape->rows[i].tap_stride != stride)
            return false;
        stride *= shape->rows[i].taps;
    }
    return true;
}

static bool is_run(const gemm_shape *shape, int32_t operand, int64_t width) {
    return shape->column_strides[operand] == width;
}

static void choose_access(const gemm_job *job, gemm_grid *grid) {
    const gemm_shape *shape = &grid->shape;
    const gemm_epilogue *epilogue = &grid->epilogue;
    const int64_t width = dlpi_gemm_width(epilogue, GEMM_INPUT);
    const bool has_residual = epilogue->residual_first || epilogue->residual_last;
    grid->is_packed = job->packed;
    grid->output_runs =
        is_run(shape, GEMM_OUTPUT, width) && (!has_residual || is_run(shape, GEMM_RESIDUAL, width));
    grid->epilogue_in_registers = grid->output_runs && epilogue->activation == DLP_CLIP &&
                                  epilogue->sum_scale == 1 && epilogue->residual_scale == 1;
    if (job->depthwise) {
        grid->input_in_place = is_run(shape, GEMM_INPUT, width);
        grid->weights_in_place = job->packed && !epilogue->has_fp16_weights && !job->format.bits &&
                                 taps_are_even(shape) &&
                                 shape->weight_channel_stride == PANEL_COLUMNS * (int64_t)sizeof(float);
        return;
    }
    /* Many channels that lie far apart would evict each other before they are used again. */
    grid->input_in_place =
        !epilogue->is_float16 && (shape->input_channel_stride == width || shape->channels < 8);
    /* The same goes for the rows of a wide matrix, unless they are used only once or twice. */
    const bool stays_cached =
        grid->row_count <= 2 * (int64_t)TILE_ROWS || abs_i64(shape->weight_channel_stride) <= FAR_BYTES;
    grid->weights_in_place = !epilogue->has_fp16_weights && !job->format.bits &&
                             is_run(shape, GEMM_WEIGHTS, width) && taps_are_even(shape) &&
                             (job->packed || stays_cached);
}

/* The fewest parts that are multiples of `grain` and no larger than `limit`. */
static int64_t fewest_parts(int64_t size, int64_t limit, int64_t grain) {
    return ceil_div(size, limit / grain * grain);
}

static int64_t largest_part(int64_t size, int64_t parts, int64_t grain) {
    return round_up(ceil_div(size, parts), grain);
}

static int64_t even_part(int64_t size, int64_t limit, int64_t grain) {
    return largest_part(size, fewest_parts(size, limit, grain), grain);
}

static bool goes_in_strips(gemm_path path) {
    return path == PATH_DEPTHWISE || path == PATH_GROUPS || path == PATH_INTEGER_DEPTHWISE;
}

/* Strips do not cross lines, so a block holds whole ones if they are short. */
static int64_t row_grain(gemm_path path, const gemm_grid *grid) {
    const int64_t line = grid->shape.rows[WINDOW_AXES].size;
    if (!goes_in_strips(path))
        return path == PATH_INTEGER_TILES ? INTEGER_ROWS : TILE_ROWS;
    return line <= BLOCK_MAX_ROWS / 2 ? line : STRIP_PIXELS;
}

static int64_t most_depth(const gemm_grid *grid) {
    if (!grid->weights_in_place)
        return STAGED_DEPTH;
    return abs_i64(grid->shape.weight_channel_stride) > FAR_BYTES ? FAR_DEPTH : BLOCK_MAX_DEPTH;
}

static int64_t bounded(int64_t most, int64_t wanted) {
    return wanted > 0 ? min_i64(most, wanted) : most;
}

static void cut_rows(gemm_grid *grid, int64_t parts) {
    grid->row_blocks = min_i64(parts, ceil_div(grid->row_count, grid->row_grain));
    grid->block_rows = largest_part(grid->row_count, grid->row_blocks, grid->row_grain);
}

static void cut_columns(gemm_grid *grid, int64_t parts) {
    grid->column_blocks = min_i64(parts, ceil_div(grid->shape.columns, grid->column_grain));
    grid->block_columns = largest_part(grid->shape.columns, grid->column_blocks, grid->column_grain);
}

/* The order of the sums follows from this, so it does not depend on the threads. */
static int64_t slice_depth(gemm_path path, const gemm_variant *variant, const gemm_grid *grid) {
    const int64_t depth = max_i64(grid->tap_count * grid->shape.channels, 1);
    return path == PATH_TILES             ? even_part(depth, bounded(most_depth(grid), variant->depth), 1)
           : path == PATH_QUANTIZED_TILES ? even_part(depth, STAGED_DEPTH, WORD_VALUES(4))
           : path == PATH_INTEGER_TILES   ? even_part(depth, INTEGER_SLICE, LINE_BYTES)
                                          : depth;
}

static void fit_caches(gemm_path path, const gemm_variant *variant, gemm_grid *grid) {
    const int64_t depth = max_i64(grid->tap_count * grid->shape.channels, 1);
    int64_t most_rows = max_i64(bounded(BLOCK_MAX_ROWS, variant->rows), row_grain(path, grid));
    int64_t most_columns = bounded(BLOCK_MAX_COLUMNS, variant->columns);
    if (path == PATH_INTEGER_TILES)
        most_columns = clamp_i64(INTEGER_BLOCK_BYTES / depth, COLUMN_GRAIN, most_columns);
    else if (path != PATH_GEMV && path != PATH_QUANTIZED_GEMV)
        most_columns = min_i64(most_columns, BLOCK_WEIGHT_FLOATS / grid->block_depth);
    grid->column_grain = most_columns >= COLUMN_GRAIN ? COLUMN_GRAIN : PANEL_COLUMNS;
    cut_columns(grid, fewest_parts(grid->shape.columns, most_columns, grid->column_grain));
    if ((grid->block_depth < depth && path != PATH_INTEGER_TILES) || path == PATH_GEMV)
        most_rows = min_i64(most_rows, BLOCK_SUM_FLOATS / grid->block_columns);
    grid->row_grain = row_grain(path, grid);
    cut_rows(grid, fewest_parts(grid->row_count, most_rows, grid->row_grain));
}

static int64_t count_blocks(const gemm_grid *grid) {
    return grid->batch_count * grid->row_blocks * grid->column_blocks;
}

static int64_t wanted_tasks(const gemm_grid *grid, int64_t threads) {
    const double depth = (double)(grid->tap_count * grid->shape.channels);
    const double work = (double)grid->batch_count * (double)max_i64(grid->shape.columns, ACCESS_WORK) *
                        (double)(grid->row_count + ACCESS_WORK) * (depth + ACCESS_WORK);
    const int64_t most = threads * MOST_TASKS_PER_THREAD;
    if (threads == 1 || work < 2.0 * LEAST_TASK_WORK)
        return 1;
    return work < (double)most * LEAST_TASK_WORK ? (int64_t)(work / LEAST_TASK_WORK) : most;
}

/* An axis that has `parts` gets more, up to `most`, until there are `wanted` blocks. */
static int64_t more_parts(const gemm_grid *grid, int64_t parts, int64_t most, int64_t wanted) {
    return max_i64(parts, min_i64(ceil_div(wanted * parts, max_i64(count_blocks(grid), 1)), most));
}

/* Each thread gets an equal stretch of the outer axis. That is the rows if there are enough, because a thread
 * then reads what it wrote itself in the layer before. Otherwise each reads only its own part of the weights.
 */
static void share_out(gemm_path path, int64_t threads, int64_t per_thread, gemm_grid *grid) {
    const int64_t tasks = wanted_tasks(grid, threads);
    const int64_t wanted = min_i64(tasks, threads * per_thread);
    const int64_t sharers = min_i64(threads / gcd_i64(threads, grid->batch_count), wanted);
    const int64_t most_across = ceil_div(grid->shape.columns, COLUMN_GRAIN);
    const int64_t most_down = path == PATH_TILES ? grid->row_count / LEAST_TILED_ROWS : grid->row_count;
    grid->columns_outermost =
        grid->shape.columns > grid->row_count && grid->row_count < threads * LEAST_THREAD_ROWS;
    if (grid->columns_outermost) {
        if (path == PATH_TILES || path == PATH_DEPTHWISE)
            grid->column_grain = PANEL_COLUMNS;
        cut_columns(grid, round_up(more_parts(grid, grid->column_blocks, most_across, wanted), sharers));
        cut_rows(grid, more_parts(grid, grid->row_blocks, most_down, wanted));
    } else {
        cut_rows(grid, round_up(more_parts(grid, grid->row_blocks, most_down, wanted), sharers));
        cut_columns(grid, more_parts(grid, grid->column_blocks, most_across, wanted));
    }
    /* No thread stays idle for the sake of larger blocks. */
    cut_rows(grid, more_parts(grid, grid->row_blocks, grid->row_count, min_i64(threads, wanted)));
    grid->tasks = min_i64(count_blocks(grid), wanted > 1 ? round_up(max_i64(tasks, 2 * wanted), threads) : 1);
}

/* Sets *suits to whether the plan has been made. */
static dlp_status try_winograd(const gemm_job *job, int64_t threads, gemm_plan *plan, bool *suits) {
    TRY(dlpi_winograd_plan(job, WINOGRAD_INPUT_FLOATS / TILE_ROWS * sizeof(float) / sizeof(int64_t), plan));
    gemm_grid *grid = &plan->grid;
    const double share = dlpi_winograd_cut_blocks(job, COMPARED_THREADS, grid);
    /* A strided patch has more data for each multiplication, which the estimate leaves out. */
    const double most = dlpi_polyphase_applies(job) ? 0.85 : 0.9;
    *suits = share < (job->variant.method == METHOD_WINOGRAD ? INFINITY : most);
    if (*suits) {
        dlpi_winograd_cut_blocks(job, threads, grid);
        choose_access(job, grid);
        grid->row_grain = grid->block_rows % TILE_ROWS == 0 ? TILE_ROWS : 2;
        grid->column_grain = grid->block_columns;
        cut_rows(grid, ceil_div(grid->row_count, grid->block_rows));
        cut_columns(grid, ceil_div(grid->shape.columns, grid->block_columns));
        grid->tasks = min_i64(count_blocks(grid), wanted_tasks(grid, threads));
    } else {
        free(plan->table);
        plan->table = NULL;
    }
    return DLP_OK;
}

dlp_status dlpi_gemm_plan_blocks(const gemm_job *job, int64_t threads, gemm_plan *plan, gemm_path *path) {
    const gemm_variant *variant = &job->variant;
    bool transforms = false;
    *path = PATH_WINOGRAD;
    if (variant->method != METHOD_DIRECT && (dlpi_winograd_applies(job) || dlpi_polyphase_applies(job)))
        TRY(try_winograd(job, threads, plan, &transforms));
    if (transforms)
        return DLP_OK;
    const size_t zeros = (job->depthwise                 ? BLOCK_MAX_COLUMNS
                          : job->shape.group_columns > 1 ? BLOCK_MAX_COLUMNS / 4 * GROUP_MAX_CHANNELS
                                                         : 0) *
                         sizeof(float) / sizeof(int64_t);
    TRY(dlpi_gemm_plan(job, zeros, plan));
    *path = choose_path(job, &plan->grid);
    choose_access(job, &plan->grid);
    plan->grid.block_depth = slice_depth(*path, variant, &plan->grid);
    fit_caches(*path, variant, &plan->grid);
    share_out(*path, threads, variant->group ? variant->group : TASKS_PER_THREAD, &plan->grid);
    return DLP_OK;
}

int64_t dlpi_gemm_cut_band(gemm_path path, int64_t first_row, int64_t end_row, gemm_grid *grid) {
    if (first_row == end_row)
        return 0;
    grid->first_row = first_row;
    grid->row_count = end_row - first_row;
    grid->columns_outermost = false;
    fit_caches(path, &(gemm_variant){0}, grid);
    return count_blocks(grid);
}

int32_t dlpi_gemm_block_variants(const gemm_job *job, gemm_variant variants[GEMM_MAX_VARIANTS]) {
    static const gemm_variant transformed[] = {{0},          {.rows = 24},  {.depth = 16},
                                               {.rows = 12}, {.depth = 32}, {.rows = 36}};
    static const gemm_variant direct[] = {{0},
                                          {.group = 1},
                                          {.group = 16},
                                          {.rows = 96},
                                          {.depth = 128},
                                          {.columns = 64},
                                          {.rows = 24},
                                          {.depth = 256},
                                          {.columns = 128},
                                          {.depth = 64},
                                          {.rows = 96, .depth = 128, .group = 2}};
    int32_t count = 0;
    for (int32_t i = 0; dlpi_winograd_applies(job) && i < COUNT_OF(transformed); i++) {
        variants[count] = transformed[i];
        variants[count++].method = METHOD_WINOGRAD;
    }
    for (int32_t i = 0; i < COUNT_OF(direct); i++) {
        variants[count] = direct[i];
        variants[count++].method = METHOD_DIRECT;
    }
    return count;
}
