#include <dlprim/expression.h>
#include <dlprim/normalize.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/reduction.h"

#include <float.h>

static dlp_status resolve_epsilon(double given, float *epsilon) {
    if (!(given >= 0 && given <= FLT_MAX))
        return INVALID("epsilon %g is negative or not a finite float32", given);
    *epsilon = given == 0 ? 1e-5F : (float)given;
    return DLP_OK;
}

static dlp_status mark_axes_or_last(const dlp_shape *input, const dlp_ints *axes, reduce_job *job) {
    return dlpi_mark_axes(input, axes->count == 0 ? &DLP_INTS(-1) : axes, job->reduced);
}

static dlp_status check_broadcast(const char *name, const dlp_tensor *tensor, const dlp_shape *input) {
    if (!tensor)
        return DLP_OK;
    TRY(dlpi_within(name, dlpi_shape_check(&tensor->shape)));
    return dlpi_within(name, dlpi_check_stretch(&tensor->shape, input));
}

/* `groups` is the other size allowed. */
static dlp_status check_per_channel(const char *name, const dlp_tensor *tensor, const dlp_shape *input,
                                    int64_t channels, int64_t groups) {
    if (!tensor)
        return DLP_OK;
    TRY(dlpi_within(name, dlpi_shape_check(&tensor->shape)));
    if (tensor->shape.rank != 1 || (tensor->shape.dims[0] != channels && tensor->shape.dims[0] != groups))
        return INVALID("%s has shape %s, but the input %s has %" PRId64 " channels", name,
                       SHAPE_TEXT(tensor->shape), SHAPE_TEXT(*input), channels);
    return DLP_OK;
}

/* A rule checks the parameters, and fills in their part of the job. */
static dlp_status softmax_rule(const dlp_shape *input, const dlp_softmax_params *params, reduce_job *job) {
    REQUIRE_POINTER(params);
    job->op = params->log ? REDUCE_LOG_SOFTMAX : REDUCE_SOFTMAX;
    return mark_axes_or_last(input, &params->axes, job);
}

static dlp_status layer_rule(const dlp_shape *input, const dlp_layer_norm_params *params, reduce_job *job) {
    REQUIRE_POINTER(params);
    job->op = REDUCE_STANDARDIZE;
    TRY(mark_axes_or_last(input, &params->axes, job));
    TRY(check_broadcast("scale", params->scale, input));
    TRY(check_broadcast("bias", params->bias, input));
    return resolve_epsilon(params->epsilon, &job->epsilon);
}

static dlp_status rms_rule(const dlp_shape *input, const dlp_rms_norm_params *params, reduce_job *job) {
    REQUIRE_POINTER(params);
    job->op = REDUCE_RMS;
    TRY(mark_axes_or_last(input, &params->axes, job));
    TRY(check_broadcast("scale", params->scale, input));
    return resolve_epsilon(params->epsilon, &job->epsilon);
}

static int64_t group_count(const dlp_shape *input, const dlp_group_norm_params *params) {
    return params->groups != 0 ? params->groups : max_i64(input->dims[1], 1);
}

static dlp_status group_rule(const dlp_shape *input, const dlp_group_norm_params *params, reduce_job *job) {
    REQUIRE_POINTER(params);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    if (input->rank < 2)
        return INVALID("the input %s has no axis of channels", SHAPE_TEXT(*input));
    const int64_t groups = group_count(input, params);
    if (groups < 0 || input->dims[1] % groups != 0)
        return INVALID("groups %" PRId64 " does not divide the channels of %s", groups, SHAPE_TEXT(*input));
    job->op = REDUCE_STANDARDIZE;
    TRY(check_per_channel("scale", params->scale, input, input->dims[1], groups));
    TRY(check_per_channel("bias", params->bias, input, input->dims[1], groups));
    return resolve_epsilon(params->epsilon, &job->epsilon);
}

static dlp_status batch_rule(const dlp_shape *input, const dlp_batch_norm_params *params, reduce_job *job) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(params->mean);
    REQUIRE_POINTER(params->variance);
    TRY(dlpi_within("input", dlpi_shape_check(input)));
    if (input->rank == 0)
        return INVALID("the input is a scalar");
    const int64_t channels = input->rank > 1 ? input->dims[1] : 1;
    TRY(check_per_channel("mean", params->mean, input, channels, channels));
    TRY(check_per_channel("variance", params->variance, input, channels, channels));
    TRY(check_per_channel("scale", params->scale, input, channels, channels));
    TRY(check_per_channel("bias", params->bias, input, channels, channels));
    return resolve_epsilon(params->epsilon, &job->epsilon);
}

static dlp_status same_shape(dlp_status status, const dlp_shape *input, dlp_shape *output) {
    TRY(status);
    REQUIRE_POINTER(output);
    *output = *input;
    return DLP_OK;
}

static dlp_status add_operands(reduction *made, const dlp_tensor *scale, const dlp_tensor *bias,
                               dlp_tensor *output) {
    const dlp_tensor *input = &made->operands[OPERAND_SRC].tensor;
    TRY(dlpi_reduction_input(made, OPERAND_SCALE, "scale", scale));
    TRY(dlpi_reduction_input(made, OPERAND_BIAS, "bias", bias));
    return dlpi_reduction_output(made, OPERAND_DST, "output", output, input->dtype, &input->shape);
}

static dlp_status softmax(dlp_context *context, const dlp_tensor *input, const dlp_softmax_params *params,
                          dlp_tensor *output, reduction *made) {
    TRY(dlpi_reduction_start(context, input, TYPES_FLOAT, made));
    TRY(softmax_rule(&input->shape, params, &made->job));
    return add_operands(made, NULL, NULL, output);
}

static dlp_status layer_norm(dlp_context *context, const dlp_tensor *input,
                             const dlp_layer_norm_params *params, dlp_tensor *output, reduction *made) {
    TRY(dlpi_reduction_start(context, input, TYPES_FLOAT, made));
    TRY(layer_rule(&input->shape, params, &made->job));
    TRY(add_operands(made, params->scale, params->bias, output));
    const dlp_shape per_row = dlpi_reduced_shape(&input->shape, made->job.reduced, true);
    if (params->mean)
        TRY(dlpi_reduction_output(made, OPERAND_MEAN, "mean", params->mean, DLP_FLOAT32, &per_row));
    if (params->inverse_deviation)
        TRY(dlpi_reduction_output(made, OPERAND_DEVIATION, "inverse_deviation", params->inverse_deviation,
                                  DLP_FLOAT32, &per_row));
    return DLP_OK;
}

static dlp_status rms_norm(dlp_context *context, const dlp_tensor *input, const dlp_rms_norm_params *params,
                           dlp_tensor *output, reduction *made) {
    TRY(dlpi_reduction_start(context, input, TYPES_FLOAT, made));
    TRY(rms_rule(&input->shape, params, &made->job));
    return add_operands(made, params->scale, NULL, output);
}

/* Axis 1 becomes the groups, and a new last axis their members. */
static void split_channels(reduction *made, int64_t groups) {
    reduce_job *job = &made->job;
    const int32_t added = job->rank++;
    const int64_t members = job->dims[1] / groups;
    job->dims[1] = groups;
    job->dims[added] = members;
    for (int32_t axis = 2; axis <= added; axis++)
        job->reduced[axis] = true;
    for (int32_t slot = OPERAND_SRC; slot <= OPERAND_BIAS; slot++) {
        int64_t *strides = job->operands[slot].strides;
        const bool listed = slot >= OPERAND_SCALE;
        const bool per_group = listed && made->operands[slot].tensor.shape.dims[0] == groups;
        /* A list was broadcast to the last axis. */
        const int32_t channel_axis = listed ? added - 1 : 1;
        const int64_t stride = strides[channel_axis];
        strides[channel_axis] = 0;
        strides[1] = per_group ? stride : stride * members;
        strides[added] = per_group ? 0 : stride;
    }
}

static dlp_status group_norm(dlp_context *context, const dlp_tensor *input,
                             const dlp_group_norm_params *params, dlp_tensor *output, reduction *made) {
    TRY(dlpi_reduction_start(context, input, TYPES_FLOAT, made));
    TRY(group_rule(&input->shape, params, &made->job));
    TRY(add_operands(made, params->scale, params->bias, output));
    split_channels(made, group_count(&input->shape, params));
    return DLP_OK;
}

typedef struct formula {
    dlp_expression expression;
    dlp_tensor inputs[5];
    int32_t count;
} formula;

static dlp_term float_input(formula *made, const dlp_tensor *input) {
    made->inputs[made->count] = *input;
    const dlp_term term = dlp_term_input(&made->expression, made->count++);
    return input->dtype == DLP_FLOAT32 ? term : dlp_term_cast(&made->expression, term, DLP_FLOAT32);
}

/* Trailing axes of size 1 line the list up with the first input's channels. */
static dlp_term channel_input(formula *made, const dlp_tensor *list) {
    dlp_tensor column = *list;
    while (column.shape.rank < made->inputs[0].shape.rank - 1)
        column.shape.dims[column.shape.rank++] = 1;
    return float_input(made, &column);
}

/* scale / sqrt(variance + epsilon). */
static dlp_term factor_of(formula *made, const dlp_batch_norm_params *params, float epsilon) {
    dlp_expression *e = &made->expression;
    const dlp_term variance = channel_input(made, params->variance);
    const dlp_term raised = dlp_term_binary(e, DLP_OP_ADD, variance, dlp_term_float(e, DLP_FLOAT32, epsilon));
    const dlp_term scale =
        params->scale ? channel_input(made, params->scale) : dlp_term_float(e, DLP_FLOAT32, 1);
    return dlp_term_binary(e, DLP_OP_DIV, scale, dlp_term_unary(e, DLP_OP_SQRT, raised));
}

/* From here on, a launch for the factors costs less than a root and a division for each element. */
#define LEAST_WITH_LISTED_FACTORS (1 << 15)

static dlp_status batch_norm(dlp_context *context, const dlp_tensor *input,
                             const dlp_batch_norm_params *params, dlp_tensor *factors, dlp_tensor *output) {
    /* The reduction only checks the operands: the work is elementwise. */
    reduction checked;
    TRY(dlpi_reduction_start(context, input, TYPES_FLOAT, &checked));
    TRY(batch_rule(&input->shape, params, &checked.job));
    TRY(dlpi_reduction_input(&checked, OPERAND_MEAN, "mean", params->mean));
    TRY(dlpi_reduction_input(&checked, OPERAND_DEVIATION, "variance", params->variance));
    TRY(dlpi_reduction_input(&checked, OPERAND_SCALE, "scale", params->scale));
    TRY(dlpi_reduction_input(&checked, OPERAND_BIAS, "bias", params->bias));

    if (dlpi_shape_elements(&input->shape) >= LEAST_WITH_LISTED_FACTORS) {
        formula listed = {0};
        factor_of(&listed, params, checked.job.epsilon);
        TRY(dlp_evaluate(context, listed.inputs, listed.count, &listed.expression, factors));
    }
    formula made = {0};
    dlp_expression *e = &made.expression;
    dlp_term result = float_input(&made, input);
    const dlp_term factor =
        factors->buffer ? channel_input(&made, factors) : factor_of(&made, params, checked.job.epsilon);
    result = dlp_term_binary(e, DLP_OP_SUB, result, channel_input(&made, params->mean));
    result = dlp_term_binary(e, DLP_OP_MUL, result, factor);
    if (params->bias)
        result = dlp_term_binary(e, DLP_OP_ADD, result, channel_input(&made, params->bias));
    if (input->dtype != DLP_FLOAT32)
        dlp_term_cast(e, result, input->dtype);
    return dlp_evaluate(context, made.inputs, made.count, e, output);
}

dlp_status dlp_softmax_shape(dlp_shape input, const dlp_softmax_params *params, dlp_shape *output) {
    return dlpi_within("softmax", same_shape(softmax_rule(&input, params, &(reduce_job){0}), &input, output));
}

dlp_status dlp_softmax(dlp_context *context, const dlp_tensor *input, const dlp_softmax_params *params,
                       dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    return dlpi_within("softmax", dlpi_reduction_end(&made, softmax(context, input, params, output, &made)));
}

dlp_status dlp_layer_norm_shape(dlp_shape input, const dlp_layer_norm_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    const dlp_status status = layer_rule(&input, params, &(reduce_job){0});
    return dlpi_within("layer_norm", same_shape(status, &input, output));
}

dlp_status dlp_layer_norm(dlp_context *context, const dlp_tensor *input, const dlp_layer_norm_params *params,
                          dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    const dlp_status status = layer_norm(context, input, params, output, &made);
    return dlpi_within("layer_norm", dlpi_reduction_end(&made, status));
}

dlp_status dlp_rms_norm_shape(dlp_shape input, const dlp_rms_norm_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("rms_norm", same_shape(rms_rule(&input, params, &(reduce_job){0}), &input, output));
}

dlp_status dlp_rms_norm(dlp_context *context, const dlp_tensor *input, const dlp_rms_norm_params *params,
                        dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    const dlp_status status = rms_norm(context, input, params, output, &made);
    return dlpi_within("rms_norm", dlpi_reduction_end(&made, status));
}

dlp_status dlp_group_norm_shape(dlp_shape input, const dlp_group_norm_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    const dlp_status status = group_rule(&input, params, &(reduce_job){0});
    return dlpi_within("group_norm", same_shape(status, &input, output));
}

dlp_status dlp_group_norm(dlp_context *context, const dlp_tensor *input, const dlp_group_norm_params *params,
                          dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    const dlp_status status = group_norm(context, input, params, output, &made);
    return dlpi_within("group_norm", dlpi_reduction_end(&made, status));
}

dlp_status dlp_batch_norm_shape(dlp_shape input, const dlp_batch_norm_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    const dlp_status status = batch_rule(&input, params, &(reduce_job){0});
    return dlpi_within("batch_norm", same_shape(status, &input, output));
}

dlp_status dlp_batch_norm(dlp_context *context, const dlp_tensor *input, const dlp_batch_norm_params *params,
                          dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    dlp_tensor factors = {0};
    const dlp_status status = batch_norm(context, input, params, &factors, output);
    dlp_tensor_release(&factors);
    return dlpi_within("batch_norm", status);
}
