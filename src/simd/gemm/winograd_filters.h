/* Transforms a slice of the filters for Winograd's method on a processor. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_FILTERS_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_FILTERS_H

#include "simd/gemm/winograd_planes.h"

ALWAYS_INLINE void store_filter(const floats *taps, float *to) {
    floats halfway[3 * PATCH_SIDE];
    EACH_OF(x, 3) {
        spread_taps(taps + x, 3, halfway + x * PATCH_SIDE);
    }
    EACH_OF(y, PATCH_SIDE) {
        floats points[PATCH_SIDE];
        /* GCC would start all six rows at once, and spill. */
        if (y == PATCH_SIDE / 2) {
            keep_apart(halfway[y]);
        }
        spread_taps(halfway + y, PATCH_SIDE, points);
        EACH_OF(x, PATCH_SIDE) {
            scratch_store(to, points[x]);
            to += y * PATCH_SIDE + x + 1 < PATCH_POINTS ? FILTER_PLANE : 0;
            keep_stepping_in_order(to);
        }
    }
}

ALWAYS_INLINE GLOBAL const uint8_t *filter_at(const gemm_block *block, ptrdiff_t column, ptrdiff_t channel) {
    return block->weights +
           (WEIGHT_COLUMN(block->grid->shape, column) + channel * block->grid->shape.weight_channel_stride);
}

/* `runs` says that every vector of weights is whole and adjacent. Channels past the last are 0. */
ALWAYS_INLINE void transform_slice(const gemm_block *block, const winograd_part *part, float *to, bool runs,
                                   bool is_float16) {
    const gemm_shape *shape = &block->grid->shape;
    const ptrdiff_t down = (ptrdiff_t)shape->rows[2].tap_stride;
    const ptrdiff_t across = (ptrdiff_t)shape->rows[3].tap_stride;
    const ptrdiff_t panel_stride = (ptrdiff_t)shape->panel_stride;
    const ptrdiff_t column_stride =
        runs ? (is_float16 ? 2 : 4) : (ptrdiff_t)shape->column_strides[GEMM_WEIGHTS];
    const ptrdiff_t channel_stride = (ptrdiff_t)shape->weight_channel_stride;
    const ptrdiff_t columns = part->columns;
    const ptrdiff_t present = part->channels;
    const ptrdiff_t channels = runs ? present : whole_vectors(present);
    GLOBAL const uint8_t *first = filter_at(block, part->column, part->channel);
    for (ptrdiff_t c = 0; c < channels; c++, to += band_width(columns))
        for (ptrdiff_t i = 0; i < columns; i += FLOAT_LANES) {
            /* A band starts at a panel, or lies in one. */
            GLOBAL const uint8_t *from =
                first + ((i >> PANEL_BITS) * panel_stride + (i & (PANEL_COLUMNS - 1)) * column_stride +
                         (runs ? c : LEAST(c, present - 1)) * channel_stride);
            floats taps[9];
            EACH_OF(t, 9) {
                GLOBAL const uint8_t *at = from + (t / 3 * down + t % 3 * across);
                taps[t] = runs ? load_run(at, is_float16)
                               : load_some(at, column_stride, c < present ? columns - i : 0,
                                           HAS_FP16_WEIGHTS(block->grid));
            }
            store_filter(taps, to + i);
        }
}

NEVER_INLINE void transform_filters(const gemm_block *block, const winograd_part *part, float *to) {
    const gemm_grid *grid = block->grid;
    if (!grid->is_packed || part->channels % FLOAT_LANES != 0)
        transform_slice(block, part, to, false, false);
    else if (HAS_FP16_WEIGHTS(grid))
        transform_slice(block, part, to, true, true);
    else
        transform_slice(block, part, to, true, false);
}

#endif
