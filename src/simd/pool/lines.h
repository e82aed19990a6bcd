/* Pooling on a processor. This file is both C and OpenCL C.
 *
 * For each output row, the input rows under it are first pooled into one line of floats, and the windows are
 * then taken along that line: a window of 5 by 5 costs 10 steps, not 25. */
#ifndef DLPRIM_SIMD_POOL_LINES_H
#define DLPRIM_SIMD_POOL_LINES_H

#include "simd/pool/windows.h"

/* Whole vectors may run past a line's end. */
#define LINE_VECTORS (POOL_LINE_FLOATS / FLOAT_LANES + 4)

/* What the compiler should know. */
typedef struct pool_style {
    pool_layout layout;
    bool average, plain;
} pool_style;

/* The input rows under one output row. */
typedef struct pool_rows {
    index_t layers, layer_step, count, step;
    index_t lane_stride, lane_dst_stride;
    int32_t format;
    float divisor;
} pool_rows;

/* Pools `vectors` vectors, at most four, down the rows. */
ALWAYS_INLINE void pool_down(pool_style style, const pool_rows *rows, GLOBAL const uint8_t *from,
                             int32_t vectors, int32_t lanes, float *to) {
    const m_floats empty = empty_window(style.average, style.plain ? 4 : rows->format);
    m_floats values[4] = {empty, empty, empty, empty};
    for (index_t layer = 0; layer < rows->layers; layer++)
        for (index_t row = 0; row < rows->count; row++) {
            GLOBAL const uint8_t *at = from + layer * rows->layer_step + row * rows->step;
            UNROLL
            for (index_t v = 0; v < vectors; v++)
                values[v] = pooled(style.average, values[v],
                                   style.plain ? plain_load(at + v * FLOAT_LANES * 4, lanes)
                                               : lanes_load(at + v * FLOAT_LANES * rows->lane_stride,
                                                            rows->lane_stride, lanes, rows->format));
        }
    UNROLL
    for (index_t v = 0; v < vectors; v++)
        private_store(to + v * FLOAT_LANES, values[v]);
}

ALWAYS_INLINE void fill_line(pool_style style, const pool_rows *rows, GLOBAL const uint8_t *from,
                             index_t count, float *to) {
    index_t at = 0;
    for (; at + FOUR_VECTORS <= count; at += FOUR_VECTORS)
        pool_down(style, rows, from + at * rows->lane_stride, 4, FLOAT_LANES, to + at);
    for (; at < count; at += FLOAT_LANES)
        pool_down(style, rows, from + at * rows->lane_stride, 1, LANES_OF(count - at), to + at);
}

ALWAYS_INLINE void store_pooled(pool_style style, const pool_rows *rows, GLOBAL uint8_t *to, index_t at,
                                int32_t lanes, m_floats value, m_floats divisors) {
    if (style.average)
        value = m_div(value, divisors);
    if (style.plain)
        plain_store(to + 4 * at, lanes, value);
    else
        lanes_store(to + at * rows->lane_dst_stride, rows->lane_dst_stride, lanes, rows->format, value);
}

/* Pools `vectors` vectors, at most four, over `taps` places in the line. */
ALWAYS_INLINE void pool_along(pool_style style, const pool_rows *rows, const float *from, index_t taps,
                              index_t step, int32_t vectors, m_floats *values) {
    UNROLL
    for (index_t v = 0; v < vectors; v++)
        values[v] =
            taps > 0 ? private_load(from + v * FLOAT_LANES) : empty_window(style.average, rows->format);
    for (index_t tap = 1; tap < taps; tap++) {
        UNROLL
        for (index_t v = 0; v < vectors; v++)
            values[v] = pooled(style.average, values[v], private_load(from + tap * step + v * FLOAT_LANES));
    }
}

/* The columns of one strip: the output's, and those of the padded input. */
typedef struct pool_strip {
    index_t first, count;
    index_t start, end;
} pool_strip;

ALWAYS_INLINE void pool_pixels(pool_style style, const pool_work *work, const pool_rows *rows,
                               pool_strip strip, index_t channels, GLOBAL const uint8_t *from,
                               GLOBAL uint8_t *to, float *line) {
    const pool_axis width = work->grid.width;
    const index_t block = work->grid.block;
    const index_t start = strip.start > 0 ? strip.start : 0;
    for (index_t x = start; x < LEAST(strip.end, width.size); x++)
        fill_line(style, rows, from + x * width.src_stride, channels, line + (x - start) * block);
    for (index_t x = 0; x < strip.count; x++, to += width.dst_stride) {
        const pool_span columns = work->spans[width.spans + strip.first + x];
        const float *pixel = line + (columns.count > 0 ? (columns.first - start) * block : 0);
        const m_floats divisors = m_splat(rows->divisor * columns.divisor);
        m_floats values[4];
        index_t at = 0;
        for (; at + FOUR_VECTORS <= channels; at += FOUR_VECTORS) {
            pool_along(style, rows, pixel + at, columns.count, width.dilation * block, 4, values);
            UNROLL
            for (index_t v = 0; v < 4; v++)
                store_pooled(style, rows, to, at + v * FLOAT_LANES, FLOAT_LANES, values[v], divisors);
        }
        for (; at < channels; at += FLOAT_LANES) {
            pool_along(style, rows, pixel + at, columns.count, width.dilation * block, 1, values);
            store_pooled(style, rows, to, at, LANES_OF(channels - at), values[0], divisors);
        }
    }
}

/* A vector of windows that start at `from` in a padded line. */
ALWAYS_INLINE m_floats pool_columns(pool_style style, const pool_rows *rows, const pool_axis *width,
                                    const float *from, int32_t lanes) {
    m_floats values[2];
    if (width->stride == 1) {
        pool_along(style, rows, from, width->taps, width->dilation, 1, values);
        return values[0];
    }
    if (width->stride == 2) {
        pool_along(style, rows, from, width->taps, width->dilation, 2, values);
        return lanes_pick(values[0], values[1], lane_numbers() * 2);
    }
    /* Each vector of adjacent windows has at least one of those wanted. */
    float picked[FLOAT_LANES] = {0};
    for (int32_t lane = 0; lane < lanes;) {
        pool_along(style, rows, from + lane * width->stride, width->taps, width->dilation, 1, values);
        for (index_t at = 0; at < FLOAT_LANES && lane < lanes; at += width->stride)
            picked[lane++] = lane_of(values[0], (int32_t)at);
    }
    return private_load(picked);
}

ALWAYS_INLINE void pool_plane(pool_style style, const pool_work *work, const pool_rows *rows,
                              pool_strip strip, GLOBAL const uint8_t *from, GLOBAL uint8_t *to, float *line) {
    const pool_axis width = work->grid.width;
    const m_floats empty = empty_window(style.average, rows->format);
    const index_t start = LEAST(strip.start > 0 ? strip.start : 0, strip.end);
    const index_t end = LEAST(strip.end, width.size > start ? width.size : start);
    for (index_t x = strip.start; x < start; x += FLOAT_LANES)
        private_store(line + (x - strip.start), empty);
    if (start < end)
        fill_line(style, rows, from + start * width.src_stride, end - start, line + (start - strip.start));
    for (index_t x = end; x < strip.end + FOUR_VECTORS / 2; x += FLOAT_LANES)
        private_store(line + (x - strip.start), empty);
    for (index_t x = 0; x < strip.count; x += FLOAT_LANES) {
        const int32_t lanes = LANES_OF(strip.count - x);
        m_floats divisors = m_splat(rows->divisor);
        if (style.average) {
            GLOBAL const pool_span *spans = work->spans + width.spans + strip.first + x;
            divisors = m_mul(divisors,
                             lanes_gather((GLOBAL const uint8_t *)&spans->divisor, sizeof *spans, lanes, 4));
        }
        store_pooled(style, rows, to, x, lanes,
                     pool_columns(style, rows, &width, line + x * width.stride, lanes), divisors);
    }
}

ALWAYS_INLINE void pool_lines(pool_style style, const pool_work *work, index_t number) {
    const pool_grid *grid = &work->grid;
    const pool_axis *along = style.layout == POOL_PIXELS ? &grid->channel : &grid->width;
    pool_unit unit = pool_unit_of(grid, number);
    pool_strip strip = {unit.x, LEAST(grid->strip, grid->width.count - unit.x),
                        unit.x * grid->width.stride - grid->width.pad_before, 0};
    strip.end = strip.start + (strip.count - 1) * grid->width.stride +
                (grid->width.taps - 1) * grid->width.dilation + 1;
    const pool_span layers = work->spans[grid->depth.spans + unit.z];
    m_floats line[LINE_VECTORS];
    for (const index_t end = LEAST(unit.y + grid->band, grid->height.count); unit.y < end; unit.y++) {
        const pool_span span = work->spans[grid->height.spans + unit.y];
        const pool_rows rows = {layers.count,
                                grid->depth.dilation * grid->depth.src_stride,
                                span.count,
                                grid->height.dilation * grid->height.src_stride,
                                along->src_stride,
                                along->dst_stride,
                                (int32_t)grid->format,
                                layers.divisor * span.divisor};
        GLOBAL const uint8_t *from = pool_source(work, unit) + layers.first * grid->depth.src_stride +
                                     span.first * grid->height.src_stride;
        GLOBAL uint8_t *to = work->dst + OUTPUT_OFFSET(grid, unit, dst_stride);
        if (style.layout == POOL_PIXELS)
            pool_pixels(style, work, &rows, strip, LEAST(grid->block, grid->channel.count - unit.channel),
                        from, to, (float *)line);
        else
            pool_plane(style, work, &rows, strip, from, to, (float *)line);
    }
}

#endif
