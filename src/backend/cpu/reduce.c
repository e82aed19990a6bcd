#include "backend/cpu/device.h"

#include "base/error.h"
#include "schedule/reduce/plan.h"

#include <stdlib.h>

typedef struct reduce_launch {
    dlpi_launch base;
    cpu_device *device;
    const named_loop *loop;
    reduce_plan plan;
    host_operand operands[REDUCE_OPERANDS];
    dlpi_memory *workspace;
} reduce_launch;

static dlp_status run(dlpi_launch *base) {
    const reduce_launch *launch = (reduce_launch *)base;
    /* The loops step an absent operand by 0, which C does not allow of a null pointer. */
    reduce_work work = {.axes = launch->plan.axes,
                        .workspace = launch->workspace ? launch->workspace->host : NULL};
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        work.operands[slot] =
            launch->operands[slot].memory ? dlpi_host_address(launch->operands[slot]) : (uint8_t *)base;
    for (int32_t i = 0; i < launch->plan.phase_count; i++) {
        work.grid = launch->plan.phases[i];
        dlpi_parallel_for(launch->device, work.grid.tasks, launch->loop->run_task, &work);
    }
    dlpi_count_launch(&launch->device->base, launch->loop->name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    reduce_launch *launch = (reduce_launch *)base;
    dlpi_device *device = &launch->device->base;
    if (launch->workspace)
        device->backend->memory->release(device, launch->workspace);
    free(launch);
}

static const named_loop *loop_for(const reduce_loops *loops, const reduce_grid *grid) {
    if (grid->op == REDUCE_TOP_K)
        return &loops->top_k;
    if (grid->mode & MODE_SHORT)
        return &loops->short_rows;
    return grid->is_float ? &loops->floats[grid->mode & ~MODE_TRANSPOSED] : &loops->typed;
}

dlp_status dlpi_cpu_reduce(dlpi_device *base, const reduce_job *job, dlpi_launch **launch) {
    reduce_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (reduce_launch){.base = {.run = run, .destroy = destroy}, .device = (cpu_device *)base};
    dlpi_reduce_plan(job, NULL, FORM_NATIVE, &made->plan);
    made->loop = loop_for(made->device->loops.reduce, &made->plan.phases[0]);
    for (int32_t slot = 0; slot < REDUCE_OPERANDS; slot++)
        made->operands[slot] = (host_operand){job->operands[slot].memory, job->operands[slot].offset};
    const int64_t bytes = made->plan.workspace_bytes;
    dlp_status status = DLP_OK;
    if (bytes > base->info.max_buffer_bytes)
        status = NO_HOST_MEMORY("a workspace");
    else if (bytes > 0)
        status = base->backend->memory->allocate(base, bytes, false, &made->workspace);
    return dlpi_launch_settle(&made->base, status, launch);
}
