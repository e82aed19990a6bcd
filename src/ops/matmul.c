#include <dlprim/matmul.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/shape.h"
#include "ops/gemm.h"
#include "ops/wide_matmul.h"

/* Which axes of an operand are summed over and kept. A vector keeps none: -1. */
typedef struct matrix_axes {
    int32_t summed, kept, batch_rank;
} matrix_axes;

static matrix_axes axes_of(const dlp_shape *shape, bool sums_last) {
    const int32_t rank = shape->rank;
    if (rank == 1)
        return (matrix_axes){0, -1, 0};
    return (matrix_axes){sums_last ? rank - 1 : rank - 2, sums_last ? rank - 2 : rank - 1, rank - 2};
}

static dlp_status check_operand(const dlp_shape *shape) {
    TRY(dlpi_shape_check(shape));
    return shape->rank > 0 ? DLP_OK : INVALID("it has rank 0, but must be a vector or a matrix");
}

static dlp_status matmul_shape(const dlp_shape *a, const dlp_shape *b, const dlp_matmul_params *params,
                               dlp_shape *output) {
    REQUIRE_POINTER(params);
    TRY(CHECK_RESERVED(params));
    REQUIRE_POINTER(output);
    TRY(dlpi_within("a", check_operand(a)));
    TRY(dlpi_within("b", check_operand(b)));
    const matrix_axes left = axes_of(a, !params->transpose_a);
    const matrix_axes right = axes_of(b, params->transpose_b);
    if (a->dims[left.summed] != b->dims[right.summed])
        return INVALID("a %s%s and b %s%s do not multiply: %" PRId64 " columns meet %" PRId64 " rows",
                       SHAPE_TEXT(*a), params->transpose_a ? " transposed" : "", SHAPE_TEXT(*b),
                       params->transpose_b ? " transposed" : "", a->dims[left.summed], b->dims[right.summed]);
    dlp_shape a_batch = *a;
    dlp_shape b_batch = *b;
    a_batch.rank = left.batch_rank;
    b_batch.rank = right.batch_rank;
    dlp_shape made;
    if (dlp_shape_broadcast(a_batch, b_batch, &made) != DLP_OK)
        return INVALID("the leading axes of a %s and b %s do not broadcast", SHAPE_TEXT(*a), SHAPE_TEXT(*b));
    if (left.kept >= 0)
        made.dims[made.rank++] = a->dims[left.kept];
    if (right.kept >= 0)
        made.dims[made.rank++] = b->dims[right.kept];
    TRY(dlpi_shape_check(&made));
    *output = made;
    return DLP_OK;
}

static weight_role role_of(const dlp_matmul_params *params) {
    return (weight_role){.transposed = params->transpose_b};
}

/* The batch axes end at the end of their list, as broadcasting aligns them. */
static dlp_status find_axes(const dlp_tensor *b, const void *params, dlp_weights *weights) {
    TRY(check_operand(&b->shape));
    const matrix_axes axes = axes_of(&b->shape, ((const dlp_matmul_params *)params)->transpose_b);
    for (int32_t i = 0; i < axes.batch_rank; i++)
        weights->batches[GEMM_MAX_BATCH_RANK - axes.batch_rank + i] = dlpi_tensor_axis(b, i);
    weights->channels = dlpi_tensor_axis(b, axes.summed);
    if (axes.kept >= 0)
        weights->columns = dlpi_tensor_axis(b, axes.kept);
    return DLP_OK;
}

static dlp_status check_call(const dlp_context *context, const dlp_matmul_params *params) {
    REQUIRE_POINTER(context);
    REQUIRE_POINTER(params);
    return CHECK_RESERVED(params);
}

/* An axis of the output, along which the input has the stride given. */
static gemm_row_axis row_axis(const gemm_call *call, int32_t axis, int64_t input_stride) {
    gemm_row_axis rows = dlpi_plain_rows(call->operands[GEMM_OUTPUT].tensor.shape.dims[axis]);
    rows.input_stride = input_stride;
    rows.output_stride = dlpi_gemm_stride(call, GEMM_OUTPUT, axis);
    rows.residual_stride = dlpi_gemm_stride(call, GEMM_RESIDUAL, axis);
    return rows;
}

static dlp_status lower(const dlp_weights *b, const dlp_matmul_params *params, gemm_call *call) {
    const dlp_shape *output = &call->operands[GEMM_OUTPUT].tensor.shape;
    const matrix_axes left = axes_of(&call->operands[GEMM_INPUT].tensor.shape, !params->transpose_a);
    const bool has_columns = b->source.tensor.shape.rank > 1;
    const int32_t batch_rank = output->rank - (left.kept >= 0) - has_columns;
    gemm_job *job = &call->job;
    gemm_shape *shape = &job->shape;
    job->may_sum_in_fp16 = params->half_arithmetic;
    if (params->scaled) {
        job->epilogue.sum_scale *= params->alpha;
        job->epilogue.residual_scale *= params->beta;
    }
    shape->input_channel_stride = dlpi_gemm_stride(call, GEMM_INPUT, left.summed);
    for (int32_t k = GEMM_OUTPUT; has_columns && k < GEMM_OPERANDS; k++)
        shape->column_strides[k] =
            dlpi_gemm_stride(call, k, k == GEMM_BIAS || k == GEMM_SLOPES ? 0 : output->rank - 1);

    int32_t free_rows = ROW_AXES;
    if (left.kept >= 0)
        shape->rows[--free_rows] = row_axis(call, batch_rank, dlpi_gemm_stride(call, GEMM_INPUT, left.kept));
    for (int32_t axis = batch_rank - 1; axis >= 0; axis--) {
        const int32_t own = axis - (batch_rank - left.batch_rank);
        const gemm_row_axis rows =
            row_axis(call, axis, own >= 0 ? dlpi_gemm_stride(call, GEMM_INPUT, own) : 0);
        const int64_t weight_stride = b->batches[GEMM_MAX_BATCH_RANK - batch_rank + axis].stride;
        job->batches[axis] = (gemm_batch){.size = 1};
        /* Matrices that meet the same weights make one taller matrix. */
        if (rows.size > 1 && weight_stride == 0 && free_rows > 0)
            shape->rows[--free_rows] = rows;
        else
            job->batches[axis] = (gemm_batch){rows.size,
                                              {[GEMM_INPUT] = rows.input_stride,
                                               [GEMM_WEIGHTS] = weight_stride,
                                               [GEMM_OUTPUT] = rows.output_stride,
                                               [GEMM_RESIDUAL] = rows.residual_stride}};
    }
    job->batch_rank = batch_rank;
    return dlpi_gemm_add(call, job);
}

static dlp_status multiply(dlp_context *context, const dlp_tensor *a, const dlp_weights *b,
                           const dlp_matmul_params *params, dlp_tensor *output) {
    operand input;
    TRY(dlpi_within("a", dlpi_accept_input(context, a, &input)));
    dlp_shape shape;
    TRY(matmul_shape(&a->shape, &b->source.tensor.shape, params, &shape));
    gemm_call call;
    TRY(dlpi_gemm_begin(&input, b, &params->epilogue, params->quantized, &shape, b->columns.size, output,
                        &call));
    return dlpi_gemm_end(&call, dlpi_shape_elements(&shape) > 0 ? lower(b, params, &call) : DLP_OK, output);
}

static dlp_status multiply_wide(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                                const dlp_matmul_params *params, dlp_tensor *output) {
    REQUIRE_POINTER(output);
    operand accepted;
    TRY(dlpi_within("a", dlpi_accept_input(context, a, &accepted)));
    TRY(dlpi_within("b", dlpi_accept_input(context, b, &accepted)));
    dlp_shape shape;
    TRY(matmul_shape(&a->shape, &b->shape, params, &shape));
    return dlpi_wide_matmul(context, a, b, params, &shape, output);
}

static dlp_status matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                         const dlp_matmul_params *params, dlp_tensor *output) {
    TRY(check_call(context, params));
    if (b && dlpi_is_wide_type(b->dtype) && !params->quantized)
        return multiply_wide(context, a, b, params, output);
    dlp_weights weights;
    dlp_status status = dlpi_within(
        "b",
        dlpi_weights_take(context, &(given_weights){b, params->quantized, role_of(params), find_axes, params},
                          &weights));
    if (status == DLP_OK)
        status = multiply(context, a, &weights, params, output);
    dlpi_weights_drop(&weights);
    return status;
}

static dlp_status matmul_pack(dlp_context *context, const dlp_tensor *b, const dlp_matmul_params *params,
                              dlp_weights **packed) {
    REQUIRE_POINTER(packed);
    *packed = NULL;
    TRY(check_call(context, params));
    return dlpi_within(
        "b",
        dlpi_weights_pack(context, &(given_weights){b, params->quantized, role_of(params), find_axes, params},
                          packed));
}

static dlp_status matmul_packed(dlp_context *context, const dlp_tensor *a, const dlp_weights *b,
                                const dlp_matmul_params *params, dlp_tensor *output) {
    TRY(check_call(context, params));
    TRY(dlpi_weights_check(context, b, role_of(params)));
    return multiply(context, a, b, params, output);
}

dlp_status dlp_matmul_shape(dlp_shape a, dlp_shape b, const dlp_matmul_params *params, dlp_shape *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("matmul", matmul_shape(&a, &b, params, output));
}

dlp_status dlp_matmul(dlp_context *context, const dlp_tensor *a, const dlp_tensor *b,
                      const dlp_matmul_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("matmul", matmul(context, a, b, params, output));
}

dlp_status dlp_matmul_pack(dlp_context *context, const dlp_tensor *b, const dlp_matmul_params *params,
                           dlp_weights **packed) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("matmul_pack", matmul_pack(context, b, params, packed));
}

dlp_status dlp_matmul_packed(dlp_context *context, const dlp_tensor *a, const dlp_weights *b,
                             const dlp_matmul_params *params, dlp_tensor *output) {
    USE_DEFAULT_FLOAT_MODE();
    return dlpi_within("matmul", matmul_packed(context, a, b, params, output));
}
