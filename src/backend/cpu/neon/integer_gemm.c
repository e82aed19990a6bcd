/* The integer multiplier for plain NEON. The sum of two products of signed bytes can pass 16 bits, but their
 * difference cannot. So it takes a * x - ~b * y, which is a * x + b * y + y, and subtracts the total of each
 * row's y afterwards. The y are the last two bytes of each word. */
#if !defined(__clang__) && !defined(__aarch64__)
#pragma GCC optimize("no-schedule-insns") /* as in gemm.c */
#endif

#include "backend/cpu/neon/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

/* A tile's sums take half of the registers. ARMv7 then has room for half a line at a time. */
#define HEIGHT (FLOAT_REGISTERS / 8)
#define WIDTH (FLOAT_REGISTERS / 8)

/* Leaves each row's total in the first word of its place in the next strip. */
ALWAYS_INLINE void add_up_excess(const integer_strip *strip) {
    for (ptrdiff_t r = 0; r < strip->rows; r++) {
        uint8_t *row = strip->input + r * STRIP_STRIDE;
        ints totals = ints_splat(0);
        ints_store(row + 4 * strip->words, totals);
        for (ptrdiff_t k = 0; k < strip->words; k += FLOAT_LANES)
            totals += (ints)vpaddlq_s8((int8x16_t)ints_load(row + 4 * k)) >> 16;
        ints_store(row + STRIP_BYTES, ints_splat(totals[0] + totals[1] + totals[2] + totals[3]));
    }
}

ALWAYS_INLINE int8x8_t repeated_pair(const uint8_t *from) {
    keep_stepping(from);
    return (int8x8_t)vld1_dup_s16((const void *)from);
}

#define EACH_VECTOR UNROLLED for (ptrdiff_t v = 0; v < WIDTH; v++)

/* Each x and y loads as soon as the one before has been used. */
ALWAYS_INLINE void multiply_vectors(const uint8_t *input, const uint8_t *line, ints *sums, ptrdiff_t height) {
    int8x8_t x = repeated_pair(input);
    int8x8_t y = repeated_pair(input + 2);
    int8x8_t a[WIDTH];
    int8x8_t not_b[WIDTH];
    int32x4_t words[WIDTH];
    EACH_VECTOR words[v] = ints_load(line + v * VECTOR_BYTES);
    EACH_VECTOR {
        a[v] = (int8x8_t)vmovn_s32(words[v]);
        not_b[v] = (int8x8_t)vsubhn_s32(ints_splat(-1), words[v]); /* the high halves of ~words */
        keep_in_order(not_b[v]);
    }
    UNROLLED
    for (ptrdiff_t r = 0; r < height; r++) {
        int16x8_t products[WIDTH];
        input += STRIP_STRIDE;
        EACH_VECTOR products[v] = vmull_s8(a[v], x);
        if (r + 1 < height)
            x = repeated_pair(input);
        EACH_VECTOR products[v] = vmlsl_s8(products[v], not_b[v], y);
        if (r + 1 < height)
            y = repeated_pair(input + 2);
        EACH_VECTOR {
            sums[r * PANEL_VECTORS + v] = vpadalq_s16(sums[r * PANEL_VECTORS + v], products[v]);
            keep_in_order(sums[r * PANEL_VECTORS + v]);
        }
    }
}

ALWAYS_INLINE void tile(tile_operands at, ints *sums, tile_size size) {
    EACH_INTEGER_SUM(size) {
        sums[i] = vsubq_s32(sums[i], ints_load(at.input + STRIP_BYTES + r * STRIP_STRIDE));
    }
    for (const uint8_t *end = at.input + 4 * at.words; at.input < end;
         at.input += 4, at.lines += LINE_BYTES) {
        UNROLLED
        for (ptrdiff_t v = 0; v < PANEL_VECTORS; v += WIDTH)
            multiply_vectors(at.input, at.lines + v * VECTOR_BYTES, sums + v, size.height);
    }
}

static AS_WRITTEN void multiply(const integer_strip *strip) {
    add_up_excess(strip);
    run_integer_tiles(strip, 0, tile, (tile_size){HEIGHT, 1});
}

const integer_multiplier dlpi_integers_neon = {"neon integer gemm", true, multiply, NULL, 0};
