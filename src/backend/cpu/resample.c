#include "backend/cpu/device.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct resample_launch {
    dlpi_launch base;
    cpu_device *device;
    host_operand src[3], dst;
    resample_work work;
    uint8_t table_space[];
} resample_launch;

static dlp_status run(dlpi_launch *base) {
    resample_launch *launch = (resample_launch *)base;
    for (int32_t c = 0; c < 3; c++)
        launch->work.src[c] = dlpi_host_address(launch->src[c]);
    launch->work.dst = dlpi_host_address(launch->dst);
    const resample_loops *loops = launch->device->loops.resample;
    const resample_loop *loop = launch->work.filter.length > 0 ? &loops->short_filter : &loops->strips;
    dlpi_parallel_for(launch->device, launch->work.grid.tasks, loop->run_task, &launch->work);
    dlpi_count_launch(&launch->device->base, loop->name);
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

static dlp_status make_launch(cpu_device *device, const resample_job *job, const resample_plan *plan,
                              const short_filter *filter, dlpi_launch **launch) {
    const size_t bytes = (size_t)plan->words * sizeof *plan->table;
    resample_launch *made = malloc(sizeof *made + bytes + RESAMPLE_TABLE_ALIGNMENT);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (resample_launch){.base = {.run = run, .destroy = destroy, .table_bytes = (int64_t)bytes},
                              .device = device,
                              .dst = {job->dst, job->dst_offset},
                              .work = {.grid = plan->grid, .filter = *filter}};
    uint8_t *aligned = made->table_space + -(uintptr_t)made->table_space % RESAMPLE_TABLE_ALIGNMENT;
    made->work.table = memcpy(aligned, plan->table, bytes);
    for (int32_t c = 0; c < 3; c++)
        made->src[c] = (host_operand){plan->inputs[c].memory, plan->inputs[c].offset};
    *launch = &made->base;
    return DLP_OK;
}

static dlp_status make_plan(const cpu_device *device, const resample_job *job, resample_plan *plan,
                            short_filter *filter) {
    const resample_loops *loops = device->loops.resample;
    TRY(dlpi_resample_plan(job, plan));
    dlpi_resample_share(job, device->threads, &plan->grid);
    if (loops->short_filter.run_task)
        TRY(dlpi_short_filter_plan(job, loops->lanes * (int32_t)sizeof(float), plan, filter));
    return filter->length > 0 ? DLP_OK : dlpi_resample_add_picks(job, loops->lanes, plan);
}

dlp_status dlpi_cpu_resample(dlpi_device *base, const resample_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    resample_plan plan;
    short_filter filter = {0};
    dlp_status status = make_plan(device, job, &plan, &filter);
    if (status == DLP_OK)
        status = make_launch(device, job, &plan, &filter, launch);
    free(plan.table);
    return status;
}
