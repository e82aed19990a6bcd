/* A tile of integer sums in registers, and how it reaches its result. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_TILE_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_TILE_H

#include "backend/cpu/quantized/levels.h"

/* A tile is `height` rows of `panels` panels. Both are constants, so that its sums stay in registers. */
typedef struct tile_size {
    ptrdiff_t height, panels;
} tile_size;

#define MOST_TILE_SUMS 24
#define TILE_WIDTH(size) ((size).panels * PANEL_VECTORS)
/* Counts through a tile with r and v, and gives each sum's index as i. */
#define EACH_INTEGER_SUM(size)                                                                               \
    UNROLLED for (ptrdiff_t r = 0, i = 0; r < (size).height; r++)                                            \
        UNROLLED for (ptrdiff_t v = 0; v < TILE_WIDTH(size); v++, i++)

ALWAYS_INLINE ints wrapping_add(ints a, ints b) {
    return (ints)((uints)a + (uints)b);
}

/* Stores the levels of a tile's first `rows` rows. */
ALWAYS_INLINE void round_tile(const level_rows *levels, const ints *sums, ptrdiff_t row, ptrdiff_t column,
                              ptrdiff_t rows, tile_size size) {
    const ptrdiff_t count = size.height * TILE_WIDTH(size);
    const ptrdiff_t packed_rows = VECTOR_PANELS / size.panels;
    floats values[MOST_TILE_SUMS];
    EACH_INTEGER_SUM(size) {
        values[i] = floats_mul(floats_from_ints(sums[i]),
                               floats_load(levels->multipliers + column + v * FLOAT_LANES));
    }
    if (levels->shifts)
        EACH_INTEGER_SUM(size) {
            values[i] = floats_add(values[i], floats_load(levels->shifts + column + v * FLOAT_LANES));
        }
    if (levels->may_overflow)
        EACH_INTEGER_SUM(size) {
            values[i] = floats_min(values[i], floats_splat(ROUNDING_LIMIT));
        }
    pitched_rows to = {levels->to.first + row * levels->to.pitch + column, levels->to.pitch};
    UNROLLED
    for (ptrdiff_t r = 0; r < size.height; r += packed_rows, to.first += packed_rows * to.pitch) {
        floats four[4];
        UNROLLED
        for (ptrdiff_t i = 0; i < 4; i++)
            four[i] = values[LEAST(r * TILE_WIDTH(size) + i, count - 1)];
        if (r == 0 || r < rows)
            store_levels(four, levels->range, to, rows - r, size.panels);
    }
}

/* Only the first `rows` rows count, but the scratch has room for the sums of all. */
ALWAYS_INLINE void store_result(const integer_result *result, const ints *sums, ptrdiff_t row,
                                ptrdiff_t column, ptrdiff_t rows, tile_size size) {
    /* A copy for each tile, since what the tile's loop kept in registers would make its sums spill. */
    const level_rows levels = result->levels;
    if (levels.to.first) {
        round_tile(&levels, sums, row, column, rows, size);
        return;
    }
    int32_t *to = result->sums + row * SUM_STRIDE + column;
    EACH_INTEGER_SUM(size) {
        ints_store(to + r * SUM_STRIDE + v * FLOAT_LANES, sums[i]);
    }
}

/* For a loop that has left its sums in the scratch, although the result may be levels. */
ALWAYS_INLINE void round_kept_sums(const integer_result *result, ptrdiff_t rows, ptrdiff_t width) {
    const level_rows levels = result->levels;
    const tile_size size = {VECTOR_PANELS, 1};
    for (ptrdiff_t column = 0; levels.to.first && column < width; column += PANEL_COLUMNS)
        for (ptrdiff_t row = 0; row < rows; row += size.height) {
            ints sums[4];
            EACH_INTEGER_SUM(size) {
                sums[i] = ints_load(result->sums + (row + r) * SUM_STRIDE + column + v * FLOAT_LANES);
            }
            round_tile(&levels, sums, row, column, rows - row, size);
        }
}

#endif
