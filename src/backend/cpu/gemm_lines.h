/* Lines of elements on their way into and out of the scratch, for the loops that have no vectors of columns.
 */
#ifndef DLPRIM_BACKEND_CPU_GEMM_LINES_H
#define DLPRIM_BACKEND_CPU_GEMM_LINES_H

#include "simd/c/squares.h"
#include "simd/gemm/lanes.h"

/* Takes the lowest digit off `index`, and gives the part of `size` that it stands for. */
NEVER_INLINE ptrdiff_t take_part(int64_t *index, int64_t size, int64_t part, int64_t *first) {
    const int64_t parts = ceil_div(size, part);
    *first = *index % parts * part;
    *index /= parts;
    return (ptrdiff_t)min_i64(part, size - *first);
}

/* Strides are in bytes, but for `pitch`, which is the scratch's. */
typedef struct line_set {
    ptrdiff_t count, length, stride, line_stride, pitch;
} line_set;

/* To float32. A last vector that is not full steps back over the one before. */
NEVER_INLINE void stage_lines(const uint8_t *from, const line_set *set, bool is_float16, float *to) {
    const line_set lines = *set;
    const ptrdiff_t last = lines.length - FLOAT_LANES;
    for (ptrdiff_t y = 0; y < lines.count; y++) {
        const uint8_t *line = from + y * lines.line_stride;
        const float *values = (const float *)line;
        float *staged = to + y * lines.pitch;
        if (last >= 0 && lines.stride == 4 && !is_float16) {
            for (ptrdiff_t x = 0; x < last; x += FLOAT_LANES)
                scratch_store(staged + x, floats_load(values + x));
            scratch_store(staged + last, floats_load(values + last));
        } else if (last >= 0 && lines.stride == 8 && !is_float16) {
            for (ptrdiff_t next = 0; next < lines.length; next += FLOAT_LANES) {
                const float *pair = values + 2 * LEAST(next, last);
                scratch_store(staged + LEAST(next, last),
                              lanes_pick(floats_load(pair), floats_load(pair + FLOAT_LANES - 1),
                                         2 * lane_numbers() - (lane_numbers() >= FLOAT_LANES / 2)));
            }
        } else if (lines.stride == 4 && !is_float16) {
            plain_store((uint8_t *)staged, (int32_t)lines.length, plain_load(line, (int32_t)lines.length));
        } else if (last >= 0 && is_float16) {
            for (ptrdiff_t next = 0; next < lines.length; next += FLOAT_LANES)
                scratch_store(staged + LEAST(next, last), lanes_load(line + LEAST(next, last) * lines.stride,
                                                                     lines.stride, FLOAT_LANES, 2));
        } else {
            for (ptrdiff_t x = 0; x < lines.length; x++)
                staged[x] = load_element(line + x * lines.stride, is_float16);
        }
    }
}

/* Lines of sums and their epilogue. The bias and the slopes are a value for each element of a line if
 * `has_columns`, and otherwise one vector. */
typedef struct finished_lines {
    const gemm_epilogue *epilogue;
    line_set lines;
    const float *sums, *bias, *slopes;
    const uint8_t *residual;
    ptrdiff_t residual_stride, residual_line_stride;
    uint8_t *output;
    bool has_columns, keeps_float32;
} finished_lines;

NEVER_INLINE floats finish_any_lines(const finished_lines *job, floats peaks) {
    const gemm_epilogue epilogue = *job->epilogue;
    const line_set lines = job->lines;
    const int32_t format = epilogue.is_float16 ? 2 : 4;
    for (ptrdiff_t y = 0; y < lines.count; y++)
        for (ptrdiff_t x = 0; x < lines.length; x += FLOAT_LANES) {
            const int32_t count = (int32_t)LEAST(lines.length - x, FLOAT_LANES);
            const ptrdiff_t column = job->has_columns ? x : 0;
            floats value = floats_fma(scratch_load(job->sums + y * lines.pitch + x),
                                      floats_splat(epilogue.sum_scale), scratch_load(job->bias + column));
            floats residual = floats_splat(0.0F);
            if (epilogue.residual_first || epilogue.residual_last)
                residual = floats_mul(
                    lanes_load(job->residual + y * job->residual_line_stride + x * job->residual_stride,
                               job->residual_stride, count, format),
                    floats_splat(epilogue.residual_scale));
            if (epilogue.residual_first)
                value = floats_add(value, residual);
            value = floats_activate((dlp_activation_kind)epilogue.activation, value,
                                    scratch_load(job->slopes + column), floats_splat(epilogue.beta));
            if (epilogue.residual_last)
                value = floats_add(value, residual);
            if (epilogue.is_float16)
                peaks = floats_raise_peaks(peaks,
                                           floats_select(lane_numbers() < count, value, floats_splat(0.0F)));
            lanes_store(job->output + y * lines.line_stride + x * lines.stride, lines.stride, count,
                        job->keeps_float32 ? 4 : format, value);
        }
    return peaks;
}

/* Returns the peaks, raised by what it has stored for float16. */
NEVER_INLINE floats finish_lines(const finished_lines *job, floats peaks) {
    const gemm_epilogue *epilogue = job->epilogue;
    const line_set lines = job->lines;
    const int32_t count = (int32_t)LEAST(lines.length, FLOAT_LANES);
    const ptrdiff_t last = lines.length - count;
    if (epilogue->activation != DLP_CLIP || epilogue->residual_first || epilogue->residual_last ||
        epilogue->is_float16 || lines.stride != 4)
        return finish_any_lines(job, peaks);
    const floats scale = floats_splat(epilogue->sum_scale);
    const floats low = floats_splat(epilogue->alpha);
    const floats high = floats_splat(epilogue->beta);
    const ptrdiff_t column_mask = job->has_columns ? -1 : 0;
    const float *bias = job->bias;
    for (ptrdiff_t y = 0; y < lines.count; y++) {
        const float *sums = job->sums + y * lines.pitch;
        float *output = (float *)(job->output + y * lines.line_stride);
        for (ptrdiff_t next = 0; next < lines.length; next += FLOAT_LANES) {
            const ptrdiff_t x = LEAST(next, last);
            const floats value =
                floats_fma(scratch_load(sums + x), scale, scratch_load(bias + (x & column_mask)));
            plain_store((uint8_t *)(output + x), count, floats_activate(DLP_CLIP, value, low, high));
        }
    }
    return peaks;
}

#endif
