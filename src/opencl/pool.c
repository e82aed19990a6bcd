#include "opencl/prepare.h"

#include "core/integer.h"
#include "kernel_texts.h"

#include <stdlib.h>

static const kernel_source kernel = {
    "pool", .parts = {dlpi_text_shared_names, dlpi_text_activation, dlpi_text_math_shared, dlpi_text_division,
                      dlpi_text_lanes, dlpi_text_lanes_shared, dlpi_text_pool_format,
                      dlpi_text_pool_windows_shared, dlpi_text_pool_lines_shared, dlpi_text_pool}};

static double count_taps(const pool_grid *grid) {
    const pool_axis *axes[] = {&grid->depth, &grid->height, &grid->width};
    double taps = (double)grid->batch.count * (double)grid->channel.count;
    for (int32_t i = 0; i < POOL_AXES; i++)
        taps *= (double)axes[i]->count * (double)min_i64(axes[i]->taps, axes[i]->size);
    return taps;
}

static dlp_status add(const opencl_device *device, const pool_job *job, pool_plan *plan,
                      dlpi_launch *launch) {
    const bool on_processor = device->schedule == SCHEDULE_CPU;
    TRY(dlpi_pool_plan(job, on_processor, plan));
    pool_grid *grid = &plan->grid;
    const kernel_operand dst = {job->dst, job->dst_offset};
    /* Not every driver takes a null buffer, so the output stands in for absent indices. */
    kernel_request request = {
        .source = &kernel,
        .operand_count = 3,
        .operands = {{job->src, job->src_offset},
                     dst,
                     job->indices ? (kernel_operand){job->indices, job->indices_offset} : dst},
        .params = grid,
        .tables = plan->spans,
        .table_bytes = (size_t)plan->span_count * sizeof *plan->spans,
        .items = on_processor ? grid->tasks : grid->units,
        .work = ACCESS_WORK * count_taps(grid),
        .needs_int64 = grid->has_indices};
    request.wide =
        on_processor || dlpi_request_needs_wide(&request) || grid->channel.position_step > INT32_MAX;
    dlpi_text_add(&request.definitions,
                  "#define ON_PROCESSOR %d\n#define LAYOUT %" PRId64 "\n#define AVERAGE %" PRId64
                  "\n#define PLAIN %" PRId64 "\n#define HAS_INDICES %" PRId64 "\n#define FORMAT %" PRId64
                  "\n",
                  on_processor, grid->layout, grid->average, grid->plain, grid->has_indices, grid->format);
    request.param_bytes = dlpi_request_pack(&request, grid, sizeof *grid / sizeof(grid_index));
    return dlpi_launch_add(launch, &request);
}

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    pool_plan plan;
    const dlp_status status = add(device, untyped, &plan, launch);
    free(plan.spans);
    return status;
}

dlp_status dlpi_opencl_pool(dlpi_device *base, const pool_job *job, dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, job, launch);
}
