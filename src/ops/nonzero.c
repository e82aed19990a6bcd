#include <dlprim/nonzero.h>

#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/dense_call.h"

static dlp_status nonzero_rule(const dlp_shape *flags, const dlp_nonzero_params *params, dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    TRY(dlpi_within("flags", dlpi_shape_check(flags)));
    const int64_t count = dlpi_shape_elements(flags);
    if (count > INT32_MAX)
        return FAIL(DLP_UNSUPPORTED, "there are %" PRId64 " flags, but a position has 32 bits", count);
    if (params->max_count < 0)
        return INVALID("max_count %" PRId64 " is negative", params->max_count);
    *output = DLP_SHAPE(min_i64(params->max_count, count));
    return DLP_OK;
}

static dlp_status nonzero(dlp_context *context, const dlp_tensor *flags, const dlp_nonzero_params *params,
                          dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(flags);
    REQUIRE_POINTER(output);
    dlp_shape shape;
    TRY(nonzero_rule(&flags->shape, params, &shape));
    const dense_job job = {.compaction = {dlpi_shape_elements(&flags->shape), shape.dims[0]}};
    const dense_operand operands[] = {
        [COMPACT_FLAGS] = {"flags", flags, NULL, DLP_BOOL, flags->shape},
        [COMPACT_OUTPUT] = {"output", NULL, output, DLP_INT32, shape},
    };
    return dlpi_call_dense(context, context->device->backend->prepare_compaction, job, operands,
                           COUNT_OF(operands));
}

dlp_status dlp_nonzero_shape(dlp_shape flags, const dlp_nonzero_params *params, dlp_shape *output) {
    return dlpi_within("nonzero", nonzero_rule(&flags, params, output));
}

dlp_status dlp_nonzero(dlp_context *context, const dlp_tensor *flags, const dlp_nonzero_params *params,
                       dlp_tensor *output) {
    return dlpi_within("nonzero", nonzero(context, flags, params, output));
}
