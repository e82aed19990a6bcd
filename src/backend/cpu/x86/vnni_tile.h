/* The integer tile for VNNI, at the VECTOR_BYTES that the including file sets. */
#ifndef DLPRIM_BACKEND_CPU_X86_VNNI_TILE_H
#define DLPRIM_BACKEND_CPU_X86_VNNI_TILE_H

#include "backend/cpu/x86/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

/* Adds to each sum the products of the four unsigned and the four signed bytes in its lane. */
ALWAYS_INLINE ints add_dots(ints sums, ints input, ints weights) {
#ifdef DLPRIM_EMULATE_AVX512
    for (int32_t shift = 0; shift < 32; shift += 8)
        sums =
            wrapping_add(sums, (input >> shift & UINT8_MAX) * ((ints)((uints)weights << (24 - shift)) >> 24));
    return sums;
#elif VECTOR_BYTES == 32
    return (ints)_mm256_dpbusd_avx_epi32((vector)sums, (vector)input, (vector)weights);
#else
    return (ints)_mm512_dpbusd_epi32((vector)sums, (vector)input, (vector)weights);
#endif
}

ALWAYS_INLINE void vnni_tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                             ptrdiff_t height) {
    for (const uint8_t *end = input + 4 * words; input < end; input += 4, lines += LINE_BYTES)
        EACH_INTEGER_SUM {
            sums[r * PANEL_VECTORS + v] =
                add_dots(sums[r * PANEL_VECTORS + v], repeated_word(input + r * STRIP_STRIDE),
                         ints_load(lines + v * VECTOR_BYTES));
            keep_in_register(sums[r * PANEL_VECTORS + v]);
        }
}

/* Twelve sums hide the instruction's latency. */
static void multiply(const integer_strip *strip) {
    run_integer_tiles(strip, vnni_tile, 12 / PANEL_VECTORS);
}

#endif
