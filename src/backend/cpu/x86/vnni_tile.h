/* The integer loops for VNNI, at the VECTOR_BYTES that the including file sets. */
#ifndef DLPRIM_BACKEND_CPU_X86_VNNI_TILE_H
#define DLPRIM_BACKEND_CPU_X86_VNNI_TILE_H

#include "backend/cpu/x86/floats.h"

#include "backend/cpu/quantized/filter_loop.h"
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

ALWAYS_INLINE void vnni_tile(tile_operands at, ints *sums, tile_size size) {
    for (const uint8_t *end = at.input + 4 * at.words; at.input < end; at.input += 4, at.lines += LINE_BYTES)
        EACH_INTEGER_SUM(size) {
            sums[i] = add_dots(
                sums[i], repeated_word(at.input + r * STRIP_STRIDE),
                ints_load(at.lines + v / PANEL_VECTORS * at.panel_stride + v % PANEL_VECTORS * VECTOR_BYTES));
            keep_in_register(sums[i]);
        }
}

/* Twelve sums hide the instruction's latency. A tile that is one vector wide waits for its broadcasts. */
static void multiply(const integer_strip *strip) {
    ptrdiff_t panel = 0;
#if VECTOR_BYTES == 64
    panel = run_integer_tiles(strip, panel, vnni_tile, (tile_size){6, 4});
    panel = run_integer_tiles(strip, panel, vnni_tile, (tile_size){12, 2});
#endif
    run_integer_tiles(strip, panel, vnni_tile, (tile_size){12 / PANEL_VECTORS, 1});
}

static void filter(const filter_stretch *stretch) {
    run_filter(stretch, add_dots);
}

#endif
