#include "ops/gemm.h"

#include "base/activation.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/batch.h"
#include "ops/integer_layer.h"
#include "ops/quantize.h"

#include <stdlib.h>

static const char *const operand_names[GEMM_OPERANDS] = {"input", "weights",  "output",
                                                         "bias",  "residual", "slopes"};

static dlp_status check_beside_integers(int32_t which, dlp_dtype dtype) {
    if (dtype == DLP_FLOAT32 || (which == GEMM_BIAS && dtype == DLP_INT32) ||
        (which == GEMM_RESIDUAL && dlpi_dtype_is_byte(dtype)))
        return DLP_OK;
    return INVALID("it is %s, but an integer layer takes float32%s", dlp_dtype_name(dtype),
                   which == GEMM_BIAS       ? " or int32"
                   : which == GEMM_RESIDUAL ? ", int8 or uint8"
                                            : "");
}

static dlp_status accept_like(const operand *input, int32_t which, const dlp_tensor *tensor,
                              operand *accepted) {
    TRY(dlpi_accept_input(input->tensor.buffer->context, tensor, accepted));
    if (dlpi_dtype_is_byte(input->tensor.dtype))
        return check_beside_integers(which, tensor->dtype);
    if (tensor->dtype != input->tensor.dtype)
        return INVALID("it is %s, but the input is %s", dlp_dtype_name(tensor->dtype),
                       dlp_dtype_name(input->tensor.dtype));
    return DLP_OK;
}

/* A value for each column, or one for all, along any one axis. */
static dlp_status accept_per_column(const operand *input, int32_t which, const dlp_tensor *tensor,
                                    int64_t columns, operand *accepted) {
    if (!tensor)
        return DLP_OK;
    TRY(accept_like(input, which, tensor, accepted));
    const int64_t count = dlpi_shape_elements(&tensor->shape);
    bool is_line = count == 1;
    accepted->tensor.shape = DLP_SHAPE(columns);
    accepted->tensor.strides[0] = 0;
    for (int32_t axis = 0; count != 1 && axis < tensor->shape.rank; axis++) {
        if (count == columns && tensor->shape.dims[axis] == columns) {
            accepted->tensor.strides[0] = tensor->strides[axis];
            is_line = true;
        }
    }
    return is_line ? DLP_OK
                   : INVALID("its shape is %s, but it needs 1 or %" PRId64 " values along one axis",
                             SHAPE_TEXT(tensor->shape), columns);
}

static dlp_status accept_residual(const operand *input, const dlp_tensor *tensor, const dlp_shape *shape,
                                  operand *accepted) {
    if (!tensor)
        return DLP_OK;
    TRY(accept_like(input, GEMM_RESIDUAL, tensor, accepted));
    TRY(dlpi_check_stretch(&tensor->shape, shape));
    accepted->tensor.shape = *shape;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int32_t own = axis - (shape->rank - tensor->shape.rank);
        accepted->tensor.strides[axis] = own >= 0 && tensor->shape.dims[own] > 1 ? tensor->strides[own] : 0;
    }
    return DLP_OK;
}

static dlp_status accept_epilogue(const dlp_epilogue *epilogue, const dlp_shape *shape, int64_t columns,
                                  operand *operands) {
    const operand *input = &operands[GEMM_INPUT];
    TRY(CHECK_RESERVED(epilogue));
    TRY(dlpi_activation_check(epilogue->activation));
    if (epilogue->slopes && epilogue->activation.kind != DLP_LEAKY_RELU)
        return INVALID("slopes need DLP_LEAKY_RELU, not activation %" PRId32,
                       (int32_t)epilogue->activation.kind);
    TRY(dlpi_within("bias",
                    accept_per_column(input, GEMM_BIAS, epilogue->bias, columns, &operands[GEMM_BIAS])));
    TRY(dlpi_within(
        "slopes", accept_per_column(input, GEMM_SLOPES, epilogue->slopes, columns, &operands[GEMM_SLOPES])));
    return dlpi_within("residual",
                       accept_residual(input, epilogue->residual, shape, &operands[GEMM_RESIDUAL]));
}

static void start_job(const dlp_weights *weights, const dlp_epilogue *epilogue, gemm_call *call) {
    gemm_job *job = &call->job;
    const dlp_tensor *output = &call->operands[GEMM_OUTPUT].tensor;
    const gemm_operand stand_in = {output->buffer->memory, output->offset};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++) {
        const dlp_tensor *tensor = &call->operands[i].tensor;
        /* Quantised weights have headers, even with no values. */
        const bool is_read = tensor->buffer && (i == GEMM_WEIGHTS && weights->format.bits
                                                    ? dlp_buffer_size(tensor->buffer)
                                                    : dlpi_shape_elements(&tensor->shape)) > 0;
        job->operands[i] = is_read ? (gemm_operand){tensor->buffer->memory, tensor->offset} : stand_in;
    }
    job->packed = weights->packed;
    job->format = weights->format;
    job->epilogue = (gemm_epilogue){.sum_scale = 1,
                                    .residual_scale = 1,
                                    .alpha = epilogue->activation.alpha,
                                    .beta = epilogue->activation.beta,
                                    .activation = (int32_t)epilogue->activation.kind,
                                    .has_bias = epilogue->bias != NULL,
                                    .has_slopes = epilogue->slopes != NULL,
                                    .residual_first = epilogue->residual && !epilogue->residual_last,
                                    .residual_last = epilogue->residual && epilogue->residual_last,
                                    .is_float16 = output->dtype == DLP_FLOAT16,
                                    .has_fp16_weights = weights->source.tensor.dtype == DLP_FLOAT16};
    gemm_shape *shape = &job->shape;
    for (int32_t i = 0; i < ROW_AXES; i++)
        shape->rows[i] = dlpi_plain_rows(1);
    shape->channels = weights->channels.size;
    shape->weight_channel_stride = weights->channels.stride;
    shape->columns = weights->columns.size;
    shape->group_columns = 1;
    shape->column_strides[GEMM_WEIGHTS] = weights->columns.stride;
    shape->panel_stride = weights->packed ? weights->panel_stride : PANEL_COLUMNS * weights->columns.stride;
}

static dlp_status check_quantized_types(dlp_dtype input, const dlp_weights *weights,
                                        const dlp_quantized_layer *quantized) {
    if (!weights->role.is_conv && (input == DLP_FLOAT32 || input == DLP_FLOAT16))
        return !quantized || (quantized->output.dtype == DLP_FLOAT32 && quantized->sums.dtype == DLP_FLOAT32)
                   ? DLP_OK
                   : FAIL(DLP_UNSUPPORTED, "only an integer layer can quantise its sums or its output");
    if (!dlpi_dtype_is_byte(input))
        return INVALID("the input is %s, but these quantised weights need int8 or uint8%s",
                       dlp_dtype_name(input), weights->role.is_conv ? "" : ", float32 or float16");
    if (!quantized)
        return INVALID("the input is %s, but the parameters have no `quantized`", dlp_dtype_name(input));
    if (weights->format.bits != 8 || weights->has_blocks)
        return FAIL(DLP_UNSUPPORTED, "weights of 4 bits or in blocks need a float input");
    const dlp_dtype output = quantized->output.dtype;
    if (output != DLP_FLOAT32 && output != DLP_INT32 && !dlpi_dtype_is_byte(output))
        return INVALID("the output's dtype is %s, not float32, int32, int8 or uint8", dlp_dtype_name(output));
    return DLP_OK;
}

static dlp_status check_types(const dlp_tensor *input, const dlp_weights *weights,
                              const dlp_quantized_layer *quantized) {
    const dlp_tensor *values = &weights->source.tensor;
    if (quantized)
        TRY(CHECK_RESERVED(quantized));
    if (weights->format.bits)
        return check_quantized_types(input->dtype, weights, quantized);
    if (quantized)
        return INVALID("the parameters have `quantized`, but the weights are %s",
                       dlp_dtype_name(values->dtype));
    if (input->dtype != values->dtype && input->dtype != DLP_FLOAT32)
        return INVALID("the types of %s%s and %s%s differ", dlp_dtype_name(input->dtype),
                       SHAPE_TEXT(input->shape), dlp_dtype_name(values->dtype), SHAPE_TEXT(values->shape));
    return DLP_OK;
}

dlp_status dlpi_gemm_begin(const operand *input, const dlp_weights *weights, const dlp_epilogue *epilogue,
                           const dlp_quantized_layer *quantized, const dlp_shape *shape, int64_t columns,
                           const dlp_tensor *output, gemm_call *call) {
    const dlp_tensor *first = &input->tensor;
    TRY(check_types(first, weights, quantized));
    *call = (gemm_call){.context = first->buffer->context,
                        .operands = {[GEMM_INPUT] = *input, [GEMM_WEIGHTS] = weights->source}};
    TRY(accept_epilogue(epilogue, shape, columns, call->operands));
    operand *to = &call->operands[GEMM_OUTPUT];
    TRY(dlpi_within("output",
                    dlpi_accept_output(call->context, output, dlpi_gemm_output_dtype(first->dtype, quantized),
                                       shape, to)));
    for (int32_t i = 0; !to->created && i < GEMM_OPERANDS; i++)
        if (i != GEMM_OUTPUT && call->operands[i].tensor.buffer && dlpi_operands_meet(&call->operands[i], to))
            return INVALID("the output overlaps the %s", operand_names[i]);
    start_job(weights, epilogue, call);
    const dlp_status status =
        dlpi_dtype_is_byte(first->dtype) ? dlpi_add_integer_steps(quantized, call) : DLP_OK;
    if (status != DLP_OK)
        dlpi_settle_output(to, status, NULL);
    return status;
}

int64_t dlpi_gemm_stride(const gemm_call *call, int32_t which, int32_t axis) {
    const dlp_tensor *tensor = &call->operands[which].tensor;
    return tensor->buffer ? dlpi_tensor_axis(tensor, axis).stride : 0;
}

static void append(gemm_call *call, dlpi_launch *step) {
    *(call->last ? &call->last->next : &call->first) = step;
    call->last = step;
}

dlp_status dlpi_gemm_add(gemm_call *call, const gemm_job *job) {
    dlp_context *context = call->context;
    dlpi_device *device = context->device;
    const bool is_free = job->variant.method == METHOD_USUAL && !job->format.bits && !job->offers_stencil;
    if (context->take_gemm && !job->offers_stencil)
        return is_free ? context->take_gemm(context->tuner, job) : DLP_OK;
    gemm_job tuned = *job;
    tuned.checks_overflow = context->faults.checks_overflow && job->epilogue.is_float16;
    if (is_free)
        tuned.variant = dlpi_tuned_variant(device, &context->tunings, job);
    dlpi_launch *step = NULL;
    dlp_status status = device->backend->prepare_gemm(device, &tuned, &step);
    /* A variant may need more than this call allows it. */
    if (status == DLP_UNSUPPORTED && tuned.variant.method != job->variant.method) {
        tuned.variant = job->variant;
        status = device->backend->prepare_gemm(device, &tuned, &step);
    }
    TRY(status);
    if (step)
        append(call, step);
    return DLP_OK;
}

dlp_status dlpi_gemm_add_copy(gemm_call *call, const dlp_tensor *from, const dlp_tensor *to) {
    dlpi_launch *step = NULL;
    TRY(dlpi_prepare_copy(NULL, from, to, &step));
    if (step)
        append(call, step);
    return DLP_OK;
}

/* Launches that a plan takes either all of or none. */
static dlp_status run_sequence(dlpi_launch *base) {
    for (dlpi_launch *step = base->steps; step; step = step->next)
        TRY(step->run(step));
    return DLP_OK;
}

static void destroy_sequence(dlpi_launch *base) {
    dlpi_destroy_launches(base->steps);
    free(base);
}

static dlp_status submit(gemm_call *call) {
    dlpi_launch *sequence = malloc(sizeof *sequence);
    if (!sequence)
        return NO_HOST_MEMORY("a launch");
    *sequence = (dlpi_launch){.run = run_sequence, .destroy = destroy_sequence, .steps = call->first};
    call->first = NULL;
    const dlp_tensor *others[] = {&call->workspace[0], &call->workspace[1],
                                  &call->input_quantization[0].tensor, &call->input_quantization[1].tensor};
    buffer_use uses[GEMM_OPERANDS + COUNT_OF(others)];
    int32_t count = 0;
    for (int32_t i = 0; i < COUNT_OF(uses); i++) {
        const dlp_tensor *tensor = i < GEMM_OPERANDS ? &call->operands[i].tensor : others[i - GEMM_OPERANDS];
        if (tensor->buffer)
            uses[count++] = i == GEMM_OUTPUT ? dlpi_writing(tensor) : dlpi_reading(tensor);
    }
    return dlpi_submit(call->context, sequence, uses, count);
}

dlp_status dlpi_gemm_end(gemm_call *call, dlp_status status, dlp_tensor *output) {
    if (status == DLP_OK && call->first)
        status = submit(call);
    dlpi_destroy_launches(call->first);
    for (int32_t i = 0; i < COUNT_OF(call->workspace); i++)
        dlp_tensor_release(&call->workspace[i]);
    dlpi_settle_output(&call->operands[GEMM_OUTPUT], status, output);
    return status;
}
