/* A 3x3 convolution by Winograd's method on a processor.
 *
 * The grid's rows are patches of 6x6 inputs, which give 4x4 outputs. A block transforms its patches once.
 * Then for each band of columns it transforms the filters, a slice of channels at a time, multiplies the two
 * at each of the 36 points, and transforms the sums back. Nothing leaves the caches in between, and the
 * weights come from memory as 9 values rather than 36. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_H

#include "simd/gemm/winograd_outputs.h"
#include "simd/gemm/winograd_products.h"

NEVER_INLINE winograd_part part_at(const gemm_block *block, ptrdiff_t column, ptrdiff_t channel) {
    const ptrdiff_t channels = all_channels(block);
    const ptrdiff_t depth = (ptrdiff_t)LEAST(block->grid->block_depth, WINOGRAD_FILTER_FLOATS / BAND_COLUMNS);
    const ptrdiff_t columns = LEAST(block->columns - column, BAND_COLUMNS);
    const ptrdiff_t width = band_width(columns);
    /* The last band's sums replace its first slice of inputs, whose lines are in the cache by then. */
    const bool replaces = column + columns == block->columns && !has_few_patches(block) &&
                          width <= LEAST(whole_vectors(channels), depth);
    const winograd_part part = {column,
                                columns,
                                channel,
                                LEAST(channels - channel, depth),
                                keeps_filters(block) ? column * whole_vectors(channels) + channel * width : 0,
                                replaces ? 0 : WINOGRAD_INPUT_FLOATS,
                                replaces ? strip_floats(block) : TILE_ROWS * width};
    return part;
}

ALWAYS_INLINE winograd_part part_after(const gemm_block *block, const winograd_part *part) {
    const bool is_last = part->channel + part->channels == all_channels(block);
    return part_at(block, part->column + (is_last ? BAND_COLUMNS : 0),
                   is_last ? 0 : part->channel + part->channels);
}

ALWAYS_INLINE void winograd_block(const gemm_block *block) {
    winograd_scratch *scratch = (winograd_scratch *)block->scratch;
    transform_patches(block, scratch);
    for (winograd_part part = part_at(block, 0, 0); part.columns > 0;) {
        const winograd_part next = part_after(block, &part);
        multiply_part(block, scratch, &part, &next);
        if (next.channel == 0)
            band_epilogue(block, scratch, &part);
        part = next;
    }
}

#endif
