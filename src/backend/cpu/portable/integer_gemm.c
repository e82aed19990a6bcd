/* The integer multiplier for any processor. A product of two signed bytes fits in 16 bits. */
#include "simd/c/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

ALWAYS_INLINE void tile(tile_operands at, ints *sums, tile_size size) {
    for (ptrdiff_t k = 0; k < at.words; k++, at.input += 4, at.lines += LINE_BYTES)
        EACH_INTEGER_SUM(size) {
            const ints weights = ints_load(at.lines + v * (ptrdiff_t)sizeof(ints));
            const uint8_t *word = at.input + r * STRIP_STRIDE;
            const ints products =
                add_halves(even_bytes(weights, true) * (shorts)repeated_word(word)) +
                add_halves(odd_bytes(weights, true) * (shorts)repeated_word(word + STRIP_BYTES));
            sums[i] = wrapping_add(sums[i], products);
        }
}

static void multiply(const integer_strip *strip) {
    split_strip(strip, true);
    run_integer_tiles(strip, 0, tile, (tile_size){2, 1});
}

const integer_multiplier dlpi_integers_portable = {"portable integer gemm", true, multiply, NULL, 0};
