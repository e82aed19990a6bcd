#include <dlprim/reduce.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/reduction.h"

static dlp_status mark_axis(const dlp_shape *input, int32_t axis, reduce_job *job, int32_t *resolved) {
    TRY(dlpi_mark_axes(input, &DLP_INTS(axis), job->reduced));
    return dlpi_resolve_axis(axis, input->rank, resolved);
}

/* A rule checks the parameters, fills in their part of the job, and gives the output's shape. */
static dlp_status reduce_rule(const dlp_shape *input, const dlp_reduce_params *params, reduce_job *job,
                              dlp_shape *output) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(output);
    if ((uint32_t)params->op > DLP_REDUCE_SUM_SQUARE)
        return INVALID("op %" PRId32 " is not a dlp_reduce_op", (int32_t)params->op);
    TRY(dlpi_mark_axes(input, &params->axes, job->reduced));
    for (int32_t axis = 0; axis < input->rank; axis++)
        job->reduced[axis] |= params->axes.count == 0 && !params->empty_means_none;
    job->op = (reduce_op)params->op;
    job->smallest = params->op == DLP_REDUCE_MIN;
    *output = dlpi_reduced_shape(input, job->reduced, params->keep_dims);
    return DLP_OK;
}

static dlp_status arg_max_rule(const dlp_shape *input, const dlp_arg_max_params *params, reduce_job *job,
                               dlp_shape *output) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(output);
    int32_t axis = 0;
    TRY(mark_axis(input, params->axis, job, &axis));
    if (input->dims[axis] == 0)
        return INVALID("axis %" PRId32 " of %s is empty", params->axis, SHAPE_TEXT(*input));
    job->op = REDUCE_ARG_MAX;
    job->smallest = params->smallest;
    job->last_wins = params->last_wins;
    *output = dlpi_reduced_shape(input, job->reduced, params->keep_dims);
    return DLP_OK;
}

static dlp_status cumsum_rule(const dlp_shape *input, const dlp_cumsum_params *params, reduce_job *job,
                              dlp_shape *output) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(output);
    TRY(dlpi_mark_axes(input, &DLP_INTS(params->axis), job->reduced));
    job->op = REDUCE_CUMSUM;
    job->exclusive = params->exclusive;
    *output = *input;
    return DLP_OK;
}

static dlp_status top_k_rule(const dlp_shape *input, const dlp_top_k_params *params, reduce_job *job,
                             dlp_shape *output) {
    REQUIRE_POINTER(params);
    REQUIRE_POINTER(output);
    int32_t axis = 0;
    TRY(mark_axis(input, params->axis, job, &axis));
    if (params->k < 0 || params->k > input->dims[axis])
        return INVALID("k %" PRId64 " is outside 0 to %" PRId64 ", the size of axis %" PRId32 " of %s",
                       params->k, input->dims[axis], params->axis, SHAPE_TEXT(*input));
    job->op = REDUCE_TOP_K;
    job->smallest = params->smallest;
    job->k = params->k;
    *output = *input;
    output->dims[axis] = params->k;
    return DLP_OK;
}

static dlp_status reduce(dlp_context *context, const dlp_tensor *input, const dlp_reduce_params *params,
                         dlp_tensor *output, reduction *made) {
    const bool compares = params && (params->op == DLP_REDUCE_MAX || params->op == DLP_REDUCE_MIN);
    dlp_shape shape;
    TRY(dlpi_reduction_start(context, input, compares ? TYPES_ORDERED : TYPES_NUMBER, made));
    TRY(reduce_rule(&input->shape, params, &made->job, &shape));
    return dlpi_reduction_output(made, OPERAND_DST, "output", output, input->dtype, &shape);
}

static dlp_status arg_max(dlp_context *context, const dlp_tensor *input, const dlp_arg_max_params *params,
                          dlp_tensor *output, reduction *made) {
    dlp_shape shape;
    TRY(dlpi_reduction_start(context, input, TYPES_ORDERED, made));
    TRY(arg_max_rule(&input->shape, params, &made->job, &shape));
    return dlpi_reduction_output(made, OPERAND_DST, "output", output, DLP_INT64, &shape);
}

static void reverse_reduced_axis(const reduce_job *job, reduce_operand *reversed) {
    for (int32_t axis = 0; axis < job->rank; axis++)
        if (job->reduced[axis]) {
            reversed->offset += (job->dims[axis] - 1) * reversed->strides[axis];
            reversed->strides[axis] *= -1;
        }
}

static dlp_status cumsum(dlp_context *context, const dlp_tensor *input, const dlp_cumsum_params *params,
                         dlp_tensor *output, reduction *made) {
    dlp_shape shape;
    TRY(dlpi_reduction_start(context, input, TYPES_NUMBER, made));
    TRY(cumsum_rule(&input->shape, params, &made->job, &shape));
    TRY(dlpi_reduction_output(made, OPERAND_DST, "output", output, input->dtype, &shape));
    if (params->reverse) {
        reverse_reduced_axis(&made->job, &made->job.operands[OPERAND_SRC]);
        reverse_reduced_axis(&made->job, &made->job.operands[OPERAND_DST]);
    }
    return DLP_OK;
}

static dlp_status top_k(dlp_context *context, const dlp_tensor *input, const dlp_top_k_params *params,
                        dlp_tensor *values, dlp_tensor *indices, reduction *made) {
    dlp_shape shape;
    TRY(dlpi_reduction_start(context, input, TYPES_ORDERED, made));
    TRY(top_k_rule(&input->shape, params, &made->job, &shape));
    TRY(dlpi_reduction_output(made, OPERAND_DST, "output of values", values, input->dtype, &shape));
    return dlpi_reduction_output(made, OPERAND_INDICES, "output of indices", indices, DLP_INT64, &shape);
}

dlp_status dlp_reduce_shape(dlp_shape input, const dlp_reduce_params *params, dlp_shape *output) {
    return dlpi_within("reduce", reduce_rule(&input, params, &(reduce_job){0}, output));
}

dlp_status dlp_reduce(dlp_context *context, const dlp_tensor *input, const dlp_reduce_params *params,
                      dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    return dlpi_within("reduce", dlpi_reduction_end(&made, reduce(context, input, params, output, &made)));
}

dlp_status dlp_arg_max_shape(dlp_shape input, const dlp_arg_max_params *params, dlp_shape *output) {
    return dlpi_within("arg_max", arg_max_rule(&input, params, &(reduce_job){0}, output));
}

dlp_status dlp_arg_max(dlp_context *context, const dlp_tensor *input, const dlp_arg_max_params *params,
                       dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    return dlpi_within("arg_max", dlpi_reduction_end(&made, arg_max(context, input, params, output, &made)));
}

dlp_status dlp_cumsum_shape(dlp_shape input, const dlp_cumsum_params *params, dlp_shape *output) {
    return dlpi_within("cumsum", cumsum_rule(&input, params, &(reduce_job){0}, output));
}

dlp_status dlp_cumsum(dlp_context *context, const dlp_tensor *input, const dlp_cumsum_params *params,
                      dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    return dlpi_within("cumsum", dlpi_reduction_end(&made, cumsum(context, input, params, output, &made)));
}

dlp_status dlp_top_k_shape(dlp_shape input, const dlp_top_k_params *params, dlp_shape *output) {
    return dlpi_within("top_k", top_k_rule(&input, params, &(reduce_job){0}, output));
}

dlp_status dlp_top_k(dlp_context *context, const dlp_tensor *input, const dlp_top_k_params *params,
                     dlp_tensor *values, dlp_tensor *indices) {
    USE_DEFAULT_FLOAT_MODE();
    reduction made;
    const dlp_status status = top_k(context, input, params, values, indices, &made);
    return dlpi_within("top_k", dlpi_reduction_end(&made, status));
}
