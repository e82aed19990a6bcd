#include "backend/reference/reference.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct remap_launch {
    dlpi_launch base;
    dlpi_device *device;
    int32_t count;
    remap_job jobs[]; /* followed by their tables */
} remap_launch;

static void run_job(const remap_job *job, int64_t source_shift) {
    int64_t index[DLP_MAX_RANK] = {0};
    for (bool more = true; more;) {
        int64_t src = dlpi_remap_add(job->src_offset, source_shift);
        int64_t dst = job->dst_offset;
        for (int32_t i = 0; i < job->rank; i++) {
            const remap_axis *axis = &job->axes[i];
            src = dlpi_remap_add(src, axis->table ? axis->table[index[i]] : index[i] * axis->src_stride);
            dst += index[i] * axis->dst_stride;
        }
        const void *from = src == REMAP_FILL ? (const void *)&job->fill : job->src->host + src;
        memcpy(job->dst->host + dst, from, (size_t)job->width);

        int32_t axis = job->rank - 1;
        while (axis >= 0 && ++index[axis] == job->axes[axis].size)
            index[axis--] = 0;
        more = axis >= 0;
    }
}

static dlp_status run(dlpi_launch *base) {
    const remap_launch *launch = (remap_launch *)base;
    for (int32_t i = 0; i < launch->count; i++)
        run_job(&launch->jobs[i], base->source_shift);
    dlpi_count_launch(launch->device, "reference remap");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_remap(dlpi_device *device, const remap_job *jobs, int32_t count,
                                dlpi_launch **launch) {
    size_t entries = 0;
    for (int32_t i = 0; i < count; i++)
        for (int32_t axis = 0; axis < jobs[i].rank; axis++)
            entries += jobs[i].axes[axis].table ? (size_t)jobs[i].axes[axis].size : 0;
    remap_launch *made = malloc(sizeof *made + (size_t)count * sizeof *jobs + entries * sizeof(int64_t));
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (remap_launch){.base = {.run = run, .destroy = destroy}, .device = device, .count = count};

    int64_t *table = (int64_t *)&made->jobs[count];
    for (int32_t i = 0; i < count; i++) {
        made->jobs[i] = jobs[i];
        for (remap_axis *axis = made->jobs[i].axes; axis < made->jobs[i].axes + jobs[i].rank; axis++) {
            if (axis->table) {
                axis->table = memcpy(table, axis->table, (size_t)axis->size * sizeof *table);
                table += axis->size;
            }
        }
    }
    *launch = &made->base;
    return DLP_OK;
}
