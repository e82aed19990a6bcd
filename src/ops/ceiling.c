#include <dlprim/ceiling.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/runtime.h"

#define MAX_ROUNDS (INT64_C(1) << 24)

static dlp_status multiply_adds(dlp_context *context, int64_t rounds, double *flops) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(flops);
    if (rounds < 1 || rounds > MAX_ROUNDS)
        return INVALID("rounds %" PRId64 " is outside 1 to %" PRId64, rounds, MAX_ROUNDS);
    dlp_buffer *sink = NULL;
    TRY(dlp_buffer_create_for_kernels(context, sizeof(float), &sink));
    dlpi_device *device = context->device;
    dlpi_launch *launch = NULL;
    int64_t lanes = 0;
    dlp_status status =
        device->backend->prepare_ceiling(device, &(ceiling_job){rounds, sink->memory}, &lanes, &launch);
    if (status == DLP_OK)
        status = dlpi_submit(context, launch, &(buffer_use){.buffer = sink}, 1);
    if (status == DLP_OK)
        *flops = 2.0 * CEILING_CHAINS * (double)rounds * (double)lanes;
    dlp_buffer_release(sink);
    return status;
}

dlp_status dlp_multiply_adds(dlp_context *context, int64_t rounds, double *flops) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("multiply_adds", multiply_adds(context, rounds, flops));
}
