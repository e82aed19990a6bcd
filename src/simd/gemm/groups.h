/* Convolution in groups of 4 or 8 columns on a processor. A vector of columns
 * may span several groups, and then takes each one's input in its own lanes. */
#ifndef DLPRIM_SIMD_GEMM_GROUPS_H
#define DLPRIM_SIMD_GEMM_GROUPS_H

#include "simd/gemm/strips.h"

#define MOST_GROUPS (FLOAT_LANES / 4)

typedef struct vector_groups {
    ptrdiff_t offsets[MOST_GROUPS]; /* of each one's first channel in a pixel */
    m_ints from_here[MOST_GROUPS];  /* its lanes, and all later ones */
} vector_groups;

/* Groups past the block's end read the last one again. */
ALWAYS_INLINE void find_groups(const gemm_block *block, ptrdiff_t column, ptrdiff_t count,
                               vector_groups *groups) {
    float places[FLOAT_LANES];
    UNROLLED
    for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
        places[i] = (float)i;
    UNROLLED
    for (ptrdiff_t g = 0; g < count; g++) {
        const ptrdiff_t lane = g * (FLOAT_LANES / count);
        const ptrdiff_t first = LEAST(column + lane, block->columns - 1);
        groups->offsets[g] = (block->grid->shape.group_columns == 4 ? first / 4 : first / 8) *
                             (ptrdiff_t)block->grid->shape.column_strides[GEMM_INPUT];
        groups->from_here[g] = m_less(floats_splat((float)lane - 1), scratch_load(places));
    }
}

ALWAYS_INLINE floats spread_channel(GLOBAL const uint8_t *pixel, const vector_groups *groups, ptrdiff_t count,
                                    ptrdiff_t at, bool is_float16) {
    floats input = floats_splat(load_element(pixel + (groups->offsets[0] + at), is_float16));
    UNROLLED
    for (ptrdiff_t g = 1; g < count; g++)
        input = m_select(groups->from_here[g],
                         floats_splat(load_element(pixel + (groups->offsets[g] + at), is_float16)), input);
    return input;
}

/* `count` is the groups in a vector. */
ALWAYS_INLINE void filter_groups(const gemm_block *block, ptrdiff_t count, ptrdiff_t across,
                                 bool is_float16) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t row_stride = (ptrdiff_t)grid->block_columns;
    const ptrdiff_t channels = (ptrdiff_t)grid->shape.channels;
    for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
        GLOBAL const uint8_t **sources = block->scratch->path.sources;
        vector_groups groups;
        floats sums[STRIP_PIXELS];
        find_groups(block, column, count, &groups);
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
            sums[r] = floats_splat(0.0F);
        for (ptrdiff_t tap = 0; tap < grid->tap_count;
             tap += across, sources += WINDOW_SPAN(across, (ptrdiff_t)1))
            for (ptrdiff_t c = 0; c < channels; c++) {
                floats filter[3];
                UNROLLED
                for (ptrdiff_t i = 0; i < across; i++)
                    filter[i] = scratch_load(block->scratch->weights +
                                             ((tap + i) * channels + c) * row_stride + column);
                UNROLLED
                for (ptrdiff_t x = 0; x < WINDOW_SPAN(across, (ptrdiff_t)1); x++) {
                    const floats input =
                        spread_channel(sources[x], &groups, count, c * (is_float16 ? 2 : 4), is_float16);
                    UNROLLED
                    for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
                        if (x >= r && x < r + across)
                            sums[r] = floats_fma(input, filter[x - r], sums[r]);
                }
            }
        spill_tile(block->scratch->sums + column, row_stride, sums, STRIP_PIXELS, 1);
    }
}

#define EIGHTS_IN_VECTOR ((FLOAT_LANES + 7) / 8)
#define GROUP_LOOP(name, across)                                                                             \
    NEVER_INLINE void name(const gemm_block *block, const gemm_row *rows) {                                  \
        list_sources(block, rows, across, 1, row_of_zeros(block));                                           \
        if (IS_FLOAT16(block->grid))                                                                         \
            filter_groups(block, MOST_GROUPS, across, true);                                                 \
        else if (block->grid->shape.group_columns == 4)                                                      \
            filter_groups(block, MOST_GROUPS, across, false);                                                \
        else                                                                                                 \
            filter_groups(block, EIGHTS_IN_VECTOR, across, false);                                           \
    }

GROUP_LOOP(filter_groups_any, 1)
GROUP_LOOP(filter_groups_3_by_1, 3)

ALWAYS_INLINE void groups_block(const gemm_block *block) {
    const gemm_row_axis *last = &block->grid->shape.rows[WINDOW_AXES];
    stage_filters(block);
    for (strip_cursor strip = {0}; next_strip(block, &strip);) {
        if (last->taps == 3 && last->step == 1 && last->dilation == 1)
            filter_groups_3_by_1(block, strip.rows);
        else
            filter_groups_any(block, strip.rows);
        epilogue_rows(block, strip.rows, strip.count, block->scratch->sums, 0);
    }
}

#endif
