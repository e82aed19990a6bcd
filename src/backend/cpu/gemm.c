#include "backend/cpu/gemm_launch.h"

#include "backend/cpu/quantized/dot_rules.h"
#include "base/element.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/os/os.h"

#include <stdlib.h>

static int64_t scratch_stride(const cpu_device *device) {
    return round_up((int64_t)device->loops.gemm->scratch_bytes, CACHE_LINE_BYTES);
}

bool dlpi_reserve_scratch(cpu_device *device) {
    if (!device->gemm_scratch)
        device->gemm_scratch = dlpi_os_allocate((size_t)(device->threads * scratch_stride(device)));
    return device->gemm_scratch != NULL;
}

void *dlpi_thread_scratch(const cpu_device *device) {
    return device->gemm_scratch + dlpi_thread_number() * scratch_stride(device);
}

static void run_task(const void *user, int64_t task) {
    gemm_launch *launch = (gemm_launch *)user;
    void *scratch = dlpi_thread_scratch(launch->device);
    const int64_t end = share_start(launch->blocks, task + 1, launch->tasks);
    for (int64_t block = share_start(launch->blocks, task, launch->tasks); block < end; block++)
        if (launch->loop.run_block(&launch->work, block, scratch))
            launch->has_overflowed = true;
}

static void read_input_quantization(const gemm_launch *launch, integer_work *work) {
    integer_epilogue *steps = &work->steps;
    work->sum_scale = launch->work.plan.grid.epilogue.sum_scale;
    if (steps->has_scale_operand)
        work->sum_scale *= *(const float *)dlpi_host_address(launch->input_quantization[0]);
    if (steps->has_zero_point_operand)
        steps->input_zero_point =
            (int32_t)dlpi_element_read(steps->input_type == HOLDS_INT8 ? DLP_INT8 : DLP_UINT8,
                                       dlpi_host_address(launch->input_quantization[1]));
}

void dlpi_gemm_bind(gemm_launch *launch) {
    if (launch->work.integers)
        read_input_quantization(launch, launch->work.integers);
    /* A needless store would take the line from every other core's cache. */
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        if (launch->work.operands[i] != dlpi_host_address(launch->operands[i]))
            launch->work.operands[i] = dlpi_host_address(launch->operands[i]);
    if (launch->has_overflowed)
        launch->has_overflowed = false;
}

static dlp_status run(dlpi_launch *base) {
    gemm_launch *launch = (gemm_launch *)base;
    dlpi_gemm_bind(launch);
    dlpi_parallel_for(launch->device, launch->tasks, run_task, launch);
    if (launch->work.partial_sums)
        launch->has_overflowed =
            launch->device->loops.gemm->add_deep_parts(&launch->work, dlpi_thread_scratch(launch->device));
    dlpi_count_launch(&launch->device->base, launch->loop.name);
    return dlpi_report_overflow(launch->checks_overflow && launch->has_overflowed);
}

gemm_launch *dlpi_as_gemm(dlpi_launch *launch) {
    return launch->run == run ? (gemm_launch *)launch : NULL;
}

static void destroy(dlpi_launch *base) {
    free(((gemm_launch *)base)->table);
    free(((gemm_launch *)base)->work.integers);
    free(((gemm_launch *)base)->work.partial_sums);
    free(base);
}

static dlp_status add_integer_work(const cpu_loops *loops, const gemm_job *job, gemm_launch *launch) {
    integer_work *work = launch->work.integers = malloc(sizeof *work);
    if (!work)
        return NO_HOST_MEMORY("a launch");
    const gemm_epilogue *epilogue = &job->epilogue;
    work->steps = job->integers;
    work->multiplier = job->format.is_narrow ? loops->integers.narrow : loops->integers.any;
    work->activate = loops->map->activations[epilogue->activation][0];
    for (int32_t i = 0; job->table && i < TABLE_LEVELS; i++) {
        if (work->steps.stores_levels)
            work->byte_table[i] = (uint8_t)(int32_t)(job->table[i] + work->steps.output_zero_point);
        else
            work->table[i] = job->table[i];
    }
    for (int32_t i = 0; i < COUNT_OF(launch->input_quantization); i++)
        launch->input_quantization[i] =
            (host_operand){job->input_quantization[i].memory, job->input_quantization[i].offset};
    work->filters_by_dots =
        job->depthwise && suits_dots(&launch->work.plan.grid, &job->format, work->multiplier);
    if (work->filters_by_dots)
        launch->loop.name = "integer depthwise dots";
    else if (!job->depthwise)
        launch->loop.name = work->multiplier->name;
    return DLP_OK;
}

static dlp_status plan_stencil(const gemm_job *job, gemm_launch *launch) {
    stencil_plan *plan = &launch->work.stencil;
    TRY(dlpi_stencil_plan(job, launch->device->loops.gemm->lanes, launch->device->threads, plan));
    launch->table = plan->subfilters;
    launch->blocks = plan->blocks;
    launch->tasks = plan->tasks;
    return DLP_OK;
}

static bool sums_in_fp16(const cpu_device *device, const gemm_job *job) {
    return job->may_sum_in_fp16 && job->epilogue.is_float16 && device->loops.fp16_tiles;
}

static dlp_status plan_product(const gemm_job *job, gemm_launch *launch, gemm_path *path) {
    const cpu_device *device = launch->device;
    gemm_work *work = &launch->work;
    const thin_plan *thin = &work->thin;
    *path = dlpi_thin_plan(job, device->loops.gemm->lanes, device->threads, &work->thin);
    if (*path == PATH_SMALL && sums_in_fp16(device, job))
        *path = PATH_TILES;
    if (*path == PATH_DEEP) {
        work->partial_sums =
            malloc((size_t)(thin->parts * thin->rows.size * thin->columns.size) * sizeof(float));
        if (!work->partial_sums)
            return NO_HOST_MEMORY("a launch");
    }
    if (*path != PATH_TILES) {
        launch->blocks = thin->blocks;
        launch->tasks = thin->tasks;
        return DLP_OK;
    }
    work->plan = (gemm_plan){0};
    const dlp_status status = dlpi_gemm_plan_blocks(job, device->threads, &work->plan, path);
    const gemm_grid *grid = &work->plan.grid;
    launch->table = work->plan.table;
    launch->blocks = grid->batch_count * grid->row_blocks * grid->column_blocks;
    launch->tasks = grid->tasks;
    return status;
}

dlp_status dlpi_cpu_gemm(dlpi_device *base, const gemm_job *job, dlpi_launch **launch) {
    cpu_device *device = (cpu_device *)base;
    gemm_launch *made = dlpi_reserve_scratch(device) ? malloc(sizeof *made) : NULL;
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (gemm_launch){
        .base = {.run = run, .destroy = destroy}, .device = device, .checks_overflow = job->checks_overflow};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++)
        made->operands[i] = (host_operand){job->operands[i].memory, job->operands[i].offset};
    gemm_path path = PATH_STENCIL;
    dlp_status status = job->offers_stencil ? plan_stencil(job, made) : plan_product(job, made, &path);
    if (status == DLP_OK && job->offers_stencil && !made->table) {
        destroy(&made->base);
        *launch = NULL;
        return DLP_OK;
    }
    made->path = path;
    made->loop = device->loops.gemm->paths[path];
    if (path == PATH_TILES && sums_in_fp16(device, job))
        made->loop = *device->loops.fp16_tiles;
    made->work.format = job->format;
    if (status == DLP_OK && job->is_integer)
        status = add_integer_work(&device->loops, job, made);
    return dlpi_launch_settle(&made->base, status, launch);
}

int32_t dlpi_cpu_gemm_variants(const dlpi_device *base, const gemm_job *job,
                               gemm_variant variants[GEMM_MAX_VARIANTS]) {
    (void)base;
    return dlpi_gemm_block_variants(job, variants);
}
