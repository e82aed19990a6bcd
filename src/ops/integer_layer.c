#include "ops/integer_layer.h"

#include "base/activation.h"
#include "base/error.h"
#include "base/integer.h"
#include "base/shape.h"
#include "ops/quantize.h"

#include <math.h>

static int32_t held_type(dlp_dtype dtype) {
    return dtype == DLP_INT8    ? HOLDS_INT8
           : dtype == DLP_UINT8 ? HOLDS_UINT8
           : dtype == DLP_INT32 ? HOLDS_INT32
                                : HOLDS_FLOAT32;
}

static float least_level(const dlp_quantization *quantization) {
    return (float)((quantization->dtype == DLP_INT8 ? INT8_MIN : 0) - quantization->zero_point);
}

/* The quantised value, less its zero point. */
static float level_of(float value, const dlp_quantization *quantization) {
    const float steps = nearbyintf(value / quantization->scale);
    const float least = least_level(quantization);
    return isnan(steps) ? 0 : fminf(fmaxf(steps, least), least + UINT8_MAX);
}

static dlp_status accept_input_quantization(const dlp_quantization *input, gemm_call *call) {
    const dlp_tensor *given[] = {input->scales, input->zero_points};
    gemm_job *job = &call->job;
    const dlp_dtype dtype = call->operands[GEMM_INPUT].tensor.dtype;
    for (int32_t i = 0; i < COUNT_OF(given); i++) {
        job->input_quantization[i] = job->operands[GEMM_OUTPUT];
        if (!given[i])
            continue;
        TRY(dlpi_accept_input(call->context, given[i], &call->input_quantization[i]));
        const dlp_dtype wanted = i == 0 ? DLP_FLOAT32 : dtype;
        if (given[i]->dtype != wanted || dlpi_shape_elements(&given[i]->shape) != 1)
            return INVALID("%s is %s%s, but must be one %s", i == 0 ? "scales" : "zero_points",
                           dlp_dtype_name(given[i]->dtype), SHAPE_TEXT(given[i]->shape),
                           dlp_dtype_name(wanted));
        if (dlpi_operands_meet(&call->input_quantization[i], &call->operands[GEMM_OUTPUT]))
            return INVALID("the output overlaps its %s", i == 0 ? "scales" : "zero_points");
        job->input_quantization[i] = (gemm_operand){given[i]->buffer->memory, given[i]->offset};
    }
    dlp_quantization numbers = *input;
    numbers.scales = numbers.zero_points = NULL;
    numbers.zero_point = input->zero_points ? 0 : input->zero_point;
    job->integers.input_zero_point = numbers.zero_point;
    job->integers.has_scale_operand = input->scales != NULL;
    job->integers.has_zero_point_operand = input->zero_points != NULL;
    job->epilogue.sum_scale = input->scales ? 1 : input->scale;
    return dlpi_check_plain_quantization(&numbers, dtype);
}

static void round_sums(const dlp_quantization *quantization, integer_epilogue *steps) {
    steps->rounds_sums = true;
    steps->sum_step = quantization->scale;
    steps->least_level = least_level(quantization);
    steps->most_level = steps->least_level + UINT8_MAX;
}

/* Quantising keeps the order or reverses it, so a clip before it is a clip after it. */
static void round_to_output(const dlp_quantization *output, gemm_job *job) {
    const gemm_epilogue *epilogue = &job->epilogue;
    integer_epilogue *steps = &job->integers;
    round_sums(output, steps);
    steps->stores_levels = true;
    if (epilogue->activation != DLP_IDENTITY) {
        const bool is_relu = epilogue->activation == DLP_RELU;
        const float first = level_of(is_relu ? 0 : fminf(epilogue->alpha, epilogue->beta), output);
        const float last = level_of(is_relu ? INFINITY : epilogue->beta, output);
        steps->least_level = fminf(first, last);
        steps->most_level = fmaxf(first, last);
    }
}

/* The host works out the activation of each level, so no device's own approximation enters. */
static void tabulate(const dlp_quantization *output, bool has_residual, gemm_call *call) {
    const gemm_epilogue *epilogue = &call->job.epilogue;
    integer_epilogue *steps = &call->job.integers;
    const dlp_activation activation = {(dlp_activation_kind)epilogue->activation, epilogue->alpha,
                                       epilogue->beta};
    steps->has_table = true;
    steps->stores_levels = !has_residual && dlpi_dtype_is_byte(output->dtype);
    for (int32_t i = 0; i < TABLE_LEVELS; i++) {
        const float value =
            (float)dlpi_activate(activation, ((float)i + steps->least_level) * steps->sum_step);
        call->table[i] = steps->stores_levels ? level_of(value, output) : value;
    }
    call->job.table = call->table;
}

static dlp_status check_stages(const dlp_quantized_layer *layer, const gemm_call *call) {
    const gemm_epilogue *epilogue = &call->job.epilogue;
    const dlp_dtype residual = call->operands[GEMM_RESIDUAL].tensor.dtype;
    const dlp_dtype sums = layer->sums.dtype;
    if (sums != DLP_FLOAT32 && !dlpi_dtype_is_byte(sums))
        return INVALID("sums: the dtype is %s, not int8 or uint8", dlp_dtype_name(sums));
    const struct {
        const char *name;
        const dlp_quantization *quantization;
        dlp_dtype dtype;
    } stages[] = {{"sums", &layer->sums, sums},
                  {"residual", &layer->residual, residual},
                  {"output", &layer->output, layer->output.dtype}};
    for (int32_t i = 0; i < COUNT_OF(stages); i++)
        TRY(dlpi_within(stages[i].name,
                        dlpi_dtype_is_byte(stages[i].dtype)
                            ? dlpi_check_plain_quantization(stages[i].quantization, stages[i].dtype)
                            : CHECK_RESERVED(stages[i].quantization)));
    if (layer->output.dtype == DLP_INT32 &&
        (sums != DLP_FLOAT32 || epilogue->residual_first || epilogue->residual_last ||
         epilogue->activation != DLP_IDENTITY ||
         (epilogue->has_bias && call->operands[GEMM_BIAS].tensor.dtype != DLP_INT32)))
        return INVALID("an int32 output takes no step but an int32 bias");
    return DLP_OK;
}

dlp_status dlpi_add_integer_steps(const dlp_quantized_layer *layer, gemm_call *call) {
    gemm_job *job = &call->job;
    gemm_epilogue *epilogue = &job->epilogue;
    const operand *operands = call->operands;
    const dlp_quantization *output = &layer->output;
    TRY(check_stages(layer, call));
    job->is_integer = true;
    job->integers = (integer_epilogue){.input_type = held_type(operands[GEMM_INPUT].tensor.dtype),
                                       .bias_type = held_type(operands[GEMM_BIAS].tensor.dtype),
                                       .residual_type = held_type(operands[GEMM_RESIDUAL].tensor.dtype),
                                       .output_type = held_type(output->dtype)};
    TRY(dlpi_within("input", accept_input_quantization(&layer->input, call)));
    if (dlpi_dtype_is_byte(operands[GEMM_RESIDUAL].tensor.dtype)) {
        epilogue->residual_scale = layer->residual.scale;
        job->integers.residual_zero_point = (float)layer->residual.zero_point;
    }
    const bool has_byte_output = dlpi_dtype_is_byte(output->dtype);
    if (has_byte_output) {
        job->integers.output_scale = output->scale;
        job->integers.output_zero_point = (float)output->zero_point;
    }

    const bool has_residual = epilogue->residual_first || epilogue->residual_last;
    if (layer->sums.dtype != DLP_FLOAT32) {
        round_sums(&layer->sums, &job->integers);
        if (epilogue->activation > DLP_LEAKY_RELU && !epilogue->residual_first)
            tabulate(output, has_residual, call);
    } else if (has_byte_output && !has_residual && epilogue->activation <= DLP_CLIP) {
        round_to_output(output, job);
    }
    if (job->integers.has_table || job->integers.stores_levels)
        epilogue->activation = DLP_IDENTITY;
    return DLP_OK;
}
