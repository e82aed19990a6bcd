/* The integer multiplier for plain NEON. The sum of two products of signed bytes can pass 16 bits, but their
 * difference cannot. So it takes a * x - ~b * y, which is a * x + b * y + y, and subtracts the total of each
 * row's y afterwards. The y are the last two bytes of each word. */
#if !defined(__clang__) && !defined(__aarch64__)
#pragma GCC optimize("no-schedule-insns") /* as in gemm.c */
#endif

#include "backend/cpu/neon/floats.h"

#include "backend/cpu/quantized/tile_loop.h"

#define HEIGHT (FLOAT_REGISTERS / 8)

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

/* Each operand has two bytes for each of eight columns. The result is for the first or the last four. */
ALWAYS_INLINE int16x8_t multiply_half(int16x8_t a, int16x8_t x, bool is_last) {
    return is_last ? vmull_s8(vget_high_s8((int8x16_t)a), vget_high_s8((int8x16_t)x))
                   : vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)x));
}

ALWAYS_INLINE int16x8_t subtract_half(int16x8_t from, int16x8_t b, int16x8_t y, bool is_last) {
    return is_last ? vmlsl_s8(from, vget_high_s8((int8x16_t)b), vget_high_s8((int8x16_t)y))
                   : vmlsl_s8(from, vget_low_s8((int8x16_t)b), vget_low_s8((int8x16_t)y));
}

#define EACH_VECTOR UNROLLED for (ptrdiff_t v = 0; v < PANEL_VECTORS; v++)

ALWAYS_INLINE void tile(const uint8_t *input, const uint8_t *lines, ptrdiff_t words, ints *sums,
                        ptrdiff_t height) {
    EACH_INTEGER_SUM {
        sums[r * PANEL_VECTORS + v] =
            vsubq_s32(sums[r * PANEL_VECTORS + v], ints_load(input + STRIP_BYTES + r * STRIP_STRIDE));
    }
    for (const uint8_t *end = input + 4 * words; input < end; input += 4, lines += LINE_BYTES) {
        const int16x8x2_t left = vld2q_s16((const void *)lines);
        const int16x8x2_t right = vld2q_s16((const void *)(lines + LINE_BYTES / 2));
        const int16x8_t a[] = {left.val[0], right.val[0]};
        const int16x8_t b[] = {~left.val[1], ~right.val[1]};
        UNROLLED
        for (ptrdiff_t r = 0; r < height; r++) {
            const int16x8_t x = vld1q_dup_s16((const void *)(input + r * STRIP_STRIDE));
            const int16x8_t y = vld1q_dup_s16((const void *)(input + r * STRIP_STRIDE + 2));
            int16x8_t pairs[PANEL_VECTORS];
            EACH_VECTOR pairs[v] = multiply_half(a[v / 2], x, v % 2);
            EACH_VECTOR pairs[v] = subtract_half(pairs[v], b[v / 2], y, v % 2);
            EACH_VECTOR sums[r * PANEL_VECTORS + v] = vpadalq_s16(sums[r * PANEL_VECTORS + v], pairs[v]);
        }
    }
}

static void multiply(const integer_strip *strip) {
    add_up_excess(strip);
    run_integer_tiles(strip, tile, HEIGHT);
}

const integer_multiplier dlpi_integers_neon = {"neon integer gemm", true, multiply};
