/* Makes a multiplier's loop from its tile. This comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_TILE_LOOP_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_TILE_LOOP_H

#include "backend/cpu/quantized/levels.h"

/* A tile's part of a strip. */
typedef struct tile_operands {
    const uint8_t *input, *lines;
    ptrdiff_t words, panel_stride;
} tile_operands;

/* Adds the products of a tile's rows and columns to its sums. */
typedef void integer_tile(tile_operands at, ints *sums, tile_size size);

ALWAYS_INLINE ints wrapping_add(ints a, ints b) {
    return (ints)((uints)a + (uints)b);
}

ALWAYS_INLINE ints repeated_word(const uint8_t *from) {
    int32_t word = 0;
    memcpy(&word, from, sizeof word);
    return ints_splat(word);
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

ALWAYS_INLINE void run_integer_tile(const integer_strip *strip, ptrdiff_t row, ptrdiff_t panel,
                                    integer_tile *tile, tile_size size) {
    ints sums[MOST_TILE_SUMS];
    const int32_t *start = strip->start + panel * PANEL_COLUMNS;
    if (strip->start == strip->result.sums)
        EACH_INTEGER_SUM(size) {
            sums[i] = ints_load(start + (row + r) * SUM_STRIDE + v * FLOAT_LANES);
        }
    else
        EACH_INTEGER_SUM(size) {
            sums[i] = ints_load(start + v * FLOAT_LANES);
        }
    tile((tile_operands){strip->input + row * STRIP_STRIDE, strip->lines + panel * strip->panel_stride,
                         strip->words, strip->panel_stride},
         sums, size);
    store_result(&strip->result, sums, row, panel * PANEL_COLUMNS, size.height, size);
}

/* Takes whole tiles from `panel` on, and returns the first that is left. The height divides INTEGER_ROWS. The
 * rows that are left go in tiles a third as high, and then singly. */
ALWAYS_INLINE ptrdiff_t run_integer_tiles(const integer_strip *strip, ptrdiff_t panel, integer_tile *tile,
                                          tile_size size) {
    const ptrdiff_t third = size.height / 3;
    for (; panel + size.panels <= strip->panels; panel += size.panels) {
        ptrdiff_t row = 0;
        for (; row + size.height <= strip->rows; row += size.height)
            run_integer_tile(strip, row, panel, tile, size);
        for (; third > 1 && row + third <= strip->rows; row += third)
            run_integer_tile(strip, row, panel, tile, (tile_size){third, size.panels});
        for (; row < strip->rows; row++)
            run_integer_tile(strip, row, panel, tile, (tile_size){1, size.panels});
    }
    return panel;
}

/* For a multiplier that works on 16 bits: leaves each word's even bytes in its two halves, and puts its odd
 * ones at the same place in the next strip. */
typedef int16_t shorts __attribute__((vector_size(sizeof(ints))));
typedef uint16_t ushorts __attribute__((vector_size(sizeof(ints))));

ALWAYS_INLINE shorts even_bytes(ints words, bool is_signed) {
    return is_signed ? (shorts)((ushorts)words << 8) >> 8 : (shorts)words & UINT8_MAX;
}

ALWAYS_INLINE shorts odd_bytes(ints words, bool is_signed) {
    return is_signed ? (shorts)words >> 8 : (shorts)((ushorts)words >> 8);
}

ALWAYS_INLINE void split_strip(const integer_strip *strip, bool is_signed) {
    for (ptrdiff_t r = 0; r < strip->rows; r++)
        for (uint8_t *at = strip->input + r * STRIP_STRIDE, *end = at + 4 * strip->words; at < end;
             at += sizeof(ints)) {
            const ints words = ints_load(at);
            ints_store(at, (ints)even_bytes(words, is_signed));
            ints_store(at + STRIP_BYTES, (ints)odd_bytes(words, is_signed));
        }
}

#endif
