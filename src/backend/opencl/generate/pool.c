#include "backend/opencl/generate/prepare.h"

#include "base/integer.h"
#include "schedule/pool/plan.h"

#include <stdlib.h>

static const kernel_source kernel = {"pool", .file = "kernels/pool/pool.cl"};

static double count_taps(const pool_grid *grid) {
    const pool_axis *axes[] = {&grid->depth, &grid->height, &grid->width};
    double taps = (double)grid->batch.count * (double)grid->channel.count;
    for (int32_t i = 0; i < POOL_AXES; i++)
        taps *= (double)axes[i]->count * (double)min_i64(axes[i]->taps, axes[i]->size);
    return taps;
}

static dlp_status add(const opencl_device *device, const pool_job *job, pool_plan *plan,
                      dlpi_launch *launch) {
    const bool on_processor = device->can.schedule == SCHEDULE_CPU;
    TRY(dlpi_pool_plan(job, on_processor, plan));
    pool_grid *grid = &plan->grid;
    kernel_request request = {&kernel, .items = on_processor ? grid->tasks : grid->units,
                              .work = ACCESS_WORK * count_taps(grid), .needs_int64 = grid->has_indices};
    dlpi_pass_input(&request, "src", job->src, job->src_offset);
    dlpi_pass_output(&request, "dst", job->dst, job->dst_offset);
    /* Not every driver takes a null buffer, so the output stands in for absent indices. */
    dlpi_pass_output(&request, "indices", job->indices ? job->indices : job->dst,
                     job->indices ? job->indices_offset : 0);
    dlpi_pass_table(&request, "pool_span", "spans", plan->spans,
                    (size_t)plan->span_count * sizeof *plan->spans);
    request.wide =
        on_processor || dlpi_request_needs_wide(&request) || grid->channel.position_step > INT32_MAX;
    dlpi_text_add(&request.definitions,
                  "#define ON_PROCESSOR %d\n#define LAYOUT %" PRId64 "\n#define AVERAGE %" PRId64
                  "\n#define PLAIN %" PRId64 "\n#define HAS_INDICES %" PRId64 "\n#define FORMAT %" PRId64
                  "\n",
                  on_processor, grid->layout, grid->average, grid->plain, grid->has_indices, grid->format);
    dlpi_pass_value(&request, "pool_grid", "grid", grid,
                    dlpi_request_pack(&request, grid, sizeof *grid / sizeof(index_t)));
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
