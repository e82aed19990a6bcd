#include "backend/cpu/device.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>

typedef struct pixel_concat_launch {
    dlpi_launch base;
    cpu_device *device;
    const vector_loops *loops;
    pixel_concat concat;
    host_operand src[PIXEL_CONCAT_MAX_SOURCES], dst;
    pixel_concat_stretch whole;
} pixel_concat_launch;

static void run_task(const void *user, int64_t task) {
    const pixel_concat_launch *launch = user;
    const pixel_concat *concat = &launch->concat;
    const int64_t first = share_start(concat->pixels, task, concat->tasks);
    pixel_concat_stretch stretch = launch->whole;
    stretch.pixels = (ptrdiff_t)(share_start(concat->pixels, task + 1, concat->tasks) - first);
    stretch.dst = dlpi_host_address(launch->dst) + first * concat->pixel_bytes;
    for (int64_t i = 0; i < concat->count; i++)
        stretch.src[i] = dlpi_host_address(launch->src[i]) + first * concat->sources[i].bytes;
    launch->loops->concat(&stretch);
}

static dlp_status run(dlpi_launch *base) {
    const pixel_concat_launch *launch = (pixel_concat_launch *)base;
    dlpi_parallel_for(launch->device, launch->concat.tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->loops->pixel_concat_name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free((void *)((pixel_concat_launch *)base)->whole.data);
    free(base);
}

dlp_status dlpi_cpu_pixel_concat(cpu_device *device, const vector_loops *loops, const remap_job *jobs,
                                 const pixel_concat *concat, dlpi_launch **launch) {
    pixel_concat_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (pixel_concat_launch){
        .base = {.run = run, .destroy = destroy}, .device = device, .loops = loops, .concat = *concat};
    walk_plan plan = {0};
    const dlp_status status =
        dlpi_pixel_concat_compile(&made->concat, device->loops.remap.vector_bytes, &plan);
    made->whole = (pixel_concat_stretch){.concat = &made->concat, .data = plan.data};
    made->dst = (host_operand){jobs[0].dst, jobs[0].dst_offset};
    for (int64_t i = 0; i < concat->count; i++)
        made->src[i] = (host_operand){jobs[i].src, jobs[i].src_offset};
    return dlpi_launch_settle(&made->base, status, launch);
}
