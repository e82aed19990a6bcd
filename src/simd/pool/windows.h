/* Pooling one window at a time, with a channel in each lane. This file is both C and OpenCL C: it is what a
 * GPU's work-item does, and how a processor finds indices or takes very wide windows. */
#ifndef DLPRIM_SIMD_POOL_WINDOWS_H
#define DLPRIM_SIMD_POOL_WINDOWS_H

#include "schedule/pool/format.h"
#include "simd/common/lanes.h"

/* Where a unit starts in the output. */
typedef struct pool_unit {
    index_t item, channel, z, y, x;
} pool_unit;

/* Takes the next digit off `rest`: the start of one of the parts of `size` that `count` is cut into. */
ALWAYS_INLINE index_t take_part(index_t *rest, index_t count, index_t size) {
    const index_t parts = (count + size - 1) / size;
    const index_t all = *rest;
    *rest = all / parts;
    return (all - *rest * parts) * size;
}

ALWAYS_INLINE pool_unit pool_unit_of(const pool_grid *grid, index_t number) {
    pool_unit unit;
    unit.channel = grid->channels_first ? take_part(&number, grid->channel.count, grid->block) : 0;
    unit.x = take_part(&number, grid->width.count, grid->strip);
    unit.y = take_part(&number, grid->height.count, grid->band);
    unit.z = grid->depth.count > 1 ? take_part(&number, grid->depth.count, 1) : 0;
    if (!grid->channels_first)
        unit.channel = take_part(&number, grid->channel.count, grid->block);
    unit.item = number;
    return unit;
}

#define OUTPUT_OFFSET(grid, unit, stride)                                                                    \
    ((unit).item * (grid)->batch.stride + (unit).channel * (grid)->channel.stride +                          \
     (unit).z * (grid)->depth.stride + (unit).y * (grid)->height.stride + (unit).x * (grid)->width.stride)

ALWAYS_INLINE GLOBAL const uint8_t *pool_source(const pool_work *work, pool_unit unit) {
    return work->src + unit.item * work->grid.batch.src_stride + unit.channel * work->grid.channel.src_stride;
}

ALWAYS_INLINE m_floats empty_window(bool average, index_t format) {
    return m_splat(average || format == 1 ? 0.0F : format == -1 ? -128.0F : -INFINITY);
}

ALWAYS_INLINE m_floats pooled(bool average, m_floats so_far, m_floats x) {
    return average ? m_add(so_far, x) : lanes_max(so_far, x);
}

typedef struct window_state {
    m_floats value;
    m_ints position; /* of the maximum within its channel, or -1 */
} window_state;

ALWAYS_INLINE window_state pool_row(const pool_grid *grid, GLOBAL const uint8_t *row, index_t position,
                                    pool_span columns, int32_t lanes, window_state state) {
    /* Each row is summed by itself, which keeps a large window accurate. */
    m_floats part = empty_window(grid->average, grid->format);
    for (index_t tap = 0, x = columns.first; tap < columns.count; tap++, x += grid->width.dilation) {
        const m_floats value = lanes_load(row + x * grid->width.src_stride, grid->channel.src_stride, lanes,
                                          (int32_t)grid->format);
        part = pooled(grid->average, part, value);
        if (grid->has_indices) {
            const m_ints wins = (state.position < 0) | m_less(state.value, value) |
                                (lanes_are_nan(value) & ~lanes_are_nan(state.value));
            state.value = m_select(wins, value, state.value);
            state.position ^= (state.position ^ (int32_t)(position + x * grid->width.position_step)) & wins;
        }
    }
    if (!grid->has_indices)
        state.value = pooled(grid->average, state.value, part);
    return state;
}

ALWAYS_INLINE void store_indices(const pool_work *work, pool_unit unit, int32_t lanes, m_ints positions) {
    const pool_grid *grid = &work->grid;
    GLOBAL uint8_t *to = work->indices + OUTPUT_OFFSET(grid, unit, indices_stride);
    const int64_t first_plane = (int64_t)unit.item * grid->channel.size + unit.channel;
    UNROLL
    for (int32_t lane = 0; lane < FLOAT_LANES; lane++) {
        const int32_t position = int_lane_of(positions, lane);
        if (lane < lanes)
            *(GLOBAL int64_t *)(to + lane * grid->channel.indices_stride) =
                position < 0 ? -1 : (first_plane + lane) * grid->channel.position_step + position;
    }
}

ALWAYS_INLINE void pool_window(const pool_work *work, pool_unit unit) {
    const pool_grid *grid = &work->grid;
    const int32_t lanes = LANES_OF(grid->channel.count - unit.channel);
    const pool_span layers = work->spans[grid->depth.spans + unit.z];
    const pool_span rows = work->spans[grid->height.spans + unit.y];
    const pool_span columns = work->spans[grid->width.spans + unit.x];
    window_state state = {empty_window(grid->average, grid->format), lane_numbers() * 0 - 1};
    for (index_t i = 0, z = layers.first; i < layers.count; i++, z += grid->depth.dilation)
        for (index_t j = 0, y = rows.first; j < rows.count; j++, y += grid->height.dilation)
            state = pool_row(
                grid, pool_source(work, unit) + z * grid->depth.src_stride + y * grid->height.src_stride,
                z * grid->depth.position_step + y * grid->height.position_step, columns, lanes, state);
    if (grid->average)
        state.value = m_div(state.value, m_splat(layers.divisor * rows.divisor * columns.divisor));
    lanes_store(work->dst + OUTPUT_OFFSET(grid, unit, dst_stride), grid->channel.dst_stride, lanes,
                (int32_t)grid->format, state.value);
    if (grid->has_indices)
        store_indices(work, unit, lanes, state.position);
}

ALWAYS_INLINE void pool_windows(const pool_work *work, index_t number) {
    pool_unit unit = pool_unit_of(&work->grid, number);
    const index_t end = LEAST(unit.channel + work->grid.block, work->grid.channel.count);
    do {
        pool_window(work, unit);
        unit.channel += FLOAT_LANES;
    } while (ON_PROCESSOR && unit.channel < end);
}

#endif
