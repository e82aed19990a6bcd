#include "cpu/device.h"

#include "core/error.h"
#include "core/integer.h"

#include <stdlib.h>

typedef struct weave_launch {
    dlpi_launch base;
    cpu_device *device;
    const vector_loops *loops;
    remap_weave weave;
    weave_stretch whole;
} weave_launch;

static void run_task(const void *user, int64_t task) {
    const weave_launch *launch = user;
    const remap_weave *weave = &launch->weave;
    const int64_t first = share_start(weave->pixels, task, weave->tasks);
    weave_stretch stretch = launch->whole;
    stretch.pixels = (ptrdiff_t)(share_start(weave->pixels, task + 1, weave->tasks) - first);
    stretch.dst += first * weave->pixel_bytes;
    for (int64_t i = 0; i < weave->count; i++)
        stretch.src[i] += first * weave->sources[i].bytes;
    launch->loops->weave(&stretch);
}

static dlp_status run(dlpi_launch *base) {
    const weave_launch *launch = (weave_launch *)base;
    dlpi_parallel_for(launch->device, launch->weave.tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->loops->weave_name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free((void *)((weave_launch *)base)->whole.data);
    free(base);
}

dlp_status dlpi_cpu_weave(cpu_device *device, const vector_loops *loops, const remap_job *jobs,
                          const remap_weave *weave, dlpi_launch **launch) {
    weave_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (weave_launch){
        .base = {.run = run, .destroy = destroy}, .device = device, .loops = loops, .weave = *weave};
    walk_plan plan = {0};
    const dlp_status status = dlpi_weave_compile(&made->weave, device->loops.remap.vector_bytes, &plan);
    made->whole = (weave_stretch){
        .weave = &made->weave, .data = plan.data, .dst = jobs[0].dst->host + jobs[0].dst_offset};
    for (int64_t i = 0; i < weave->count; i++)
        made->whole.src[i] = jobs[i].src->host + jobs[i].src_offset;
    return dlpi_launch_settle(&made->base, status, launch);
}
