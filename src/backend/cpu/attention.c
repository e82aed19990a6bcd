#include "backend/cpu/device.h"

#include "base/error.h"
#include "schedule/attention/plan.h"

#include <stdlib.h>

typedef struct attention_launch {
    dlpi_launch base;
    cpu_device *device;
    attention_job job;
    attention_grid grid;
} attention_launch;

static void run_task(const void *user, int64_t task) {
    const attention_launch *launch = user;
    const attention_grid *grid = &launch->grid;
    uint8_t *operands[ATTENTION_OPERANDS];
    for (int32_t i = 0; i < ATTENTION_OPERANDS; i++)
        operands[i] = dlpi_host_address((host_operand){launch->job.memory[i], launch->job.offsets[i]});
    const int64_t end = share_start(grid->units, task + 1, grid->tasks);
    for (int64_t unit = share_start(grid->units, task, grid->tasks); unit < end; unit++)
        launch->device->loops.gemm->attend(grid, launch->job.batches, operands, unit,
                                           dlpi_thread_scratch(launch->device));
}

static dlp_status run(dlpi_launch *base) {
    attention_launch *launch = (attention_launch *)base;
    dlpi_parallel_for(launch->device, launch->grid.tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->device->loops.gemm->attention_name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(base);
}

dlp_status dlpi_cpu_attention(dlpi_device *base, const attention_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    attention_launch *made = dlpi_reserve_scratch(device) ? malloc(sizeof *made) : NULL;
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (attention_launch){{.run = run, .destroy = destroy}, device, *job, dlpi_attention_plan(job)};
    *launch = &made->base;
    return DLP_OK;
}
