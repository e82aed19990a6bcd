#include "schedule/pool/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>

enum {
    WIDEST_VECTOR = 16,
    GPU_VECTOR = 4,
    MAX_BLOCK = 128,
    BAND_ELEMENTS = 2048,
    SHORTEST_LINE = 256,
    NARROWEST_IN_PARTS = 8,
    MAX_CHANNEL_SPANS = 65536,
    TASK_TAPS = 65536,
    MAX_TASKS = 256,
};

/* How many of an axis' taps from `start` lie before `end`. */
static int64_t taps_before(const pool_axis *axis, int64_t start, int64_t end) {
    return min_i64(ceil_div(max_i64(end - start, 0), axis->dilation), axis->taps);
}

static void fill_spans(const pool_axis *axis, bool count_padding, pool_span *spans) {
    for (int64_t i = 0; i < axis->count; i++) {
        const int64_t start = i * axis->stride - axis->pad_before;
        const int64_t skipped = taps_before(axis, start, 0);
        const int64_t count = taps_before(axis, start, axis->size) - skipped;
        const int64_t divisor =
            count_padding ? taps_before(axis, start, axis->size + axis->pad_after) : count;
        spans[i] = (pool_span){count > 0 ? (int)(start + skipped * axis->dilation) : 0, (int)count,
                               (float)max_i64(divisor, 1)};
    }
}

static bool prefers_channels(const pool_grid *grid) {
    const int64_t width = abs_i64(grid->format);
    if (grid->channel.src_stride == width && grid->channel.size >= GPU_VECTOR)
        return true;
    return grid->width.src_stride != width && grid->channel.size >= min_i64(grid->width.count, WIDEST_VECTOR);
}

static int64_t extent_of(const pool_axis *axis) {
    return (axis->taps - 1) * axis->dilation + 1;
}

/* The size of equal parts of `count`, none over `most`. */
static int64_t even_part(int64_t count, int64_t most) {
    return ceil_div(count, ceil_div(count, most));
}

static bool has_plain_vectors(const pool_grid *grid, const pool_axis *along) {
    return grid->format == 4 && along->src_stride == 4 && along->dst_stride == 4;
}

/* This and the next leave the layout as it is if a window does not fit the line buffer. */
static void plan_pixels(pool_grid *grid) {
    const int64_t extent = extent_of(&grid->width);
    const int64_t fitting =
        min_i64(POOL_LINE_FLOATS / (2 * extent), MAX_BLOCK) / WIDEST_VECTOR * WIDEST_VECTOR;
    if (fitting == 0)
        return;
    grid->layout = POOL_PIXELS;
    grid->plain = has_plain_vectors(grid, &grid->channel);
    grid->block = round_up(even_part(grid->channel.size, fitting), WIDEST_VECTOR);
    grid->strip =
        even_part(grid->width.count, (POOL_LINE_FLOATS / grid->block - extent) / grid->width.stride + 1);
    grid->band = clamp_i64(BAND_ELEMENTS / (grid->strip * grid->block), 1, grid->height.count);
}

/* The part that takes the fewest steps: its own taps, the parts of a window, and the taps left over. */
static int64_t best_part(int64_t taps) {
    int64_t best = 1;
    int64_t fewest = taps;
    for (int64_t part = 2; taps >= NARROWEST_IN_PARTS && part * part <= 2 * taps; part++) {
        const int64_t steps = part + taps / part + taps % part;
        best = steps < fewest ? part : best;
        fewest = min_i64(steps, fewest);
    }
    return best;
}

static void plan_planes(pool_grid *grid) {
    const int64_t extent = extent_of(&grid->width);
    if (2 * extent > POOL_LINE_FLOATS)
        return;
    pool_axis *height = &grid->height;
    /* A signal has one row, so its channels make up the band. */
    if (height->size == 1 && height->count == 1 && height->taps == 1 && height->pad_before == 0 &&
        grid->channel.count <= MAX_CHANNEL_SPANS) {
        *height = grid->channel;
        height->taps = height->stride = height->dilation = 1;
        grid->channel.size = grid->channel.count = 1;
    }
    grid->layout = POOL_PLANES;
    grid->plain = has_plain_vectors(grid, &grid->width);
    grid->block = 1;
    grid->part = best_part(grid->width.taps);
    /* A band should hold all the rows whose windows share their work. */
    const int64_t sharing =
        height->dilation > 1 ? 1 : min_i64(ceil_div(height->taps, height->stride), height->count);
    const int64_t room =
        min_i64(max_i64(POOL_LINE_FLOATS / sharing, 2 * extent + SHORTEST_LINE), POOL_LINE_FLOATS);
    const int64_t spare = 2 * (int64_t)WIDEST_VECTOR;
    grid->strip = even_part(grid->width.count,
                            min_i64((room - spare - extent) / grid->width.stride + 1, POOL_STRIP_COLUMNS));
    const int64_t fitting = POOL_LINE_FLOATS / ((grid->strip - 1) * grid->width.stride + extent + spare);
    grid->band = fitting >= height->count ? height->count
                 : fitting > sharing      ? fitting / sharing * sharing
                                          : fitting;
}

dlp_status dlpi_pool_plan(const pool_job *job, bool on_processor, pool_plan *plan) {
    *plan = (pool_plan){.grid = {.average = job->average,
                                 .has_indices = job->indices != NULL,
                                 .format = job->dtype == DLP_INT8 ? -1 : dlp_dtype_size(job->dtype),
                                 .batch = job->batch,
                                 .channel = job->channel,
                                 .depth = job->spatial[0],
                                 .height = job->spatial[1],
                                 .width = job->spatial[2],
                                 .block = on_processor ? WIDEST_VECTOR : GPU_VECTOR,
                                 .strip = 1,
                                 .band = 1}};
    pool_grid *grid = &plan->grid;
    grid->channels_first = prefers_channels(grid);
    if (on_processor && !job->indices)
        (grid->channels_first ? plan_pixels : plan_planes)(grid);
    grid->units = grid->batch.count * ceil_div(grid->channel.count, grid->block) * grid->depth.count *
                  ceil_div(grid->height.count, grid->band) * ceil_div(grid->width.count, grid->strip);

    pool_axis *axes[POOL_AXES] = {&grid->depth, &grid->height, &grid->width};
    double taps = (double)(grid->batch.count * grid->channel.count);
    for (int32_t i = 0; i < POOL_AXES; i++) {
        axes[i]->spans = plan->span_count;
        plan->span_count += axes[i]->count;
        taps *= (double)(axes[i]->count * axes[i]->taps);
    }
    grid->tasks =
        clamp_i64(taps < TASK_TAPS * MAX_TASKS ? (int64_t)taps / TASK_TAPS : MAX_TASKS, 1, grid->units);
    plan->spans = calloc((size_t)plan->span_count, sizeof *plan->spans);
    if (!plan->spans)
        return NO_HOST_MEMORY("a pooling's windows");
    for (int32_t i = 0; i < POOL_AXES; i++)
        fill_spans(axes[i], job->count_padding, plan->spans + axes[i]->spans);
    return DLP_OK;
}
