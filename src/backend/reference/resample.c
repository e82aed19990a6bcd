#include "backend/reference/reference.h"

#include "base/error.h"
#include "base/half.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct resample_launch {
    dlpi_launch base;
    dlpi_device *device;
    resample_job job;
    resample_region regions[]; /* followed by their spans and weights */
} resample_launch;

/* One channel of one region, at one index of the carried axes. */
typedef struct resample_sheet {
    const resample_job *job;
    const resample_region *region;
    int64_t src_offset;
    int32_t channel;
} resample_sheet;

static double clamp_level(double value) {
    return value > 255 ? 255 : value > 0 ? value : 0;
}

static const uint8_t *address(const resample_sheet *sheet, int32_t component, int64_t y, int64_t x) {
    const resample_input *input = &sheet->job->inputs[component];
    return input->memory->host +
           (input->offset + sheet->src_offset + PLANE_ROW(input->plane, y) + PLANE_COLUMN(input->plane, x));
}

static double read_sample(const resample_sheet *sheet, int64_t y, int64_t x) {
    const resample_colour *colour = &sheet->job->colour;
    const int32_t c = sheet->channel;
    switch (sheet->job->source) {
    case SAMPLE_FLOAT32:
        return *(const float *)address(sheet, 0, y, x);
    case SAMPLE_FLOAT16:
        return dlpi_half_to_float(*(const uint16_t *)address(sheet, 0, y, x));
    case SAMPLE_YUV:
        return clamp_level(fmax(*address(sheet, 0, y, x), colour->least_luma) * colour->luma +
                           (double)*address(sheet, 1, y, x) * colour->from_u[c] +
                           (double)*address(sheet, 2, y, x) * colour->from_v[c] + colour->offset[c]);
    default:
        return *address(sheet, c, y, x);
    }
}

static double compute(const resample_sheet *sheet, int64_t y, int64_t x) {
    const resample_job *job = sheet->job;
    const resample_taps *rows = &sheet->region->rows;
    const resample_taps *columns = &sheet->region->columns;
    if (y < rows->begin || y >= rows->end || x < columns->begin || x >= columns->end)
        return job->colour.fill[sheet->channel];
    const tap_span down = rows->spans[y - rows->begin];
    const tap_span along = columns->spans[x - columns->begin];
    double sum = 0;
    for (int32_t j = 0; j < down.count; j++) {
        double row = 0;
        for (int32_t i = 0; i < along.count; i++)
            row += read_sample(sheet, down.first + j, along.first + i) * columns->weights[along.weights + i];
        sum += (job->clamp_rows ? clamp_level(row) : row) * rows->weights[down.weights + j];
    }
    if (job->clamp_result)
        sum = clamp_level(sum);
    if (SAMPLE_IS_PIXEL(job->source))
        sum = sum * job->colour.scale[sheet->channel] + job->colour.bias[sheet->channel];
    return sum;
}

static void run_sheet(const resample_sheet *sheet, uint8_t *dst) {
    const resample_job *job = sheet->job;
    for (int64_t y = 0; y < job->height; y++) {
        for (int64_t x = 0; x < job->width; x++) {
            const double value = compute(sheet, y, x);
            uint8_t *to = dst + (y * job->dst_row_stride + x * job->dst_column_stride);
            if (job->target == SAMPLE_FLOAT32)
                *(float *)to = (float)value;
            else if (job->target == SAMPLE_FLOAT16)
                *(uint16_t *)to = dlpi_half_from_double(value);
            else if (job->target == SAMPLE_INT8)
                *(int8_t *)to = (int8_t)(nearbyint(clamp_level(value - INT8_MIN)) + INT8_MIN);
            else
                *to = (uint8_t)nearbyint(clamp_level(value));
        }
    }
}

static dlp_status run(dlpi_launch *base) {
    const resample_launch *launch = (resample_launch *)base;
    const resample_job *job = &launch->job;
    int64_t index[RESAMPLE_MAX_CARRIED] = {0};
    for (bool more = true; more;) {
        int64_t src = 0;
        int64_t dst = job->dst_offset;
        for (int32_t i = 0; i < job->rank; i++) {
            src += index[i] * job->carried[i].src_stride;
            dst += index[i] * job->carried[i].dst_stride;
        }
        for (int32_t region = 0; region < job->region_count; region++)
            for (int32_t c = 0; c < (SAMPLE_IS_PIXEL(job->source) ? 3 : 1); c++)
                run_sheet(&(resample_sheet){job, &job->regions[region], src, c},
                          job->dst->host +
                              (dst + region * job->dst_region_stride + c * job->dst_channel_stride));

        int32_t axis = job->rank - 1;
        while (axis >= 0 && ++index[axis] == job->carried[axis].size)
            index[axis--] = 0;
        more = axis >= 0;
    }
    dlpi_count_launch(launch->device, "reference resample");
    return DLP_OK;
}

static void destroy(dlpi_launch *launch) {
    free(launch);
}

static size_t taps_bytes(const resample_taps *taps) {
    return (size_t)(taps->end - taps->begin) * sizeof(tap_span) + (size_t)taps->weight_count * sizeof(float);
}

/* Returns the end of the copy. */
static uint8_t *copy_taps(const resample_taps *taps, resample_taps *copy, uint8_t *space) {
    const size_t span_bytes = (size_t)(taps->end - taps->begin) * sizeof(tap_span);
    *copy = *taps;
    copy->spans = memcpy(space, taps->spans, span_bytes);
    copy->weights = memcpy(space + span_bytes, taps->weights, taps_bytes(taps) - span_bytes);
    return space + taps_bytes(taps);
}

dlp_status dlpi_reference_resample(dlpi_device *device, const resample_job *job, dlpi_launch **launch) {
    size_t bytes = sizeof(resample_launch);
    for (int32_t i = 0; i < job->region_count; i++)
        bytes += sizeof(resample_region) + taps_bytes(&job->regions[i].rows) +
                 taps_bytes(&job->regions[i].columns);
    resample_launch *made = malloc(bytes);
    if (!made)
        return NO_HOST_MEMORY("a launch");
    *made = (resample_launch){.base = {.run = run, .destroy = destroy}, .device = device, .job = *job};
    made->job.regions = made->regions;
    uint8_t *space = (uint8_t *)&made->regions[job->region_count];
    for (int32_t i = 0; i < job->region_count; i++) {
        space = copy_taps(&job->regions[i].rows, &made->regions[i].rows, space);
        space = copy_taps(&job->regions[i].columns, &made->regions[i].columns, space);
    }
    *launch = &made->base;
    return DLP_OK;
}
