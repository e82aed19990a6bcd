#include "schedule/resample/plan.h"

#include "base/error.h"
#include "base/integer.h"
#include "primitive/backend.h"

#include <stdlib.h>
#include <string.h>

#define WORDS_OF(type) ((int64_t)(sizeof(type) / sizeof(int32_t)))
#define MOST_WORDS (INT32_MAX / (int64_t)sizeof(int32_t))

enum {
    LEAST_TASK_TAPS = 1 << 16, /* less work than this does not pay for waking a thread */
    TASKS_PER_THREAD = 4,
};

dlp_status dlpi_resample_table_grow(resample_plan *plan, int64_t words, int32_t *start) {
    const int64_t end = plan->words + round_up(words, RESAMPLE_TABLE_ALIGNMENT / sizeof(int32_t));
    if (end > MOST_WORDS)
        return FAIL(DLP_UNSUPPORTED, "the tables of taps would take more than 2 GiB");
    if (end > plan->capacity) {
        const int64_t capacity = clamp_i64(2 * plan->capacity, end, MOST_WORDS);
        int32_t *grown = realloc(plan->table, (size_t)capacity * sizeof *grown);
        if (!grown)
            return NO_HOST_MEMORY("the tables of taps");
        plan->table = grown;
        plan->capacity = capacity;
    }
    memset(plan->table + plan->words, 0, (size_t)(end - plan->words) * sizeof *plan->table);
    *start = (int32_t)plan->words;
    plan->words = end;
    return DLP_OK;
}

static dlp_status add_axis(resample_plan *plan, const resample_taps *taps, axis_table *axis) {
    const int32_t count = taps->end - taps->begin;
    *axis = (axis_table){.begin = taps->begin, .end = taps->end, .most_taps = 1};
    if (count == 0)
        return DLP_OK;
    TRY(dlpi_resample_table_grow(plan, count * WORDS_OF(tap_span), &axis->spans));
    TRY(dlpi_resample_table_grow(plan, taps->weight_count, &axis->weights));
    memcpy(plan->table + axis->spans, taps->spans, (size_t)count * sizeof *taps->spans);
    memcpy(plan->table + axis->weights, taps->weights, (size_t)taps->weight_count * sizeof *taps->weights);
    for (int32_t i = 0; i < count; i++)
        axis->most_taps = (int32_t)max_i64(axis->most_taps, taps->spans[i].count);
    return DLP_OK;
}

/* Drops unit axes, merges neighbours, and takes as channels an axis that fills the output's columns, or that
 * fills whole vectors of each, as in a concat's slot. */
static void normalise_carried(const resample_job *job, resample_grid *grid) {
    for (int32_t i = 0; i < job->rank; i++) {
        const carried_axis axis = job->carried[i];
        if (axis.size == 1)
            continue;
        carried_axis *last = grid->rank > 0 ? &grid->carried[grid->rank - 1] : NULL;
        if (last && last->src_stride == axis.size * axis.src_stride &&
            last->dst_stride == axis.size * axis.dst_stride)
            *last = (carried_axis){last->size * axis.size, axis.src_stride, axis.dst_stride};
        else
            grid->carried[grid->rank++] = axis;
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < grid->rank; i++) {
        const carried_axis axis = grid->carried[i];
        if (grid->channels == 1 && axis.dst_stride == SAMPLE_BYTES(job->target) &&
            (job->width == 1 || axis.size * axis.dst_stride == job->dst_column_stride ||
             (axis.size % 16 == 0 && !SAMPLE_IS_PIXEL(job->source)))) {
            grid->channels = axis.size;
            grid->src_channel_stride = axis.src_stride;
            grid->dst_channel_stride = axis.dst_stride;
        } else {
            grid->carried[kept++] = axis;
            grid->layers *= axis.size;
        }
    }
    grid->rank = kept;
}

/* Three channels of bytes are fetched together as a pixel, with a third of the loads. */
static void read_as_pixels(resample_plan *plan, resample_colour *colour) {
    plan->grid.source = SAMPLE_RGB;
    for (int32_t c = 0; c < 3; c++) {
        plan->inputs[c].offset += c * plan->grid.src_channel_stride;
        colour->scale[c] = 1;
        colour->bias[c] = 0;
        colour->fill[c] = colour->fill[0];
    }
}

static void normalise(const resample_job *job, resample_plan *plan, resample_colour *colour) {
    const bool pixels = SAMPLE_IS_PIXEL(job->source);
    const int64_t bytes = SAMPLE_BYTES(job->target);
    resample_grid *grid = &plan->grid;
    *grid = (resample_grid){.source = job->source,
                            .target = job->target,
                            .clamp_rows = job->clamp_rows,
                            .clamp_result = job->clamp_result,
                            .height = job->height,
                            .width = job->width,
                            .channels = pixels ? 3 : 1,
                            .dst_row_stride = job->dst_row_stride,
                            .dst_column_stride = job->dst_column_stride,
                            .dst_channel_stride = pixels ? job->dst_channel_stride : bytes,
                            .dst_region_stride = job->dst_region_stride,
                            .layers = 1};
    for (int32_t c = 0; c < 3; c++) {
        plan->inputs[c] = job->inputs[pixels ? c : 0];
        grid->planes[c] = plan->inputs[c].plane;
    }
    normalise_carried(job, grid);
    if (job->width == 1)
        grid->dst_column_stride = grid->channels * bytes;
    grid->interleaved =
        grid->dst_channel_stride == bytes && grid->dst_column_stride == grid->channels * bytes;
    grid->rows = job->region_count * grid->layers * job->height;
    *colour = job->colour;
    if (job->source == SAMPLE_UINT8 && grid->channels == 3)
        read_as_pixels(plan, colour);
}

dlp_status dlpi_resample_plan(const resample_job *job, resample_plan *plan) {
    *plan = (resample_plan){0};
    int32_t start = 0;
    TRY(dlpi_resample_table_grow(plan, WORDS_OF(resample_colour) + job->region_count * WORDS_OF(region_table),
                                 &start));
    normalise(job, plan, (resample_colour *)plan->table);
    for (int32_t i = 0; i < job->region_count; i++) {
        region_table region = {0};
        TRY(add_axis(plan, &job->regions[i].rows, &region.rows));
        TRY(add_axis(plan, &job->regions[i].columns, &region.columns));
        *dlpi_resample_region(plan, i) = region;
    }
    return DLP_OK;
}

void dlpi_resample_share(const resample_job *job, int32_t threads, resample_grid *grid) {
    double taps = 0;
    for (int32_t i = 0; i < job->region_count; i++)
        taps += (double)max_i64(job->regions[i].rows.weight_count, job->height) *
                (double)max_i64(job->regions[i].columns.weight_count, job->width);
    const double worthwhile = taps * (double)(grid->layers * grid->channels) / LEAST_TASK_TAPS;
    const int64_t most = min_i64(grid->rows, threads > 1 ? (int64_t)threads * TASKS_PER_THREAD : 1);
    grid->tasks = worthwhile < (double)most ? max_i64((int64_t)worthwhile, 1) : most;
}

byte_range dlpi_resample_readable(const resample_job *job, const resample_plan *plan, int32_t component) {
    const resample_grid *grid = &plan->grid;
    const resample_input *input = &plan->inputs[component];
    const int64_t height = job->source_height;
    const int64_t step = INT64_C(1) << input->plane.row_shift;
    const int64_t extremes[] = {step, height - 1 - step, height - 1};
    int64_t low = 0;
    int64_t high = 0;
    for (int32_t i = 0; i < COUNT_OF(extremes); i++) {
        const int64_t row = clamp_i64(extremes[i], 0, height - 1);
        low = min_i64(low, PLANE_ROW(input->plane, row));
        high = max_i64(high, PLANE_ROW(input->plane, row));
    }
    for (int64_t i = 0; i < grid->rank; i++) {
        const int64_t reach = (grid->carried[i].size - 1) * grid->carried[i].src_stride;
        *(reach < 0 ? &low : &high) += reach;
    }
    return (byte_range){-(input->offset + low), input->memory->bytes - (input->offset + high)};
}
