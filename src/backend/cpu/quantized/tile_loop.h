/* Makes a multiplier's loop from its tile. This comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_TILE_LOOP_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_TILE_LOOP_H

#include "backend/cpu/quantized/multiplier.h"
#include "simd/c/gemm.h"

#define PANEL_VECTORS (PANEL_COLUMNS / FLOAT_LANES)
#define EACH_INTEGER_SUM                                                                                     \
    UNROLLED for (ptrdiff_t r = 0; r < height; r++) UNROLLED for (ptrdiff_t v = 0; v < PANEL_VECTORS; v++)

/* Adds the products of `height` rows and a panel to sums[r * PANEL_VECTORS + v]. The height is a constant. */
typedef void integer_tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                          ptrdiff_t height);

ALWAYS_INLINE ints wrapping_add(ints a, ints b) {
    return (ints)((uints)a + (uints)b);
}

ALWAYS_INLINE ints repeated_word(const uint8_t *from) {
    int32_t word = 0;
    memcpy(&word, from, sizeof word);
    return ints_splat(word);
}

ALWAYS_INLINE void run_integer_tile(const integer_strip *strip, ptrdiff_t row, ptrdiff_t panel,
                                    integer_tile *tile, ptrdiff_t height) {
    ints sums[INTEGER_ROWS * PANEL_VECTORS];
    const int32_t *start = strip->start + row * strip->start_stride + panel * PANEL_COLUMNS;
    int32_t *to = strip->sums + row * SUM_STRIDE + panel * PANEL_COLUMNS;
    EACH_INTEGER_SUM {
        sums[r * PANEL_VECTORS + v] = ints_load(start + r * strip->start_stride + v * FLOAT_LANES);
    }
    tile(strip->input + row * STRIP_STRIDE, strip->lines + panel * strip->panel_stride, strip->words, sums,
         height);
    EACH_INTEGER_SUM {
        ints_store(to + r * SUM_STRIDE + v * FLOAT_LANES, sums[r * PANEL_VECTORS + v]);
    }
}

/* `height` divides INTEGER_ROWS. The rows that are left go in tiles a third as high, and then singly. */
ALWAYS_INLINE void run_integer_tiles(const integer_strip *given, integer_tile *tile, ptrdiff_t height) {
    const integer_strip strip = *given;
    for (ptrdiff_t panel = 0; panel < strip.panels; panel++) {
        ptrdiff_t row = 0;
        for (; row + height <= strip.rows; row += height)
            run_integer_tile(&strip, row, panel, tile, height);
        for (; height / 3 > 1 && row + height / 3 <= strip.rows; row += height / 3)
            run_integer_tile(&strip, row, panel, tile, height / 3);
        for (; row < strip.rows; row++)
            run_integer_tile(&strip, row, panel, tile, 1);
    }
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
