/* Convolutions in which few columns share an input, on a processor. A strip is
 * STRIP_PIXELS neighbours on the last axis. A table says where each of its inputs lies, in the tensor or in a
 * row of zeros, and then serves all of the block's columns. */
#ifndef DLPRIM_SIMD_GEMM_STRIPS_H
#define DLPRIM_SIMD_GEMM_STRIPS_H

#include "simd/gemm/block.h"

/* How many inputs a strip reads for `across` neighbouring taps. One tap at a time suits any step. */
#define WINDOW_SPAN(across, step) ((STRIP_PIXELS - 1) * (step) + (across))

/* A row of block_columns for each tap and channel, so that a tile can start at any column. */
ALWAYS_INLINE void stage_filters(const gemm_block *block) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[GEMM_WEIGHTS];
    const ptrdiff_t taps = (ptrdiff_t)grid->tap_count;
    const ptrdiff_t row_stride = (ptrdiff_t)grid->block_columns;
    for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
        GLOBAL const uint8_t *from = block->weights + WEIGHT_COLUMN(grid->shape, column);
        float *to = block->scratch->weights + column;
        for (ptrdiff_t tap = 0; tap < taps; tap++)
            for (ptrdiff_t c = 0; c < grid->shape.channels; c++, to += row_stride)
                scratch_store(
                    to, load_lanes(from + (block->taps[tap].weights + c * grid->shape.weight_channel_stride),
                                   stride, block->columns - column, HAS_FP16_WEIGHTS(grid)));
    }
}

/* `is_known` says that `across` and `step` are constants. */
ALWAYS_INLINE void list_any_sources(const gemm_block *block, const gemm_row *row, ptrdiff_t across,
                                    ptrdiff_t step, bool is_known, GLOBAL const uint8_t *zeros) {
    const gemm_grid *grid = block->grid;
    const gemm_row_axis *axes = grid->shape.rows;
    const index_t spacing = across > 1 ? 1 : axes[WINDOW_AXES].step;
    const index_t extent = axes[WINDOW_AXES].extent;
    const index_t stride = spacing * axes[WINDOW_AXES].input_stride;
    const ptrdiff_t span = WINDOW_SPAN(across, step);
    GLOBAL const uint8_t *input = block->input;
    GLOBAL const uint8_t **sources = block->scratch->path.sources;
    GLOBAL const gemm_tap *end = block->taps + grid->tap_count;
    for (GLOBAL const gemm_tap *tap = block->taps; tap < end; tap += across, sources += span) {
        const bool inside = is_within(row->corner[0] + tap->shifts[0], axes[1].extent) &&
                            is_within(row->corner[1] + tap->shifts[1], axes[2].extent);
        const index_t first = row->corner[2] + tap->shifts[2];
        const index_t offset = row->input + tap->input;
        if (inside && first >= 0 && first + (span - 1) * spacing < extent) {
            const ptrdiff_t unrolled = is_known ? span : 0;
            UNROLLED
            for (ptrdiff_t x = 0; x < unrolled; x++)
                sources[x] = input + (offset + x * stride);
            for (ptrdiff_t x = unrolled; x < span; x++)
                sources[x] = input + (offset + x * stride);
        } else {
            for (ptrdiff_t x = 0; x < span; x++)
                sources[x] =
                    inside && is_within(first + x * spacing, extent) ? input + (offset + x * stride) : zeros;
        }
    }
}

ALWAYS_INLINE void list_sources(const gemm_block *block, const gemm_row *row, ptrdiff_t across,
                                ptrdiff_t step, GLOBAL const uint8_t *zeros) {
    list_any_sources(block, row, across, step, true, zeros);
}

/* How many of the block's rows lie on the line of row `first`, which is the block's first on that line. */
ALWAYS_INLINE ptrdiff_t rows_on_line(const gemm_block *block, ptrdiff_t first) {
    const gemm_row_axis *last = &block->grid->shape.rows[WINDOW_AXES];
    const index_t corner = block->scratch->rows[first].corner[2];
    return (ptrdiff_t)LEAST(block->rows - first, last->size - (corner - last->first) / last->step);
}

/* It starts zeroed. */
typedef struct strip_cursor {
    ptrdiff_t line_start, line_length, next;
    const gemm_row *rows;
    ptrdiff_t count;
} strip_cursor;

/* A line's last strip steps back over the one before, so only a short line gives a short strip. */
ALWAYS_INLINE bool next_strip(const gemm_block *block, strip_cursor *strip) {
    const gemm_row_axis *last = &block->grid->shape.rows[WINDOW_AXES];
    if (strip->next >= strip->line_length) {
        strip->line_start += strip->line_length;
        if (strip->line_start == block->rows)
            return false;
        strip->line_length = rows_on_line(block, strip->line_start);
        strip->count = LEAST(strip->line_length, STRIP_PIXELS);
        strip->next = 0;
    }
    gemm_row *line = block->scratch->rows + strip->line_start;
    const ptrdiff_t first = LEAST(strip->next, strip->line_length - strip->count);
    line[first].corner[0] = line->corner[0];
    line[first].corner[1] = line->corner[1];
    line[first].corner[2] = line->corner[2] + first * last->step;
    strip->rows = line + first;
    strip->next += STRIP_PIXELS;
    return true;
}

#endif
