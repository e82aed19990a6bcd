#include "schedule/pool/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>

enum {
    WIDEST_VECTOR = 16,
    GPU_VECTOR = 4,
    MAX_BLOCK = 128,
    BAND_ELEMENTS = 2048,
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

/* Leaves the layout as it is if a window does not fit the line buffer. */
static void plan_lines(pool_grid *grid) {
    const bool pixels = grid->channels_first;
    const pool_axis *along = pixels ? &grid->channel : &grid->width;
    const int64_t extent = (grid->width.taps - 1) * grid->width.dilation + 1;
    const int64_t fitting =
        min_i64(POOL_LINE_FLOATS / (2 * extent), MAX_BLOCK) / WIDEST_VECTOR * WIDEST_VECTOR;
    if (pixels ? fitting == 0 : 2 * extent > POOL_LINE_FLOATS)
        return;
    grid->layout = pixels ? POOL_PIXELS : POOL_PLANES;
    grid->plain = grid->format == 4 && along->src_stride == 4 && along->dst_stride == 4;
    grid->block = 1;
    if (pixels)
        grid->block = round_up(ceil_div(along->size, ceil_div(along->size, fitting)), WIDEST_VECTOR);
    const int64_t columns = (POOL_LINE_FLOATS / grid->block - extent) / grid->width.stride + 1;
    grid->strip = ceil_div(grid->width.count, ceil_div(grid->width.count, columns));
    grid->band = clamp_i64(BAND_ELEMENTS / (grid->strip * grid->block), 1, grid->height.count);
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
        plan_lines(grid);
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
