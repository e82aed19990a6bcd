/* Max pooling of pixels whose channels are neighbouring bytes. They never become floats. */
#ifndef DLPRIM_BACKEND_CPU_POOL_BYTES_H
#define DLPRIM_BACKEND_CPU_POOL_BYTES_H

#include "simd/pool/windows.h"

#define POOLED_BYTES 16

static inline bool pools_runs_of_bytes(const pool_grid *grid) {
    return (grid->format == 1 || grid->format == -1) && grid->channel.src_stride == 1 &&
           grid->channel.dst_stride == 1 && grid->block >= POOLED_BYTES &&
           (grid->channel.count - 1) % grid->block + 1 >= POOLED_BYTES && grid->depth.taps == 1 &&
           grid->depth.count == 1 && grid->depth.pad_before == 0;
}

ALWAYS_INLINE void pool_byte_window(const pool_grid *grid, const uint8_t *from, index_t rows, index_t columns,
                                    uint8_t *to) {
    const uint8_t flip = (uint8_t)(grid->format < 0 ? 0x80 : 0);
    const index_t row_step = grid->height.dilation * grid->height.src_stride;
    const index_t column_step = grid->width.dilation * grid->width.src_stride;
    uint8_t most[POOLED_BYTES] = {0};
    for (index_t y = 0; y < rows; y++)
        for (index_t x = 0; x < columns; x++)
            for (int32_t i = 0; i < POOLED_BYTES; i++) {
                const uint8_t level = from[y * row_step + x * column_step + i] ^ flip;
                most[i] = level > most[i] ? level : most[i];
            }
    for (int32_t i = 0; i < POOLED_BYTES; i++)
        to[i] = most[i] ^ flip;
}

ALWAYS_INLINE void pool_bytes(const pool_work *work, index_t number) {
    const pool_grid grid = work->grid;
    pool_unit unit = pool_unit_of(&grid, number);
    const index_t channels = LEAST(grid.block, grid.channel.count - unit.channel);
    const index_t width = LEAST(grid.strip, grid.width.count - unit.x);
    for (const index_t end = LEAST(unit.y + grid.band, grid.height.count); unit.y < end; unit.y++) {
        const pool_span rows = work->spans[grid.height.spans + unit.y];
        uint8_t *to = work->dst + OUTPUT_OFFSET(&grid, unit, dst_stride);
        for (index_t x = 0; x < width; x++, to += grid.width.dst_stride) {
            const pool_span columns = work->spans[grid.width.spans + unit.x + x];
            const uint8_t *from = pool_source(work, unit) + rows.first * grid.height.src_stride +
                                  columns.first * grid.width.src_stride;
            /* A last run that is not full steps back over the one before. */
            for (index_t next = 0; next < channels; next += POOLED_BYTES) {
                const index_t at = LEAST(next, channels - POOLED_BYTES);
                pool_byte_window(&grid, from + at, rows.count, columns.count, to + at);
            }
        }
    }
}

#endif
