/* The integer multiplier for Arm's dot product. */
#include "backend/cpu/neon/floats.h"

#include "backend/cpu/quantized/filter_loop.h"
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

ALWAYS_INLINE void tile(tile_operands at, ints *sums, tile_size size) {
    for (; at.words >= 4; at.words -= 4, at.input += VECTOR_BYTES, at.lines += 4 * (ptrdiff_t)LINE_BYTES)
        multiply_words(at.input, at.lines, 4, sums, size.height);
    EACH_INTEGER_SUM(size) {
        keep_apart(sums[i]);
    }
    for (; at.words > 0; at.words--, at.input += 4, at.lines += LINE_BYTES)
        multiply_words(at.input, at.lines, 1, sums, size.height);
}

static AS_WRITTEN void multiply(const integer_strip *strip) {
    run_integer_tiles(strip, 0, tile, (tile_size){HEIGHT, 1});
}

ALWAYS_INLINE ints add_lane_dots(ints sums, ints input, ints weights) {
    return vdotq_s32(sums, (int8x16_t)input, (int8x16_t)weights);
}

static AS_WRITTEN void filter(const filter_stretch *stretch) {
    run_filter(stretch, add_lane_dots);
}

const integer_multiplier dlpi_integers_sdot = {"neon sdot integer gemm", true, multiply, filter, PIXEL_WORDS};
