/* The integer multipliers for AVX2. Its product of bytes adds pairs with saturation, so it serves only
 * weights that cannot saturate. Others are widened to 16 bits. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

#define HEIGHT 4

ALWAYS_INLINE ints add_products(ints sums, shorts a, shorts b) {
    sums = wrapping_add(sums, (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b));
    keep_in_register(sums);
    return sums;
}

ALWAYS_INLINE void narrow_tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                               ptrdiff_t height) {
    const shorts ones = (shorts){0} + 1;
    for (const uint8_t *end = input + 4 * words; input < end; input += 4, lines += LINE_BYTES)
        EACH_INTEGER_SUM {
            const __m256i pairs = _mm256_maddubs_epi16((__m256i)repeated_word(input + r * STRIP_STRIDE),
                                                       (__m256i)ints_load(lines + v * VECTOR_BYTES));
            sums[r * PANEL_VECTORS + v] = add_products(sums[r * PANEL_VECTORS + v], (shorts)pairs, ones);
        }
}

ALWAYS_INLINE void wide_tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                             ptrdiff_t height) {
    for (const uint8_t *end = input + 4 * words; input < end; input += 4, lines += LINE_BYTES) {
        EACH_INTEGER_SUM {
            sums[r * PANEL_VECTORS + v] =
                add_products(sums[r * PANEL_VECTORS + v], (shorts)repeated_word(input + r * STRIP_STRIDE),
                             even_bytes(ints_load(lines + v * VECTOR_BYTES), true));
        }
        EACH_INTEGER_SUM {
            sums[r * PANEL_VECTORS + v] = add_products(
                sums[r * PANEL_VECTORS + v], (shorts)repeated_word(input + STRIP_BYTES + r * STRIP_STRIDE),
                odd_bytes(ints_load(lines + v * VECTOR_BYTES), true));
        }
    }
}

static void multiply_narrow(const integer_strip *strip) {
    run_integer_tiles(strip, narrow_tile, HEIGHT);
}

static void multiply_wide(const integer_strip *strip) {
    split_strip(strip, false);
    run_integer_tiles(strip, wide_tile, HEIGHT);
}

const integer_multiplier dlpi_integers_avx2 = {"avx2 integer gemm", false, multiply_wide};
const integer_multiplier dlpi_narrow_integers_avx2 = {"avx2 narrow integer gemm", false, multiply_narrow};
