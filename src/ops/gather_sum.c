#include <dlprim/gather.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/dense_call.h"

static dlp_status gather_sum_rule(const dlp_shape *table, const dlp_shape *indices, dlp_shape *output) {
    REQUIRE_POINTER(output);
    TRY(dlpi_within("table", dlpi_shape_check(table)));
    TRY(dlpi_within("indices", dlpi_shape_check(indices)));
    if (table->rank != 3 || indices->rank != 3 || table->dims[0] != indices->dims[0])
        return INVALID("table %s and indices %s must be (B, R, C) and (B, K, M)", SHAPE_TEXT(*table),
                       SHAPE_TEXT(*indices));
    return dlp_shape_from_range((int64_t[]){table->dims[0], indices->dims[2], table->dims[2]}, 3, output);
}

static dlp_status gather_sum(dlp_context *context, const dlp_tensor *table, const dlp_tensor *indices,
                             const dlp_tensor *weights, dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(table);
    REQUIRE_POINTER(indices);
    REQUIRE_POINTER(weights);
    REQUIRE_POINTER(output);
    dlp_shape shape;
    TRY(gather_sum_rule(&table->shape, &indices->shape, &shape));
    const dense_job job = {
        .sum = {shape.dims[0], table->shape.dims[1], shape.dims[1], indices->shape.dims[1], shape.dims[2]}};
    const dense_operand operands[] = {
        [SUM_TABLE] = {"table", table, NULL, DLP_FLOAT32, table->shape},
        [SUM_INDICES] = {"indices", indices, NULL, DLP_INT32, indices->shape},
        [SUM_WEIGHTS] = {"weights", weights, NULL, DLP_FLOAT32, indices->shape},
        [SUM_OUTPUT] = {"output", NULL, output, DLP_FLOAT32, shape},
    };
    return dlpi_call_dense(context, context->device->backend->prepare_gather_sum, job, operands,
                           COUNT_OF(operands));
}

dlp_status dlp_gather_sum_shape(dlp_shape table, dlp_shape indices, dlp_shape *output) {
    return dlpi_within("gather_sum", gather_sum_rule(&table, &indices, output));
}

dlp_status dlp_gather_sum(dlp_context *context, const dlp_tensor *table, const dlp_tensor *indices,
                          const dlp_tensor *weights, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("gather_sum", gather_sum(context, table, indices, weights, output));
}
