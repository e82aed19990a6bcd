#include "backend/reference/reference.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

typedef struct packing_launch {
    dlpi_launch base;
    dlpi_device *device;
    packing_job job;
} packing_launch;

static const uint8_t *operand_at(const packing_job *job, int32_t operand, int64_t offset) {
    return job->operands[operand].memory->host + (job->operands[operand].offset + offset);
}

/* Moves along an axis by the last digit of *index. */
static void step_along(const packing_axis *axis, int64_t *index, int64_t *at) {
    for (int32_t k = 0; k < PACK_SOURCES; k++)
        at[k] += *index % axis->size * axis->strides[k];
    *index /= axis->size;
}

static int32_t centred(const packing_values *how, int32_t stored, int32_t bits) {
    return how->is_signed ? (stored ^ 1 << (bits - 1)) - (1 << (bits - 1))
                          : stored - (1 << (how->format.bits - 1));
}

static int32_t read_value(const packing_job *job, const int64_t *column, int64_t k) {
    int64_t at[PACK_SOURCES] = {column[PACK_VALUES]};
    step_along(&job->shape.channels, &k, at);
    for (int32_t i = WINDOW_AXES - 1; i >= 0; i--)
        step_along(&job->shape.taps[i], &k, at);
    const int64_t place = at[PACK_VALUES];
    if (job->values.format.bits == 8)
        return centred(&job->values, *operand_at(job, PACK_VALUES, place), 8);
    return centred(&job->values, *operand_at(job, PACK_VALUES, place >> 1) >> (place & 1) * 4 & 15, 4);
}

static void pack_column(const packing_job *job, const int64_t *at, int64_t lane, uint8_t *panel) {
    const packing_values *how = &job->values;
    const weight_format format = how->format;
    const int64_t per_word = WORD_VALUES(format.bits);
    const int64_t *block_strides = job->shape.channels.strides;
    for (int64_t k = 0; k < job->shape.depth; k++) {
        const int64_t block = k / per_word / format.block_lines;
        uint8_t *header = panel + block * BLOCK_BYTES(format);
        const int64_t scale_at = at[PACK_SCALES] + block * block_strides[PACK_SCALES];
        const int64_t zero_point_at = at[PACK_ZERO_POINTS] + block * block_strides[PACK_ZERO_POINTS];
        const int32_t zero_point =
            centred(how,
                    how->has_zero_points ? *operand_at(job, PACK_ZERO_POINTS, zero_point_at)
                                         : (uint8_t)how->zero_point,
                    8);
        const int32_t value = read_value(job, at, k);
        uint32_t *words = (uint32_t *)(header + format.header_bytes);
        words[k / per_word % format.block_lines * PANEL_COLUMNS + lane] |=
            ((uint32_t)value & ((1U << format.bits) - 1)) << k % per_word * format.bits;
        ((float *)header)[lane] =
            how->has_scales ? *(const float *)operand_at(job, PACK_SCALES, scale_at) : how->scale;
        if (format.header_bytes > HEADER_ZERO_POINTS)
            header[HEADER_ZERO_POINTS + lane] = (uint8_t)zero_point;
        if (format.header_bytes > HEADER_SUMS)
            ((uint32_t *)(header + HEADER_SUMS))[lane] += (uint32_t)(value - zero_point);
    }
}

static dlp_status run(dlpi_launch *base) {
    const packing_launch *launch = (packing_launch *)base;
    const packing_job *job = &launch->job;
    const packing_shape *shape = &job->shape;
    uint8_t *packed = job->operands[PACK_OUTPUT].memory->host + job->operands[PACK_OUTPUT].offset;
    memset(packed, 0, (size_t)(job->columns / PANEL_COLUMNS * shape->panel_stride));
    for (int64_t index = 0; index < job->columns; index++) {
        int64_t column = index % (shape->panels * PANEL_COLUMNS);
        int64_t batch = index / (shape->panels * PANEL_COLUMNS);
        if (column >= shape->columns.size)
            continue;
        int64_t at[PACK_SOURCES] = {0};
        step_along(&shape->columns, &column, at);
        for (int32_t i = PACK_BATCH_AXES - 1; i >= 0; i--)
            step_along(&shape->batches[i], &batch, at);
        pack_column(job, at, index % PANEL_COLUMNS, packed + index / PANEL_COLUMNS * shape->panel_stride);
    }
    dlpi_count_launch(launch->device, "reference packing");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

dlp_status dlpi_reference_packing(dlpi_device *device, const packing_job *job, dlpi_launch **launch) {
    packing_launch *made = malloc(sizeof *made);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (packing_launch){{.run = run, .destroy = destroy}, device, *job};
    *launch = &made->base;
    return DLP_OK;
}
