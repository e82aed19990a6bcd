/* The integer multiplier for Arm's dot product. */
#include "backend/cpu/neon/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

#define HEIGHT 6

/* The intrinsic takes only a literal as its lane. */
ALWAYS_INLINE ints add_dots(ints sums, ints weights, ints input, ptrdiff_t lane) {
    const int8x16_t a = (int8x16_t)weights;
    const int8x16_t b = (int8x16_t)input;
    return lane == 0   ? vdotq_laneq_s32(sums, a, b, 0)
           : lane == 1 ? vdotq_laneq_s32(sums, a, b, 1)
           : lane == 2 ? vdotq_laneq_s32(sums, a, b, 2)
                       : vdotq_laneq_s32(sums, a, b, 3);
}

/* Up to four words. Each vector of weights loads while the one before is multiplied. */
ALWAYS_INLINE void multiply_words(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                                  ptrdiff_t height) {
    ints inputs[HEIGHT];
    ints next = ints_load(lines);
    UNROLLED
    for (ptrdiff_t r = 0; r < height; r++) {
        inputs[r] = ints_load(input + r * STRIP_STRIDE);
        keep_apart(inputs[r]);
    }
    UNROLLED
    for (ptrdiff_t i = 0; i < words * PANEL_VECTORS; i++) {
        const ints weights = next;
        if (i + 1 < words * PANEL_VECTORS)
            next = ints_load(lines + (i + 1) * VECTOR_BYTES);
        UNROLLED
        for (ptrdiff_t r = 0; r < height; r++) {
            ints *sum = &sums[r * PANEL_VECTORS + i % PANEL_VECTORS];
            *sum = add_dots(*sum, weights, inputs[r], i / PANEL_VECTORS);
            keep_in_order(*sum);
        }
    }
}

ALWAYS_INLINE void tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                        ptrdiff_t height) {
    for (; words >= 4; words -= 4, input += VECTOR_BYTES, lines += 4 * (ptrdiff_t)LINE_BYTES)
        multiply_words(input, lines, 4, sums, height);
    for (; words > 0; words--, input += 4, lines += LINE_BYTES)
        multiply_words(input, lines, 1, sums, height);
}

static AS_WRITTEN void multiply(const integer_strip *strip) {
    run_integer_tiles(strip, tile, HEIGHT);
}

const integer_multiplier dlpi_integers_sdot = {"neon sdot integer gemm", true, multiply};
