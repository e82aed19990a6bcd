#include "backend/cpu/device.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct pool_launch {
    dlpi_launch base;
    cpu_device *device;
    host_operand src, dst, indices;
    pool_work work;
} pool_launch;

static dlp_status run(dlpi_launch *base) {
    pool_launch *launch = (pool_launch *)base;
    launch->work.src = dlpi_host_address(launch->src);
    launch->work.dst = dlpi_host_address(launch->dst);
    launch->work.indices = dlpi_host_address(launch->indices);
    const named_loop *loop = &launch->device->loops.reduce->pool[launch->work.grid.layout];
    dlpi_parallel_for(launch->device, launch->work.grid.tasks, loop->run_task, &launch->work);
    dlpi_count_launch(&launch->device->base, loop->name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free((void *)((pool_launch *)base)->work.spans);
    free(base);
}

dlp_status dlpi_cpu_pool(dlpi_device *base, const pool_job *job, dlpi_launch **launch) {
    pool_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    pool_plan plan;
    const dlp_status status = dlpi_pool_plan(job, true, &plan);
    *made = (pool_launch){.base = {.run = run, .destroy = destroy},
                          .device = (cpu_device *)base,
                          .src = {job->src, job->src_offset},
                          .dst = {job->dst, job->dst_offset},
                          .indices = {job->indices, job->indices_offset},
                          .work = {.grid = plan.grid, .spans = plan.spans}};
    return dlpi_launch_settle(&made->base, status, launch);
}
