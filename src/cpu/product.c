#include "cpu/device.h"

#include "core/error.h"
#include "core/integer.h"
#include "os/os.h"

#include <stdlib.h>

typedef struct product_launch {
    dlpi_launch base;
    cpu_device *device;
    const product_loop *loop;
    product_work work;
} product_launch;

static int64_t scratch_stride(const cpu_device *device) {
    return round_up((int64_t)device->loops.product->scratch_bytes, CACHE_LINE_BYTES);
}

static void run_task(const void *user, int64_t task) {
    const product_launch *launch = user;
    const cpu_device *device = launch->device;
    const product_grid *grid = &launch->work.plan.grid;
    const int64_t blocks = grid->batch_count * grid->row_blocks * grid->column_blocks;
    /* A single task stays on the caller's thread, whose number comes from the caller's own team. */
    const int64_t thread = grid->tasks > 1 ? dlpi_thread_number() : 0;
    const int64_t end = share_start(blocks, task + 1, grid->tasks);
    for (int64_t block = share_start(blocks, task, grid->tasks); block < end; block++)
        launch->loop->run_block(&launch->work, block,
                                device->product_scratch + thread * scratch_stride(device));
}

static dlp_status run(dlpi_launch *base) {
    const product_launch *launch = (product_launch *)base;
    dlpi_parallel_for(launch->device, launch->work.plan.grid.tasks, run_task, launch);
    dlpi_count_launch(&launch->device->base, launch->loop->name);
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(((product_launch *)base)->work.plan.table);
    free(base);
}

dlp_status dlpi_cpu_product(dlpi_device *base, const product_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    if (!device->product_scratch)
        device->product_scratch = dlpi_os_allocate((size_t)(device->threads * scratch_stride(device)));
    product_launch *made = device->product_scratch ? malloc(sizeof *made) : NULL;
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (product_launch){.base = {.run = run, .destroy = destroy}, .device = device};
    for (int32_t i = 0; i < PRODUCT_OPERANDS; i++)
        made->work.operands[i] = job->operands[i].memory->host + job->operands[i].offset;
    product_path path = PATH_TILES;
    const dlp_status status = dlpi_product_plan_blocks(job, device->threads, &made->work.plan, &path);
    made->loop = &device->loops.product->paths[path];
    return dlpi_launch_settle(&made->base, status, launch);
}

int32_t dlpi_cpu_product_variants(const dlpi_device *base, const product_job *job,
                                  product_variant variants[PRODUCT_MAX_VARIANTS]) {
    (void)base;
    return dlpi_product_block_variants(job, variants);
}
