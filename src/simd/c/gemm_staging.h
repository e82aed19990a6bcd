/* The ways to stage a GEMM's operands that only the CPU back end has. */
#ifndef DLPRIM_SIMD_C_GEMM_STAGING_H
#define DLPRIM_SIMD_C_GEMM_STAGING_H

#include "simd/c/squares.h"
#include "simd/gemm/block.h"

#define GATHERS_HALVES true

/* A vector's columns of a transposed matrix, whose depth lies in runs. Returns whether it has packed them. */
ALWAYS_INLINE bool pack_transposed(const gemm_grid *grid, const uint8_t *from, ptrdiff_t depth, float *to) {
    const ptrdiff_t bytes = WEIGHT_BYTES(grid);
    if (grid->shape.weight_channel_stride != bytes || depth < FLOAT_LANES)
        return false;
    square_walk walk = {.count = depth / FLOAT_LANES,
                        .rows = FLOAT_LANES,
                        .columns = FLOAT_LANES,
                        .from_stride = (ptrdiff_t)grid->shape.column_strides[GEMM_WEIGHTS],
                        .from_step = FLOAT_LANES * bytes,
                        .to_stride = sizeof(float) * PANEL_COLUMNS,
                        .to_step = sizeof(floats) * PANEL_COLUMNS,
                        .from_float16 = HAS_FP16_WEIGHTS(grid)};
    transpose_squares(from, to, &walk);
    /* A last square that is not full steps back over the one before. */
    walk.count = depth % FLOAT_LANES != 0;
    transpose_squares(from + (depth - FLOAT_LANES) * bytes, to + (depth - FLOAT_LANES) * PANEL_COLUMNS,
                      &walk);
    return true;
}

/* Steps `first` to `end` of a row's depth, which lie in one line of the window. They stay float16. */
ALWAYS_INLINE void gather_halves(const gemm_block *block, const gemm_row *row, ptrdiff_t first, ptrdiff_t end,
                                 float *to) {
    const ptrdiff_t *offsets = block->scratch->path.tiles.offsets;
    const gemm_shape *shape = &block->grid->shape;
    const gemm_row_axis *last = &shape->rows[WINDOW_AXES];
    const uint8_t *input = block->input;
    const ptrdiff_t start = row->input;
    uint8_t *halves = (uint8_t *)to;
    if (end - first >= 4 && shape->input_channel_stride == 2 &&
        last->dilation * last->input_stride == 2 * shape->channels) {
        const uint8_t *from = input + (start + 2 * offsets[first]);
        for (ptrdiff_t k = first; k < end - 4; k += 4)
            memcpy(halves + 2 * k, from + 2 * (k - first), 8);
        memcpy(halves + 2 * (end - 4), from + 2 * (end - 4 - first), 8);
    } else {
        for (ptrdiff_t k = first; k < end; k++)
            memcpy(halves + 2 * k, input + (start + 2 * offsets[k]), 2);
    }
}

/* It starts from the end, so that the floats overwrite no half that is still to come. */
ALWAYS_INLINE void widen_gathered(gemm_scratch *scratch, ptrdiff_t rows, ptrdiff_t depth) {
    for (ptrdiff_t k = (depth - 1) / FLOAT_LANES * FLOAT_LANES; k >= 0; k -= FLOAT_LANES)
        for (ptrdiff_t r = 0; r < rows; r++) {
            float *row = scratch->path.tiles.input[r];
            scratch_store(row + k, load_run((const uint8_t *)row + 2 * k, true));
        }
}

#endif
