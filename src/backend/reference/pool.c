#include "backend/reference/reference.h"

#include "base/element.h"
#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct pool_launch {
    dlpi_launch base;
    dlpi_device *device;
    pool_job job;
} pool_launch;

/* One output element. The input's offset and position are those of its channel's first element. */
typedef struct window {
    int64_t starts[POOL_AXES];
    int64_t src, position, dst, indices;
} window;

static window window_at(const pool_job *job, int64_t number) {
    window made = {.src = job->src_offset, .dst = job->dst_offset, .indices = job->indices_offset};
    const pool_axis *axes[] = {&job->spatial[0], &job->spatial[1], &job->spatial[2], &job->channel,
                               &job->batch};
    for (int32_t i = 0; i < POOL_AXES + 2; i++) {
        const int64_t index = number % axes[i]->count;
        number /= axes[i]->count;
        made.dst += index * axes[i]->dst_stride;
        made.indices += index * axes[i]->indices_stride;
        if (i < POOL_AXES) {
            made.starts[i] = index * axes[i]->stride - axes[i]->pad_before;
        } else {
            made.src += index * axes[i]->src_stride;
            made.position += index * axes[i]->position_step;
        }
    }
    return made;
}

typedef struct tally {
    double best, total;
    int64_t best_position, count;
} tally;

static void add_tap(const pool_job *job, const window *from, const int64_t taps[POOL_AXES], tally *sum) {
    int64_t offset = from->src;
    int64_t position = from->position;
    bool inside = true;
    for (int32_t i = 0; i < POOL_AXES; i++) {
        const pool_axis *axis = &job->spatial[i];
        const int64_t index = from->starts[i] + taps[i] * axis->dilation;
        if (index >= axis->size + axis->pad_after)
            return;
        inside = inside && index >= 0 && index < axis->size;
        offset += inside ? index * axis->src_stride : 0;
        position += inside ? index * axis->position_step : 0;
    }
    sum->count += inside || job->count_padding;
    if (!inside)
        return;
    const double x = dlpi_element_read(job->dtype, job->src->host + offset);
    sum->total += x;
    if (sum->best_position < 0 || x > sum->best || (x != x && sum->best == sum->best)) {
        sum->best = x;
        sum->best_position = position;
    }
}

static void pool_window(const pool_job *job, const window *from) {
    const double lowest = job->dtype == DLP_UINT8 ? 0 : job->dtype == DLP_INT8 ? INT8_MIN : -HUGE_VAL;
    tally sum = {.best = lowest, .best_position = -1};
    for (int64_t z = 0; z < job->spatial[0].taps; z++)
        for (int64_t y = 0; y < job->spatial[1].taps; y++)
            for (int64_t x = 0; x < job->spatial[2].taps; x++)
                add_tap(job, from, (int64_t[]){z, y, x}, &sum);
    const double average = sum.count > 0 ? sum.total / (double)sum.count : 0;
    dlpi_element_write(job->dtype, job->average ? average : sum.best, job->dst->host + from->dst);
    if (job->indices)
        memcpy(job->indices->host + from->indices, &sum.best_position, sizeof sum.best_position);
}

static dlp_status run(dlpi_launch *base) {
    const pool_launch *launch = (pool_launch *)base;
    const pool_job *job = &launch->job;
    int64_t outputs = job->batch.count * job->channel.count;
    for (int32_t i = 0; i < POOL_AXES; i++)
        outputs *= job->spatial[i].count;
    for (int64_t number = 0; number < outputs; number++) {
        const window from = window_at(job, number);
        pool_window(job, &from);
    }
    dlpi_count_launch(launch->device, "reference_pool");
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(base);
}

dlp_status dlpi_reference_pool(dlpi_device *device, const pool_job *job, dlpi_launch **launch) {
    pool_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (pool_launch){.base = {.run = run, .destroy = destroy}, .device = device, .job = *job};
    *launch = &made->base;
    return DLP_OK;
}
