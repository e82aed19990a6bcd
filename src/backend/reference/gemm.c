#include "backend/reference/gemm.h"

#include "base/activation.h"
#include "base/element.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct gemm_launch {
    dlpi_launch base;
    dlpi_device *device;
    gemm_job job;
    float table[TABLE_LEVELS];
} gemm_launch;

static double read_operand(const gemm_place *place, int32_t operand, int64_t offset) {
    const uint8_t *from = operand_at(place, operand, offset);
    return dlpi_gemm_width(&place->job->epilogue, operand) == 2 ? dlpi_element_read(DLP_FLOAT16, from)
                                                                : *(const float *)from;
}

bool dlpi_reference_tap(const gemm_place *place, int64_t tap, int64_t *input, int64_t *weights) {
    const gemm_shape *shape = &place->job->shape;
    bool inside = true;
    for (int32_t i = ROW_AXES - 1; i >= 0; i--) {
        const gemm_row_axis *axis = &shape->rows[i];
        const int64_t outer = quotient_of(tap, axis->taps);
        const int64_t own = tap - outer * axis->taps;
        const int64_t at = axis->first + place->row[i] * axis->step + own * axis->dilation;
        inside = inside && at >= 0 && at < axis->extent;
        *input += inside ? at * axis->input_stride : 0;
        *weights += own * axis->tap_stride;
        tap = outer;
    }
    return inside;
}

static double read_weight(const gemm_place *place, int64_t tap_offset, int64_t channel) {
    if (!place->job->format.bits)
        return read_operand(place, GEMM_WEIGHTS,
                            tap_offset + channel * place->job->shape.weight_channel_stride);
    float scale = 0;
    const int32_t steps = dlpi_reference_weight(place, channel, &scale);
    return (double)steps * scale;
}

/* The sum over the channels at one tap. */
static double sum_tap(const gemm_place *place, int64_t tap) {
    const gemm_shape *shape = &place->job->shape;
    int64_t input = 0;
    int64_t weights = 0;
    const bool inside = dlpi_reference_tap(place, tap, &input, &weights);
    double sum = 0;
    for (int64_t c = 0; c < shape->channels; c++)
        sum += (inside ? read_operand(place, GEMM_INPUT, input + c * shape->input_channel_stride) : 0) *
               read_weight(place, weights, c);
    return sum;
}

static double compute(const gemm_place *place) {
    const gemm_epilogue *epilogue = &place->job->epilogue;
    double value = 0;
    for (int64_t tap = 0; tap < place->taps; tap++)
        value += sum_tap(place, tap);
    value *= epilogue->sum_scale;
    if (epilogue->has_bias)
        value += read_operand(place, GEMM_BIAS, 0);
    if (epilogue->residual_first)
        value += epilogue->residual_scale * read_operand(place, GEMM_RESIDUAL, 0);
    const float alpha = epilogue->has_slopes ? (float)read_operand(place, GEMM_SLOPES, 0) : epilogue->alpha;
    value = dlpi_activate((dlp_activation){(dlp_activation_kind)epilogue->activation, alpha, epilogue->beta},
                          value);
    if (epilogue->residual_last)
        value += epilogue->residual_scale * read_operand(place, GEMM_RESIDUAL, 0);
    return value;
}

/* False when `index` is past the last output. */
static bool locate(const gemm_job *job, int64_t index, gemm_place *place) {
    const gemm_shape *shape = &job->shape;
    const int64_t column = index % shape->columns;
    index /= shape->columns;
    *place = (gemm_place){job, .column = column, .taps = 1};
    for (int32_t k = 0; k < GEMM_OPERANDS; k++)
        place->offsets[k] = job->operands[k].offset + (k == GEMM_WEIGHTS ? WEIGHT_COLUMN(*shape, column)
                                                       : k == GEMM_INPUT ? INPUT_COLUMN(*shape, column)
                                                                         : column * shape->column_strides[k]);
    for (int32_t i = ROW_AXES - 1; i >= 0; index /= shape->rows[i--].size) {
        place->taps *= shape->rows[i].taps;
        place->row[i] = index % shape->rows[i].size;
        place->offsets[GEMM_OUTPUT] += place->row[i] * shape->rows[i].output_stride;
        place->offsets[GEMM_RESIDUAL] += place->row[i] * shape->rows[i].residual_stride;
    }
    for (int32_t i = job->batch_rank - 1; i >= 0; index /= job->batches[i--].size)
        for (int32_t k = 0; k < GEMM_OPERANDS; k++)
            place->offsets[k] += index % job->batches[i].size * job->batches[i].strides[k];
    return index == 0;
}

static dlp_status run(dlpi_launch *base) {
    const gemm_launch *launch = (gemm_launch *)base;
    const gemm_job *job = &launch->job;
    gemm_place place;
    bool has_overflowed = false;
    for (int64_t index = 0; locate(job, index, &place); index++) {
        if (job->is_integer) {
            dlpi_reference_integer_output(&place);
            continue;
        }
        const double value = compute(&place);
        has_overflowed |= job->checks_overflow && dlpi_overflows_fp16(value);
        dlpi_element_write(job->epilogue.is_float16 ? DLP_FLOAT16 : DLP_FLOAT32, value,
                           operand_at(&place, GEMM_OUTPUT, 0));
    }
    dlpi_count_launch(launch->device, "reference gemm");
    return dlpi_report_overflow(has_overflowed);
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_gemm(dlpi_device *device, const gemm_job *job, dlpi_launch **launch) {
    gemm_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (gemm_launch){{.run = run, .destroy = destroy}, device, .job = *job};
    if (job->table)
        made->job.table = memcpy(made->table, job->table, sizeof made->table);
    *launch = &made->base;
    return DLP_OK;
}
