/* The integer multipliers for AVX2. Its product of bytes adds pairs with saturation, so it serves only
 * weights that cannot saturate. Others are widened to 16 bits. */
#define VECTOR_BYTES 32
#include "backend/cpu/x86/floats.h"

#include "backend/cpu/quantized/filter_loop.h"
#include "backend/cpu/quantized/tile_loop.h"

#define HEIGHT 4

ALWAYS_INLINE ints add_products(ints sums, shorts a, shorts b) {
    sums = wrapping_add(sums, (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b));
    keep_in_register(sums);
    return sums;
}

ALWAYS_INLINE ints add_narrow_dots(ints sums, ints input, ints weights) {
    return add_products(sums, (shorts)_mm256_maddubs_epi16((__m256i)input, (__m256i)weights),
                        (shorts){0} + 1);
}

ALWAYS_INLINE void narrow_tile(tile_operands at, ints *sums, tile_size size) {
    for (const uint8_t *end = at.input + 4 * at.words; at.input < end; at.input += 4, at.lines += LINE_BYTES)
        EACH_INTEGER_SUM(size) {
            sums[i] = add_narrow_dots(sums[i], repeated_word(at.input + r * STRIP_STRIDE),
                                      ints_load(at.lines + v * VECTOR_BYTES));
        }
}

ALWAYS_INLINE void wide_tile(tile_operands at, ints *sums, tile_size size) {
    for (const uint8_t *end = at.input + 4 * at.words; at.input < end;
         at.input += 4, at.lines += LINE_BYTES) {
        EACH_INTEGER_SUM(size) {
            sums[i] = add_products(sums[i], (shorts)repeated_word(at.input + r * STRIP_STRIDE),
                                   even_bytes(ints_load(at.lines + v * VECTOR_BYTES), true));
        }
        EACH_INTEGER_SUM(size) {
            sums[i] = add_products(sums[i], (shorts)repeated_word(at.input + STRIP_BYTES + r * STRIP_STRIDE),
                                   odd_bytes(ints_load(at.lines + v * VECTOR_BYTES), true));
        }
    }
}

static void multiply_narrow(const integer_strip *strip) {
    run_integer_tiles(strip, 0, narrow_tile, (tile_size){HEIGHT, 1});
}

static void filter_narrow(const filter_stretch *stretch) {
    run_filter(stretch, add_narrow_dots);
}

static void multiply_wide(const integer_strip *strip) {
    split_strip(strip, false);
    run_integer_tiles(strip, 0, wide_tile, (tile_size){HEIGHT, 1});
}

const integer_multiplier dlpi_integers_avx2 = {"avx2 integer gemm", false, multiply_wide, NULL, 0};
const integer_multiplier dlpi_narrow_integers_avx2 = {"avx2 narrow integer gemm", false, multiply_narrow,
                                                      filter_narrow, PIXEL_WORDS};
