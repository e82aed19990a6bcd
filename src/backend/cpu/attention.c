#include "backend/cpu/device.h"

#include "base/error.h"
#include "base/integer.h"
#include "schedule/attention/plan.h"

#include <stdlib.h>

typedef struct attention_launch {
    dlpi_launch base;
    cpu_device *device;
    host_operand operands[ATTENTION_OPERANDS];
    attention_plan plan;
} attention_launch;

static void run_task(const void *user, int64_t task) {
    const attention_launch *launch = user;
    const attention_grid *grid = &launch->plan.grid;
    uint8_t *operands[ATTENTION_OPERANDS];
    for (int32_t i = 0; i < ATTENTION_OPERANDS; i++)
        operands[i] = dlpi_host_address(launch->operands[i]);
    const int64_t end = share_start(grid->units, task + 1, grid->tasks);
    for (int64_t unit = share_start(grid->units, task, grid->tasks); unit < end; unit++)
        launch->device->loops.gemm->attend(grid, launch->plan.starts, operands, unit,
                                           dlpi_thread_scratch(launch->device));
}

static dlp_status run(dlpi_launch *base) {
    attention_launch *launch = (attention_launch *)base;
    dlpi_parallel_for(launch->device, launch->plan.grid.tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->device->loops.gemm->attention_name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(((attention_launch *)base)->plan.starts);
    free(base);
}

dlp_status dlpi_cpu_attention(dlpi_device *base, const attention_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    attention_launch *made = dlpi_reserve_scratch(device) ? malloc(sizeof *made) : NULL;
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (attention_launch){.base = {.run = run, .destroy = destroy}, .device = device};
    for (int32_t i = 0; i < ATTENTION_OPERANDS; i++)
        made->operands[i] = (host_operand){job->memory[i], job->offsets[i]};
    return dlpi_launch_settle(&made->base, dlpi_attention_plan(job, &made->plan), launch);
}
