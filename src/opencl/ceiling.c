#include "opencl/launch.h"

#include "kernel_texts.h"

static const kernel_source kernel = {"multiply_adds", {dlpi_text_product_registers, dlpi_text_multiply_adds}};

dlp_status dlpi_opencl_ceiling(dlpi_device *base, const ceiling_job *job, int64_t *lanes,
                               dlpi_launch **launch) {
    opencl_device *device = (opencl_device *)base;
    const bool is_processor = device->profile.schedule == SCHEDULE_CPU;
    const int32_t item_lanes = is_processor ? 16 : 1;
    const int32_t rounds = (int32_t)job->rounds;
    dlpi_launch *made = NULL;
    TRY(dlpi_launch_create(device, &made));
    kernel_request request = {.source = &kernel,
                              .operand_count = 1,
                              .operands = {{job->sink, 0}},
                              .params = &rounds,
                              .param_bytes = sizeof rounds,
                              .items = (int64_t)base->info.compute_units * (is_processor ? 4 : 2048)};
    dlpi_text_add(&request.definitions, "#define CHAINS %d\n#define LANES %" PRId32 "\n", CEILING_CHAINS,
                  item_lanes);
    *lanes = request.items * item_lanes;
    return dlpi_launch_settle(made, dlpi_launch_add(made, &request), launch);
}
