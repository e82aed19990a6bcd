#include "backend/cpu/device.h"

#include "base/error.h"
#include "base/integer.h"
#include "simd/c/pack_panels.h"

#include <stdlib.h>

#define TASK_BYTES (8 << 10)

typedef struct packing_launch {
    dlpi_launch base;
    cpu_device *device;
    packing_job job;
    int64_t panels, tasks;
} packing_launch;

static void run_task(const void *user, int64_t task) {
    const packing_launch *launch = user;
    uint8_t *operands[PACK_OPERANDS];
    for (int32_t i = 0; i < PACK_OPERANDS; i++)
        operands[i] = launch->job.operands[i].memory->host + launch->job.operands[i].offset;
    dlpi_pack_columns(&launch->job, (const uint8_t *const *)operands,
                      share_start(launch->panels, task, launch->tasks) * PANEL_COLUMNS,
                      share_start(launch->panels, task + 1, launch->tasks) * PANEL_COLUMNS,
                      operands[PACK_OUTPUT]);
}

static dlp_status run(dlpi_launch *base) {
    packing_launch *launch = (packing_launch *)base;
    dlpi_parallel_for(launch->device, launch->tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, "cpu packing");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_cpu_packing(dlpi_device *base, const packing_job *job, dlpi_launch **launch) {
    packing_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    const int64_t panels = job->columns / PANEL_COLUMNS;
    *made = (packing_launch){{.run = run, .destroy = destroy},
                             (cpu_device *)base,
                             *job,
                             panels,
                             clamp_i64(panels * job->shape.panel_stride / TASK_BYTES, 1, panels)};
    *launch = &made->base;
    return DLP_OK;
}
