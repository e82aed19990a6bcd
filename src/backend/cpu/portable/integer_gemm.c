/* The integer multiplier for any processor. A product of two signed bytes fits in 16 bits. */
#include "simd/c/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

ALWAYS_INLINE ints add_halves(shorts products) {
    return ((ints)((uints)products << 16) >> 16) + ((ints)products >> 16);
}

ALWAYS_INLINE void tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                        ptrdiff_t height) {
    for (ptrdiff_t k = 0; k < words; k++, input += 4, lines += LINE_BYTES)
        EACH_INTEGER_SUM {
            const ints weights = ints_load(lines + v * (ptrdiff_t)sizeof(ints));
            const uint8_t *word = input + r * STRIP_STRIDE;
            const ints products =
                add_halves(even_bytes(weights, true) * (shorts)repeated_word(word)) +
                add_halves(odd_bytes(weights, true) * (shorts)repeated_word(word + STRIP_BYTES));
            sums[r * PANEL_VECTORS + v] = wrapping_add(sums[r * PANEL_VECTORS + v], products);
        }
}

static void multiply(const integer_strip *strip) {
    split_strip(strip, true);
    run_integer_tiles(strip, tile, 2);
}

const integer_multiplier dlpi_integers_portable = {"portable integer gemm", true, multiply};
