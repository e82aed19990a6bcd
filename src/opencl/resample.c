#include "opencl/launch.h"

#include "core/integer.h"
#include "kernel_texts.h"
#include "primitive/resample_plan.h"

#include <stdlib.h>

#define STRIP_LANES 8 /* FLOAT_LANES in kernels/cpu_floats.cl */

static const kernel_source strips_kernel = {"resample_strips",
                                            {dlpi_text_resample_format, dlpi_text_cpu_vectors,
                                             dlpi_text_cpu_floats, dlpi_text_resample_lanes,
                                             dlpi_text_resample_shared, dlpi_text_resample_strips}};
static const kernel_source quads_kernel = {
    "resample_quads", {dlpi_text_resample_format, dlpi_text_gpu_vectors, dlpi_text_resample_quads}};

static dlp_status add(const opencl_device *device, const resample_job *job, resample_plan *plan,
                      dlpi_launch *launch) {
    const bool strips = device->profile.schedule == SCHEDULE_CPU;
    TRY(strips ? dlpi_resample_plan_strips(job, STRIP_LANES, device->base.info.compute_units, plan)
               : dlpi_resample_plan(job, plan));
    resample_grid *grid = &plan->grid;
    const int64_t lanes = grid->width * (SAMPLE_IS_PIXEL(grid->source) ? 1 : grid->channels);
    kernel_request request = {.source = strips ? &strips_kernel : &quads_kernel,
                              .operand_count = 4,
                              .params = grid,
                              .tables = plan->table,
                              .table_bytes = (size_t)plan->words * sizeof *plan->table,
                              .items = strips ? grid->tasks : grid->rows * ceil_div(lanes, 4)};
    for (int32_t c = 0; c < 3; c++)
        request.operands[c] = (kernel_operand){plan->inputs[c].memory, plan->inputs[c].offset};
    request.operands[3] = (kernel_operand){job->dst, job->dst_offset};
    request.wide = strips || dlpi_request_needs_wide(&request);
    dlpi_text_add(&request.definitions, "#define SOURCE %" PRId64 "\n", grid->source);
    request.param_bytes = dlpi_request_pack(&request, grid, sizeof *grid / sizeof(grid_index));
    return dlpi_launch_add(launch, &request);
}

dlp_status dlpi_opencl_resample(dlpi_device *base, const resample_job *job, dlpi_launch **launch) {
    opencl_device *device = (opencl_device *)base;
    dlpi_launch *made = NULL;
    TRY(dlpi_launch_create(device, &made));
    resample_plan plan;
    const dlp_status status = add(device, job, &plan, made);
    free(plan.table);
    return dlpi_launch_settle(made, status, launch);
}
