#include "backend/cpu/device.h"

#include "base/error.h"

#include <stdlib.h>

#define TASKS_PER_THREAD 8

typedef struct ceiling_launch {
    dlpi_launch base;
    cpu_device *device;
    ceiling_job job;
} ceiling_launch;

static void run_task(const void *user, int64_t task) {
    const ceiling_launch *launch = user;
    const float result = launch->device->loops.gemm->multiply_adds(launch->job.rounds, (float)task);
    if (result < 0)
        *(float *)launch->job.sink->host = result;
}

static dlp_status run(dlpi_launch *base) {
    const ceiling_launch *launch = (ceiling_launch *)base;
    dlpi_parallel_for(launch->device, (int64_t)launch->device->threads * TASKS_PER_THREAD, run_task, launch);
    dlpi_count_launch(&launch->device->base, "multiply-adds");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_cpu_ceiling(dlpi_device *base, const ceiling_job *job, int64_t *lanes, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    ceiling_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (ceiling_launch){{.run = run, .destroy = destroy}, device, *job};
    *lanes = (int64_t)device->threads * TASKS_PER_THREAD * device->loops.gemm->lanes;
    *launch = &made->base;
    return DLP_OK;
}
