/* Pooling on a processor, with vectors along the channels. This file is both C and OpenCL C.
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
    bool average, plain;
} pool_style;

/* The input rows under one output row. */
typedef struct pool_rows {
    index_t layers, layer_step, count, step;
    index_t lane_stride, lane_dst_stride;
    int32_t format;
    float divisor;
} pool_rows;

/* `along` is the axis of the vectors. */
ALWAYS_INLINE pool_rows rows_under(const pool_grid *grid, const pool_axis *along, pool_span layers,
                                   pool_span span) {
    const pool_rows rows = {layers.count,
                            grid->depth.dilation * grid->depth.src_stride,
                            span.count,
                            grid->height.dilation * grid->height.src_stride,
                            along->src_stride,
                            along->dst_stride,
                            (int32_t)grid->format,
                            layers.divisor * span.divisor};
    return rows;
}

ALWAYS_INLINE m_floats load_unpooled(pool_style style, const pool_rows *rows, GLOBAL const uint8_t *from,
                                     index_t at, int32_t lanes) {
    return style.plain ? plain_load(from + 4 * at, lanes)
                       : lanes_load(from + at * rows->lane_stride, rows->lane_stride, lanes, rows->format);
}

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
                values[v] =
                    pooled(style.average, values[v], load_unpooled(style, rows, at, v * FLOAT_LANES, lanes));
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

ALWAYS_INLINE void add_taps(bool average, const float *from, index_t taps, index_t step, int32_t vectors,
                            m_floats *values) {
    for (index_t tap = 0; tap < taps; tap++) {
        UNROLL
        for (index_t v = 0; v < vectors; v++)
            values[v] = pooled(average, values[v], private_load(from + tap * step + v * FLOAT_LANES));
    }
}

/* Pools `vectors` vectors, at most four, over `taps` places in the line. */
ALWAYS_INLINE void pool_along(pool_style style, const pool_rows *rows, const float *from, index_t taps,
                              index_t step, int32_t vectors, m_floats *values) {
    UNROLL
    for (index_t v = 0; v < vectors; v++)
        values[v] =
            taps > 0 ? private_load(from + v * FLOAT_LANES) : empty_window(style.average, rows->format);
    if (taps > 1)
        add_taps(style.average, from + step, taps - 1, step, vectors, values);
}

/* The columns of one strip: the output's, and those of the padded input. */
typedef struct pool_strip {
    index_t first, count;
    index_t start, end;
} pool_strip;

ALWAYS_INLINE pool_strip strip_of(const pool_grid *grid, pool_unit unit) {
    pool_strip strip = {unit.x, LEAST(grid->strip, grid->width.count - unit.x),
                        unit.x * grid->width.stride - grid->width.pad_before, 0};
    strip.end = strip.start + (strip.count - 1) * grid->width.stride +
                (grid->width.taps - 1) * grid->width.dilation + 1;
    return strip;
}

ALWAYS_INLINE void pool_strip_of_pixels(pool_style style, const pool_work *work, const pool_rows *rows,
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

ALWAYS_INLINE void pool_pixels(pool_style style, const pool_work *work, index_t number) {
    const pool_grid *grid = &work->grid;
    pool_unit unit = pool_unit_of(grid, number);
    const pool_strip strip = strip_of(grid, unit);
    const pool_span layers = work->spans[grid->depth.spans + unit.z];
    m_floats line[LINE_VECTORS];
    for (const index_t end = LEAST(unit.y + grid->band, grid->height.count); unit.y < end; unit.y++) {
        const pool_span span = work->spans[grid->height.spans + unit.y];
        const pool_rows rows = rows_under(grid, &grid->channel, layers, span);
        GLOBAL const uint8_t *from = pool_source(work, unit) + layers.first * grid->depth.src_stride +
                                     span.first * grid->height.src_stride;
        pool_strip_of_pixels(style, work, &rows, strip,
                             LEAST(grid->block, grid->channel.count - unit.channel), from,
                             work->dst + OUTPUT_OFFSET(grid, unit, dst_stride), (float *)line);
    }
}

#endif
