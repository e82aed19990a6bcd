/* A split of short pixels into 2 to 4 equal pieces, in one pass over the source. */
#include "backend/cpu/device.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>

typedef struct pixel_split_launch {
    dlpi_launch base;
    cpu_device *device;
    walk_plan plan;
    int64_t pixels;
    host_operand src, dst[INTERLEAVE_MAX_WAYS];
} pixel_split_launch;

static void run_task(const void *user, int64_t task) {
    const pixel_split_launch *launch = user;
    const remap_walk *walk = &launch->plan.walk;
    const int64_t runs = launch->pixels / CACHE_LINE_BYTES;
    const int64_t first = share_start(runs, task, walk->tasks) * CACHE_LINE_BYTES;
    const int64_t end = task + 1 == walk->tasks ? launch->pixels
                                                : share_start(runs, task + 1, walk->tasks) * CACHE_LINE_BYTES;
    uint8_t *planes[INTERLEAVE_MAX_WAYS];
    for (int64_t i = 0; i < walk->interleave.ways; i++)
        planes[i] = dlpi_host_address(launch->dst[i]) + first * walk->item_bytes;
    launch->device->loops.remap.interleave.move(
        &(remap_line){.walk = walk,
                      .data = launch->plan.data,
                      .planes = planes,
                      .src = dlpi_host_address(launch->src) + first * walk->line.along.src_stride,
                      .count = (ptrdiff_t)(end - first),
                      .cross_count = (ptrdiff_t)walk->interleave.ways});
}

static dlp_status run(dlpi_launch *base) {
    const pixel_split_launch *launch = (pixel_split_launch *)base;
    dlpi_parallel_for(launch->device, launch->plan.walk.tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->device->loops.remap.interleave.name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(((pixel_split_launch *)base)->plan.data);
    free(base);
}

dlp_status dlpi_cpu_pixel_split(cpu_device *device, const remap_job *jobs, const remap_layout *joined,
                                const walk_abilities *can, dlpi_launch **launch) {
    pixel_split_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (pixel_split_launch){.base = {.run = run, .destroy = destroy},
                                 .device = device,
                                 .pixels = joined->axes[1].size,
                                 .src = {jobs->src, jobs->src_offset}};
    for (int64_t i = 0; i < joined->axes[0].size; i++)
        made->dst[i] = (host_operand){jobs[i].dst, jobs[i].dst_offset};
    return dlpi_launch_settle(&made->base, dlpi_walk_plan(jobs, joined, can, &made->plan), launch);
}
