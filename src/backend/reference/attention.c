#include "backend/reference/reference.h"

#include "base/element.h"
#include "base/error.h"

#include <math.h>
#include <stdlib.h>

typedef struct attention_launch {
    dlpi_launch base;
    dlpi_device *device;
    attention_job job;
} attention_launch;

/* One batch's matrices. */
typedef struct head {
    const attention_job *job;
    uint8_t *starts[ATTENTION_OPERANDS];
} head;

static dlp_dtype dtype_of(const attention_shape *shape, int32_t which) {
    const int64_t bytes = which == ATTENTION_MASK ? shape->mask_bytes : shape->element_bytes;
    return bytes == 1 ? DLP_BOOL : bytes == 2 ? DLP_FLOAT16 : DLP_FLOAT32;
}

static uint8_t *address_of(const head *own, int32_t which, int64_t row, int64_t column) {
    const attention_shape *shape = &own->job->shape;
    return own->starts[which] + (row * shape->row_strides[which] + column * shape->column_strides[which]);
}

static double element_at(const head *own, int32_t which, int64_t row, int64_t column) {
    return dlpi_element_read(dtype_of(&own->job->shape, which), address_of(own, which, row, column));
}

/* It is rounded to float32, so that a huge mask drowns the product as it does on other devices. */
static double score(const head *own, int64_t query, int64_t key) {
    const attention_shape *shape = &own->job->shape;
    double sum = 0;
    for (int64_t i = 0; i < shape->depth; i++)
        sum += element_at(own, ATTENTION_QUERY, query, i) * element_at(own, ATTENTION_KEY, key, i);
    const double mask = shape->mask_bytes ? element_at(own, ATTENTION_MASK, query, key) : 0;
    return (float)(sum * own->job->numbers.scale + (shape->mask_bytes != 1 ? mask
                                                    : mask != 0            ? 0
                                                                           : -HUGE_VAL));
}

static void attend(const head *own, int64_t query) {
    const attention_shape *shape = &own->job->shape;
    const int64_t keys = LEAST(shape->keys, shape->first_sight + query);
    double peak = -HUGE_VAL;
    for (int64_t key = 0; key < keys; key++)
        peak = fmax(peak, score(own, query, key));
    double sums[ATTENTION_MAX_HEAD] = {0};
    double total = 0;
    for (int64_t key = 0; key < keys; key++) {
        const double share = exp(score(own, query, key) - (peak == -HUGE_VAL ? 0 : peak));
        total += share;
        for (int64_t i = 0; i < shape->width; i++)
            sums[i] += share * element_at(own, ATTENTION_VALUE, key, i);
    }
    for (int64_t i = 0; i < shape->width; i++)
        dlpi_element_write(dtype_of(shape, ATTENTION_OUTPUT),
                           sums[i] / fmax(total, own->job->numbers.least_total),
                           address_of(own, ATTENTION_OUTPUT, query, i));
}

static dlp_status run(dlpi_launch *base) {
    const attention_launch *launch = (attention_launch *)base;
    const attention_job *job = &launch->job;
    for (int64_t batch = 0; batch < job->shape.batch_count; batch++) {
        head own = {.job = job};
        for (int32_t i = 0; i < ATTENTION_OPERANDS; i++) {
            int64_t offset = job->offsets[i];
            for (int64_t axis = 0, rest = batch; axis < job->batch_rank; rest /= job->batches[axis++].size)
                offset += rest % job->batches[axis].size * job->batches[axis].strides[i];
            own.starts[i] = job->memory[i]->host + offset;
        }
        for (int64_t query = 0; query < job->shape.queries; query++)
            attend(&own, query);
    }
    dlpi_count_launch(launch->device, "reference_attention");
    return DLP_OK;
}

static void destroy(dlpi_launch *base) {
    free(base);
}

dlp_status dlpi_reference_attention(dlpi_device *device, const attention_job *job, dlpi_launch **launch) {
    attention_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (attention_launch){.base = {.run = run, .destroy = destroy}, .device = device, .job = *job};
    *launch = &made->base;
    return DLP_OK;
}
