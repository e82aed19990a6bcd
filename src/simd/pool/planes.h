/* Pooling on a processor, with vectors along the rows. This file is both C and OpenCL C.
 *
 * A band of output rows is pooled down into padded lines of floats. Those lie end to end, and are then pooled
 * along as one. Windows that overlap share their work in both steps. */
#ifndef DLPRIM_SIMD_POOL_PLANES_H
#define DLPRIM_SIMD_POOL_PLANES_H

#include "simd/pool/lines.h"

typedef struct pool_band {
    GLOBAL const pool_span *spans; /* of its rows */
    index_t count;
    index_t pitch; /* of its lines, in floats */
} pool_band;

/* Pools input row `row` of every layer into the vectors at columns `at`. */
ALWAYS_INLINE void add_row(pool_style style, const pool_rows *rows, GLOBAL const uint8_t *from, index_t row,
                           const index_t *at, int32_t vectors, int32_t lanes, m_floats *values) {
    from += row * rows->step;
    ROLLED
    for (index_t layer = 0; layer < rows->layers; layer++, from += rows->layer_step) {
        UNROLL
        for (int32_t v = 0; v < vectors; v++)
            values[v] = pooled(style.average, values[v], load_unpooled(style, rows, from, at[v], lanes));
    }
}

/* Van Herk's method, for windows that all hold the first one's last row. Each is a run up from that row and a
 * run down from it, so it costs the same whatever its height. No vector starts past column `last`. */
ALWAYS_INLINE void pool_group(pool_style style, const pool_rows *rows, pool_band group,
                              GLOBAL const uint8_t *from, index_t column, index_t last, int32_t vectors,
                              int32_t lanes, float *lines) {
    const m_floats empty = empty_window(style.average, style.plain ? 4 : rows->format);
    const pool_span first = group.spans[0];
    index_t at[4];
    m_floats values[4];
    UNROLL
    for (int32_t v = 0; v < vectors; v++) {
        at[v] = LEAST(column + (index_t)v * FLOAT_LANES, last);
        values[v] = empty;
    }
    for (index_t y = group.count - 1, row = first.count; y >= 0; y--) {
        for (const index_t top = group.spans[y].first - first.first; row > top;)
            add_row(style, rows, from, --row, at, vectors, lanes, values);
        UNROLL
        for (int32_t v = 0; v < vectors; v++)
            private_store(lines + y * group.pitch + at[v],
                          vectors > 1 ? values[v] : m_select(lane_numbers() < lanes, values[v], empty));
    }
    UNROLL
    for (int32_t v = 0; v < vectors; v++)
        values[v] = empty;
    for (index_t y = 1, row = first.count; y < group.count; y++) {
        for (const index_t end = group.spans[y].first + group.spans[y].count - first.first; row < end;)
            add_row(style, rows, from, row++, at, vectors, lanes, values);
        /* The vectors may overlap, so all are read before any is written. */
        m_floats both[4];
        UNROLL
        for (int32_t v = 0; v < vectors; v++)
            both[v] = pooled(style.average, private_load(lines + y * group.pitch + at[v]), values[v]);
        UNROLL
        for (int32_t v = 0; v < vectors; v++)
            private_store(lines + y * group.pitch + at[v],
                          vectors > 1 ? both[v] : m_select(lane_numbers() < lanes, both[v], empty));
    }
}

ALWAYS_INLINE void pool_band_down(pool_style style, const pool_axis *height, pool_rows rows, pool_band band,
                                  GLOBAL const uint8_t *from, index_t columns, float *lines) {
    const bool overlaps = height->dilation == 1 && height->stride < height->taps;
    const index_t last = columns - FLOAT_LANES;
    for (index_t y = 0; y < band.count;) {
        pool_band group = {band.spans + y, 1, band.pitch};
        const pool_span first = group.spans[0];
        while (overlaps && y + group.count < band.count && group.spans[group.count].count > 0 &&
               group.spans[group.count].first < first.first + first.count)
            group.count++;
        GLOBAL const uint8_t *top = from + first.first * height->src_stride;
        float *to = lines + y * band.pitch;
        index_t x = 0;
        for (; style.plain && x + FOUR_VECTORS / 2 < columns; x += FOUR_VECTORS)
            pool_group(style, &rows, group, top, x, last, 4, FLOAT_LANES, to);
        for (; last >= 0 && x < columns; x += FOUR_VECTORS / 2)
            pool_group(style, &rows, group, top, x, last, 2, FLOAT_LANES, to);
        if (last < 0)
            pool_group(style, &rows, group, top, 0, 0, 1, (int32_t)columns, to);
        y += group.count;
    }
}

/* Taps of a line, `step` apart. */
typedef struct pool_taps {
    const float *from;
    index_t count, step;
} pool_taps;

/* `to` may be where either set of taps is read. */
ALWAYS_INLINE void pool_both(bool average, pool_taps some, pool_taps more, index_t length, float *to) {
    for (index_t x = 0; x < length; x += FOUR_VECTORS) {
        m_floats values[4];
        UNROLL
        for (index_t v = 0; v < 4; v++)
            values[v] = private_load(some.from + x + v * FLOAT_LANES);
        add_taps(average, some.from + x + some.step, some.count - 1, some.step, 4, values);
        add_taps(average, more.from + x, more.count, more.step, 4, values);
        UNROLL
        for (index_t v = 0; v < 4; v++)
            private_store(to + x + v * FLOAT_LANES, values[v]);
    }
}

SLOW_PATH void pool_run(bool average, pool_taps some, pool_taps more, index_t length, float *to) {
    if (average)
        pool_both(true, some, more, length, to);
    else
        pool_both(false, some, more, length, to);
}

/* Each float becomes the window that starts there. A wide one is made of parts of about its width's root. */
SLOW_PATH void pool_band_along(bool average, const pool_grid *grid, index_t length, float *lines) {
    const pool_axis *width = &grid->width;
    const index_t step = width->dilation;
    const index_t windows = length - (width->taps - 1) * step;
    const pool_taps none = {lines, 0, 0};
    pool_taps some = {lines, width->taps, step};
    pool_taps more = none;
    m_floats parts[LINE_VECTORS];
    if (grid->part > 1) {
        some.count = grid->part;
        pool_run(average, some, none, length - (grid->part - 1) * step, (float *)parts);
        some.from = (const float *)parts;
        some.count = width->taps / grid->part;
        some.step = grid->part * step;
        more.from = lines + some.count * some.step;
        more.count = width->taps - some.count * grid->part;
        more.step = step;
    }
    if (width->taps > 1)
        pool_run(average, some, more, windows, lines);
}

SLOW_PATH m_floats pick_strided(const float *from, index_t stride, int32_t lanes) {
    m_floats picked = m_splat(0.0F);
    for (int32_t lane = 0; lane < lanes; lane++)
        ((float *)&picked)[lane] = from[lane * stride];
    return picked;
}

/* With a stride of 2, this also pools `taps` neighbours. */
ALWAYS_INLINE m_floats pick_windows(bool average, const float *from, index_t stride, index_t taps,
                                    int32_t lanes) {
    if (stride == 1)
        return private_load(from);
    if (stride != 2)
        return pick_strided(from, stride, lanes);
    m_floats values[2] = {private_load(from), private_load(from + FLOAT_LANES)};
    add_taps(average, from + 1, taps - 1, 1, 2, values);
    return lanes_pick(values[0], values[1], lane_numbers() * 2);
}

ALWAYS_INLINE void store_line(pool_style style, const pool_rows *rows, const float *line, index_t stride,
                              index_t taps, index_t count, const m_floats *divisors, GLOBAL uint8_t *to) {
    const m_floats factor = m_splat(rows->divisor);
    index_t v = 0;
    for (; style.plain && (v + 1) * FLOAT_LANES <= count; v++)
        store_pooled(style, rows, to, v * FLOAT_LANES, FLOAT_LANES,
                     pick_windows(style.average, line + v * FLOAT_LANES * stride, stride, taps, FLOAT_LANES),
                     style.average ? m_mul(factor, divisors[v]) : factor);
    for (; v * FLOAT_LANES < count; v++) {
        const int32_t lanes = LANES_OF(count - v * FLOAT_LANES);
        store_pooled(style, rows, to, v * FLOAT_LANES, lanes,
                     pick_windows(style.average, line + v * FLOAT_LANES * stride, stride, taps, lanes),
                     style.average ? m_mul(factor, divisors[v]) : factor);
    }
}

SLOW_PATH void list_divisors(GLOBAL const pool_span *spans, index_t count, index_t taps, m_floats *divisors) {
    for (index_t x = 0; x < count; x += FLOAT_LANES) {
        const int32_t lanes = LANES_OF(count - x);
        divisors[x / FLOAT_LANES] =
            spans[x].count == taps && spans[x + lanes - 1].count == taps
                ? m_splat((float)taps)
                : lanes_gather((GLOBAL const uint8_t *)&spans[x].divisor, sizeof *spans, lanes, 4);
    }
}

/* Windows that halve the width lie within a pair of vectors, so they need no line. */
ALWAYS_INLINE void pool_pairs(pool_style style, const pool_axis *height, pool_rows rows, float layers_divisor,
                              pool_band band, GLOBAL const uint8_t *from, index_t count, GLOBAL uint8_t *to) {
    const m_floats empty = empty_window(style.average, 4);
    const m_ints even = lane_numbers() * 2;
    const index_t src_stride = height->src_stride;
    const index_t dst_stride = height->dst_stride;
    for (index_t y = 0; y < band.count; y++, to += dst_stride) {
        const pool_span span = band.spans[y];
        const m_floats divisors = m_splat(2 * layers_divisor * span.divisor);
        for (index_t x = 0; x < count; x += FOUR_VECTORS / 2) {
            const index_t first = 2 * LEAST(x, count - FLOAT_LANES);
            const index_t second = 2 * LEAST(x + FLOAT_LANES, count - FLOAT_LANES);
            const index_t at[4] = {first, first + FLOAT_LANES, second, second + FLOAT_LANES};
            m_floats values[4] = {empty, empty, empty, empty};
            for (index_t row = 0; row < span.count; row++)
                add_row(style, &rows, from + span.first * src_stride, row, at, 4, FLOAT_LANES, values);
            UNROLL
            for (int32_t v = 0; v < 4; v += 2)
                store_pooled(style, &rows, to, at[v] >> 1, FLOAT_LANES,
                             pooled(style.average, lanes_pick(values[v], values[v + 1], even),
                                    lanes_pick(values[v], values[v + 1], even + 1)),
                             divisors);
        }
    }
}

ALWAYS_INLINE void pool_planes(pool_style style, const pool_work *work, index_t number) {
    const pool_grid *grid = &work->grid;
    const pool_unit unit = pool_unit_of(grid, number);
    const pool_strip strip = strip_of(grid, unit);
    const pool_span layers = work->spans[grid->depth.spans + unit.z];
    pool_rows rows = rows_under(grid, &grid->width, layers, work->spans[grid->height.spans + unit.y]);
    /* Each line has padding, then the input's columns from `start`, then padding again. That may run on into
     * the next line's. */
    const index_t start = LEAST(strip.start > 0 ? strip.start : 0, strip.end);
    const index_t columns = LEAST(strip.end, grid->width.size) - start;
    /* In long lines, more padding aligns the columns. */
    const index_t extra =
        columns > FOUR_VECTORS + FOUR_VECTORS ? (strip.start - start) & (FLOAT_LANES - 1) : 0;
    const index_t before = start - strip.start + extra;
    const index_t used = strip.end - strip.start + extra;
    const index_t filled = before + (columns > FLOAT_LANES ? columns : FLOAT_LANES);
    const index_t written = used - before > filled ? used - before : filled;
    const pool_band band = {work->spans + grid->height.spans + unit.y,
                            LEAST(grid->band, grid->height.count - unit.y),
                            (written + FLOAT_LANES - 1) / FLOAT_LANES * FLOAT_LANES};
    GLOBAL const uint8_t *from =
        pool_source(work, unit) + layers.first * grid->depth.src_stride + start * grid->width.src_stride;
    GLOBAL uint8_t *to = work->dst + OUTPUT_OFFSET(grid, unit, dst_stride);
    if (style.plain && grid->width.taps == 2 && grid->width.stride == 2 && columns == used && before == 0 &&
        used == 2 * strip.count && strip.count >= FLOAT_LANES) {
        pool_pairs(style, &grid->height, rows, layers.divisor, band, from, strip.count, to);
        return;
    }
    const index_t vectors = band.pitch / FLOAT_LANES;
    const m_floats empty = empty_window(style.average, rows.format);
    m_floats lines[LINE_VECTORS];
    for (index_t v = 0; v < vectors; v++)
        if (v * FLOAT_LANES < before || (v + 1) * FLOAT_LANES > before + columns)
            for (index_t y = 0; y < band.count; y++)
                lines[y * vectors + v] = empty;
    const index_t length = (band.count - 1) * band.pitch + used;
    for (index_t v = band.count * vectors; v * FLOAT_LANES < length + FOUR_VECTORS; v++)
        lines[v] = empty;

    if (columns > 0)
        pool_band_down(style, &grid->height, rows, band, from, columns, (float *)lines + before);
    const index_t stride = grid->width.stride;
    const index_t late_taps =
        stride == 2 && grid->part == 1 && grid->width.dilation == 1 ? grid->width.taps : 1;
    if (late_taps == 1)
        pool_band_along(style.average, grid, length, (float *)lines);

    m_floats divisors[POOL_STRIP_COLUMNS / FLOAT_LANES];
    if (style.average)
        list_divisors(work->spans + grid->width.spans + strip.first, strip.count, grid->width.taps, divisors);
    for (index_t y = 0; y < band.count; y++) {
        rows.divisor = layers.divisor * band.spans[y].divisor;
        store_line(style, &rows, (const float *)(lines + y * vectors) + extra, stride, late_taps, strip.count,
                   divisors, to + y * grid->height.dst_stride);
    }
}

#endif
