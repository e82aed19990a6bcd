/* Makes a multiplier's loop from its tile. This comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_TILE_LOOP_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_TILE_LOOP_H

#include "backend/cpu/quantized/shorts.h"
#include "backend/cpu/quantized/tile.h"

/* A tile's part of a strip. */
typedef struct tile_operands {
    const uint8_t *input, *lines;
    ptrdiff_t words, panel_stride;
} tile_operands;

/* Adds the products of a tile's rows and columns to its sums. */
typedef void integer_tile(tile_operands at, ints *sums, tile_size size);

ALWAYS_INLINE ints repeated_word(const uint8_t *from) {
    int32_t word = 0;
    memcpy(&word, from, sizeof word);
    return ints_splat(word);
}

ALWAYS_INLINE void run_integer_tile(const integer_strip *strip, ptrdiff_t row, ptrdiff_t panel,
                                    integer_tile *tile, tile_size size) {
    ints sums[MOST_TILE_SUMS];
    const int32_t *start = strip->start + panel * PANEL_COLUMNS;
    if (strip->start_stride)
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
