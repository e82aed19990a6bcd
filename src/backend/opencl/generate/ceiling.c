#include "backend/opencl/generate/prepare.h"

static const kernel_source kernel = {"multiply_adds", .file = "kernels/ceiling/multiply_adds.cl"};

typedef struct ceiling_call {
    const ceiling_job *job;
    int64_t *lanes;
} ceiling_call;

static dlp_status generate(opencl_device *device, const void *untyped, dlpi_launch *launch) {
    const ceiling_call *call = untyped;
    const bool is_processor = device->can.schedule == SCHEDULE_CPU;
    const int32_t item_lanes = is_processor ? 16 : 1;
    const int32_t rounds = (int32_t)call->job->rounds;
    kernel_request request = {.source = &kernel,
                              .items = (int64_t)device->can.compute_units * (is_processor ? 4 : 2048)};
    dlpi_pass_output(&request, "sink", call->job->sink, 0);
    dlpi_pass_value(&request, "int", "rounds", &rounds, sizeof rounds);
    dlpi_text_add(&request.definitions, "#define CHAINS %d\n#define LANES %" PRId32 "\n", CEILING_CHAINS,
                  item_lanes);
    *call->lanes = request.items * item_lanes;
    request.work = (double)*call->lanes * CEILING_CHAINS * rounds;
    return dlpi_launch_add(launch, &request);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the generator writes it
dlp_status dlpi_opencl_ceiling(dlpi_device *base, const ceiling_job *job, int64_t *lanes,
                               dlpi_launch **launch) {
    return dlpi_opencl_prepare(base, generate, &(ceiling_call){job, lanes}, launch);
}
