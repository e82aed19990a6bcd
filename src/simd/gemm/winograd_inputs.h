/* Winograd's first step on a processor: it transforms a block's patches of the input. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_INPUTS_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_INPUTS_H

#include "simd/gemm/winograd_planes.h"

/* Where each of a patch's inputs lies: in the tensor, or in the row of zeros. */
NEVER_INLINE void list_patch(const gemm_block *block, const gemm_row *patch, ptrdiff_t side) {
    GLOBAL const uint8_t **sources = block->scratch->path.sources;
    const gemm_row_axis *axes = block->grid->shape.rows;
    const ptrdiff_t across = (ptrdiff_t)axes[3].input_stride;
    const index_t left = patch->corner[2];
    GLOBAL const uint8_t *input = block->input;
    GLOBAL const uint8_t *zeros = row_of_zeros(block);
    for (ptrdiff_t y = 0; y < side; y++, sources += side) {
        const bool inside =
            is_within(patch->corner[0], axes[1].extent) && is_within(patch->corner[1] + y, axes[2].extent);
        const index_t width = inside ? axes[3].extent : 0;
        const ptrdiff_t line = patch->input + y * (ptrdiff_t)axes[2].input_stride;
        EACH_OF(x, STRIDED_PATCH_SIDE) {
            if (x < side)
                sources[x] = is_within(left + x, width) ? input + (line + x * across) : zeros;
        }
    }
}

/* `halfway` has been transformed along its rows. */
ALWAYS_INLINE void store_inputs(const floats *halfway, float *to) {
    for (ptrdiff_t x = 0; x < PATCH_SIDE; x++) {
        floats line[PATCH_SIDE];
        floats points[PATCH_SIDE];
        EACH_OF(y, PATCH_SIDE) {
            line[y] = halfway[y * PATCH_SIDE + x];
            keep_in_register(line[y]);
        }
        spread_inputs(line, 1, points);
        EACH_OF(y, PATCH_SIDE) {
            scratch_store(to + (y * PATCH_SIDE + x) * PATCH_PLANE, points[y]);
        }
    }
}

/* The rows go first, because the inputs of a column often share a cache set. A patch that is not listed has
 * no padding and no short vector. */
ALWAYS_INLINE void transform_patch(const gemm_block *block, const gemm_row *patch, float *to, bool is_listed,
                                   bool is_float16) {
    GLOBAL const uint8_t *const *sources = block->scratch->path.sources;
    const ptrdiff_t channels = (ptrdiff_t)block->grid->shape.channels;
    const ptrdiff_t down = (ptrdiff_t)block->grid->shape.rows[2].input_stride;
    const ptrdiff_t across = (ptrdiff_t)block->grid->shape.rows[3].input_stride;
    const ptrdiff_t bytes = is_float16 ? 2 : 4;
    GLOBAL const uint8_t *corner = block->input + (is_listed ? 0 : patch->input);
    for (ptrdiff_t c = 0; c < channels; c += FLOAT_LANES) {
        floats halfway[PATCH_POINTS];
        floats line[PATCH_SIDE];
        const bool is_whole = !is_listed || c + FLOAT_LANES <= channels;
        for (ptrdiff_t y = 0; is_whole && y < PATCH_SIDE; y++) {
            EACH_OF(x, PATCH_SIDE) {
                GLOBAL const uint8_t *from =
                    (is_listed ? sources[y * PATCH_SIDE + x] : corner + (y * down + x * across)) + c * bytes;
                line[x] = load_run(from, is_float16);
                keep_in_register(line[x]);
                /* Six rows at once are more streams than the hardware follows well. */
                if (x < PATCH_STEP && !PREFETCHES_APART)
                    prefetch_line((size_t)from + (size_t)(PIXELS_AHEAD * across));
            }
            spread_inputs(line, 1, halfway + y * PATCH_SIDE);
        }
        for (ptrdiff_t y = 0; !is_whole && y < PATCH_SIDE; y++) {
            floats rest[PATCH_SIDE];
            for (ptrdiff_t x = 0; x < PATCH_SIDE; x++)
                rest[x] = load_some(sources[y * PATCH_SIDE + x] + c * bytes, bytes, channels - c, is_float16);
            spread_inputs(rest, 1, halfway + y * PATCH_SIDE);
        }
        store_inputs(halfway, to + c * TILE_ROWS);
    }
}

ALWAYS_INLINE void prefetch_patch(const gemm_block *block, const gemm_row *patch) {
    const gemm_shape *shape = &block->grid->shape;
    for (index_t y = 0; y < PATCH_SIDE; y++)
        for (index_t x = 0; x < PATCH_STEP; x++)
            for (index_t at = 0; at < shape->channels * ELEMENT_BYTES(block->grid); at += 64)
                prefetch_line((size_t)block->input +
                              (size_t)(patch->input + y * shape->rows[2].input_stride +
                                       (PIXELS_AHEAD + x) * shape->rows[3].input_stride + at));
}

/* An odd count of patches is made even by the repeated last row. */
NEVER_INLINE void transform_patches(const gemm_block *block, winograd_scratch *scratch) {
    for (ptrdiff_t r = 0; r < block->rows + block->rows % 2; r++) {
        const gemm_row *patch = &block->scratch->rows[r];
        float *to = scratch->patches + r / TILE_ROWS * strip_floats(block) + r % TILE_ROWS * FLOAT_LANES;
        const bool is_listed = patch->reads_padding || block->grid->shape.channels % FLOAT_LANES != 0;
        if (PREFETCHES_APART)
            prefetch_patch(block, patch);
        if (is_listed)
            list_patch(block, patch, PATCH_SIDE);
        if (IS_FLOAT16(block->grid) && is_listed)
            transform_patch(block, patch, to, true, true);
        else if (IS_FLOAT16(block->grid))
            transform_patch(block, patch, to, false, true);
        else if (is_listed)
            transform_patch(block, patch, to, true, false);
        else
            transform_patch(block, patch, to, false, false);
    }
}

#endif
