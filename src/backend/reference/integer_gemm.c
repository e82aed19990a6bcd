/* The steps of primitive/quantized_types.h, one output at a time. */
#include "backend/reference/gemm.h"

#include "base/activation.h"

#include <math.h>

static int32_t sign_extended(uint32_t value, int32_t bits) {
    const int32_t sign = 1 << (bits - 1);
    return ((int32_t)(value & (uint32_t)(2 * sign - 1)) ^ sign) - sign;
}

int32_t dlpi_reference_weight(const gemm_place *place, int64_t depth, float *scale) {
    const weight_format format = place->job->format;
    const int64_t lane = place->column % PANEL_COLUMNS;
    const int64_t line = depth * format.bits / 32;
    const int64_t block = quotient_of(line, format.block_lines);
    const uint8_t *header = operand_at(place, GEMM_WEIGHTS, block * BLOCK_BYTES(format) - 4 * lane);
    const uint32_t *words = (const uint32_t *)(header + format.header_bytes);
    const uint32_t word = words[(line - block * format.block_lines) * PANEL_COLUMNS + lane];
    *scale = ((const float *)header)[lane];
    return sign_extended(word >> depth * format.bits % 32, format.bits) -
           (format.has_zero_points ? sign_extended(header[HEADER_ZERO_POINTS + lane], 8) : 0);
}

static int32_t read_byte(const uint8_t *from, int32_t type) {
    return type == HOLDS_INT8 ? sign_extended(*from, 8) : *from;
}

static const uint8_t *input_quantization(const gemm_job *job, int32_t which) {
    return job->input_quantization[which].memory->host + job->input_quantization[which].offset;
}

static int32_t exact_sum(const gemm_place *place, float *weight_scale) {
    const gemm_job *job = place->job;
    const integer_epilogue *steps = &job->integers;
    const int32_t zero_point = steps->has_zero_point_operand
                                   ? read_byte(input_quantization(job, 1), steps->input_type)
                                   : steps->input_zero_point;
    uint32_t sum = steps->bias_type == HOLDS_INT32 ? *(const uint32_t *)operand_at(place, GEMM_BIAS, 0) : 0;
    *weight_scale = *(const float *)operand_at(place, GEMM_WEIGHTS, 0);
    for (int64_t tap = 0; tap < place->taps; tap++) {
        int64_t input = 0;
        const bool inside = dlpi_reference_tap(place, tap, &input, &(int64_t){0});
        for (int64_t c = 0; inside && c < job->shape.channels; c++) {
            const uint8_t *from = operand_at(place, GEMM_INPUT, input + c * job->shape.input_channel_stride);
            sum += (uint32_t)((read_byte(from, steps->input_type) - zero_point) *
                              dlpi_reference_weight(place, tap * job->shape.channels + c, weight_scale));
        }
    }
    return (int32_t)sum;
}

static float read_float(const gemm_place *place, int32_t operand) {
    return *(const float *)operand_at(place, operand, 0);
}

static float within(float value, float least, float most) {
    return isnan(value) ? 0 : fminf(fmaxf(value, least), most);
}

static float scale_sum(const gemm_place *place, int32_t sum, float weight_scale) {
    const gemm_job *job = place->job;
    const integer_epilogue *steps = &job->integers;
    const float input_scale = steps->has_scale_operand ? *(const float *)input_quantization(job, 0) : 1;
    float multiplier = job->epilogue.sum_scale * input_scale * weight_scale;
    float shift =
        job->epilogue.has_bias && steps->bias_type == HOLDS_FLOAT32 ? read_float(place, GEMM_BIAS) : 0;
    if (!steps->rounds_sums)
        return (float)sum * multiplier + shift;
    multiplier = within(multiplier / steps->sum_step, -LARGEST_MULTIPLIER, LARGEST_MULTIPLIER);
    shift = within(shift / steps->sum_step, -LARGEST_MULTIPLIER, LARGEST_MULTIPLIER);
    const float level =
        (float)lrintf(within((float)sum * multiplier + shift, steps->least_level, steps->most_level));
    if (steps->has_table)
        return job->table[(int32_t)(level - steps->least_level)];
    return steps->stores_levels ? level : level * steps->sum_step;
}

static float add_residual(const gemm_place *place, float value) {
    const integer_epilogue *steps = &place->job->integers;
    const float residual = steps->residual_type == HOLDS_FLOAT32
                               ? read_float(place, GEMM_RESIDUAL)
                               : (float)read_byte(operand_at(place, GEMM_RESIDUAL, 0), steps->residual_type);
    return value + (residual - steps->residual_zero_point) * place->job->epilogue.residual_scale;
}

void dlpi_reference_integer_output(const gemm_place *place) {
    const gemm_epilogue *epilogue = &place->job->epilogue;
    const integer_epilogue *steps = &place->job->integers;
    uint8_t *to = operand_at(place, GEMM_OUTPUT, 0);
    float weight_scale = 0;
    const int32_t sum = exact_sum(place, &weight_scale);
    if (steps->output_type == HOLDS_INT32) {
        *(int32_t *)to = sum;
        return;
    }
    float value = scale_sum(place, sum, weight_scale);
    if (epilogue->residual_first)
        value = add_residual(place, value);
    const float alpha = epilogue->has_slopes ? read_float(place, GEMM_SLOPES) : epilogue->alpha;
    value = (float)dlpi_activate(
        (dlp_activation){(dlp_activation_kind)epilogue->activation, alpha, epilogue->beta}, value);
    if (epilogue->residual_last)
        value = add_residual(place, value);
    if (steps->output_type == HOLDS_FLOAT32) {
        *(float *)to = value;
        return;
    }
    const float least = (float)(steps->output_type == HOLDS_INT8 ? INT8_MIN : 0) - steps->output_zero_point;
    if (!steps->stores_levels)
        value = nearbyintf(within(value / steps->output_scale, least, least + UINT8_MAX));
    *to = (uint8_t)(int32_t)(value + steps->output_zero_point);
}
