#include "reference/reference.h"

#include "core/activation.h"
#include "core/element.h"
#include "core/error.h"

#include <stdlib.h>

typedef struct product_launch {
    dlpi_launch base;
    dlpi_device *device;
    product_job job;
} product_launch;

/* One output: its row, and where each operand lies for its batch and column. */
typedef struct product_place {
    const product_job *job;
    int64_t row[ROW_AXES];
    int64_t offsets[PRODUCT_OPERANDS];
} product_place;

static double read_operand(const product_place *place, int32_t operand, int64_t offset) {
    const uint8_t *from = place->job->operands[operand].memory->host + (place->offsets[operand] + offset);
    return place->job->finish.is_float16 ? dlpi_element_read(DLP_FLOAT16, from) : *(const float *)from;
}

/* The sum over the channels at one tap. */
static double sum_tap(const product_place *place, int64_t tap) {
    const product_shape *shape = &place->job->shape;
    int64_t input = 0;
    int64_t weights = 0;
    bool inside = true;
    for (int32_t i = ROW_AXES - 1; i >= 0; tap /= shape->rows[i--].taps) {
        const product_row_axis *axis = &shape->rows[i];
        const int64_t at = axis->first + place->row[i] * axis->step + tap % axis->taps * axis->dilation;
        inside = inside && at >= 0 && at < axis->extent;
        input += inside ? at * axis->input_stride : 0;
        weights += tap % axis->taps * axis->tap_stride;
    }
    double sum = 0;
    for (int64_t c = 0; c < shape->channels; c++)
        sum += (inside ? read_operand(place, PRODUCT_INPUT, input + c * shape->input_channel_stride) : 0) *
               read_operand(place, PRODUCT_WEIGHTS, weights + c * shape->weight_channel_stride);
    return sum;
}

static double compute(const product_place *place) {
    const product_finish *finish = &place->job->finish;
    int64_t taps = 1;
    for (int32_t i = 0; i < ROW_AXES; i++)
        taps *= place->job->shape.rows[i].taps;
    double value = 0;
    for (int64_t tap = 0; tap < taps; tap++)
        value += sum_tap(place, tap);
    value *= finish->sum_scale;
    if (finish->has_bias)
        value += read_operand(place, PRODUCT_BIAS, 0);
    if (finish->residual_first)
        value += finish->residual_scale * read_operand(place, PRODUCT_RESIDUAL, 0);
    const float alpha = finish->has_slopes ? (float)read_operand(place, PRODUCT_SLOPES, 0) : finish->alpha;
    value =
        dlpi_activate((dlp_activation){(dlp_activation_kind)finish->activation, alpha, finish->beta}, value);
    if (finish->residual_last)
        value += finish->residual_scale * read_operand(place, PRODUCT_RESIDUAL, 0);
    return value;
}

/* False when `index` is past the last output. */
static bool locate(const product_job *job, int64_t index, product_place *place) {
    const product_shape *shape = &job->shape;
    const int64_t column = index % shape->columns;
    index /= shape->columns;
    place->job = job;
    for (int32_t k = 0; k < PRODUCT_OPERANDS; k++)
        place->offsets[k] =
            job->operands[k].offset + (k == PRODUCT_WEIGHTS ? WEIGHT_COLUMN(*shape, column)
                                       : k == PRODUCT_INPUT ? INPUT_COLUMN(*shape, column)
                                                            : column * shape->column_strides[k]);
    for (int32_t i = ROW_AXES - 1; i >= 0; index /= shape->rows[i--].size) {
        place->row[i] = index % shape->rows[i].size;
        place->offsets[PRODUCT_OUTPUT] += place->row[i] * shape->rows[i].output_stride;
        place->offsets[PRODUCT_RESIDUAL] += place->row[i] * shape->rows[i].residual_stride;
    }
    for (int32_t i = job->batch_rank - 1; i >= 0; index /= job->batches[i--].size)
        for (int32_t k = 0; k < PRODUCT_OPERANDS; k++)
            place->offsets[k] += index % job->batches[i].size * job->batches[i].strides[k];
    return index == 0;
}

static dlp_status run(dlpi_launch *base) {
    const product_launch *launch = (product_launch *)base;
    const product_job *job = &launch->job;
    product_place place;
    for (int64_t index = 0; locate(job, index, &place); index++)
        dlpi_element_write(job->finish.is_float16 ? DLP_FLOAT16 : DLP_FLOAT32, compute(&place),
                           job->operands[PRODUCT_OUTPUT].memory->host + place.offsets[PRODUCT_OUTPUT]);
    dlpi_count_launch(launch->device, "reference product");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_product(dlpi_device *device, const product_job *job, dlpi_launch **launch) {
    product_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (product_launch){{.run = run, .destroy = destroy}, device, *job};
    *launch = &made->base;
    return DLP_OK;
}
