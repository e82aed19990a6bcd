#include <dlprim/suppress.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/dense_call.h"

static dlp_status suppress_rule(const dlp_shape *boxes, const dlp_shape *scores,
                                const dlp_suppress_params *params, dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    TRY(dlpi_within("boxes", dlpi_shape_check(boxes)));
    TRY(dlpi_within("scores", dlpi_shape_check(scores)));
    if (scores->rank != 3 || !dlp_shape_equal(*boxes, DLP_SHAPE(scores->dims[0], scores->dims[2], 4)))
        return INVALID("boxes %s and scores %s must be (B, N, 4) and (B, C, N)", SHAPE_TEXT(*boxes),
                       SHAPE_TEXT(*scores));
    if (scores->dims[2] > INT32_MAX)
        return FAIL(DLP_UNSUPPORTED, "there are %" PRId64 " boxes, but an index has 32 bits",
                    scores->dims[2]);
    if (params->max_kept < 0)
        return INVALID("max_kept %" PRId64 " is negative", params->max_kept);
    if (!(params->iou_threshold >= 0 && params->iou_threshold <= 1))
        return INVALID("iou_threshold %g is not from 0 to 1", (double)params->iou_threshold);
    *output = DLP_SHAPE(scores->dims[0], scores->dims[1], min_i64(params->max_kept, scores->dims[2]));
    return DLP_OK;
}

static dlp_status suppress(dlp_context *context, const dlp_tensor *boxes, const dlp_tensor *scores,
                           const dlp_suppress_params *params, dlp_tensor *output) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(boxes);
    REQUIRE_POINTER(scores);
    REQUIRE_POINTER(output);
    dlp_shape shape;
    TRY(suppress_rule(&boxes->shape, &scores->shape, params, &shape));
    const dense_job job = {.suppression = {shape.dims[0], shape.dims[1], scores->shape.dims[2], shape.dims[2],
                                           params->has_score_threshold},
                           .iou_threshold = params->iou_threshold,
                           .score_threshold = params->score_threshold};
    const dense_operand operands[] = {
        [SUPPRESS_BOXES] = {"boxes", boxes, NULL, DLP_FLOAT32, boxes->shape},
        [SUPPRESS_SCORES] = {"scores", scores, NULL, DLP_FLOAT32, scores->shape},
        [SUPPRESS_OUTPUT] = {"output", NULL, output, DLP_INT32, shape},
    };
    return dlpi_call_dense(context, context->device->backend->prepare_suppression, job, operands,
                           COUNT_OF(operands));
}

dlp_status dlp_suppress_shape(dlp_shape boxes, dlp_shape scores, const dlp_suppress_params *params,
                              dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("suppress", suppress_rule(&boxes, &scores, params, output));
}

dlp_status dlp_suppress(dlp_context *context, const dlp_tensor *boxes, const dlp_tensor *scores,
                        const dlp_suppress_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("suppress", suppress(context, boxes, scores, params, output));
}
