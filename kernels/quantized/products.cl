/* Adds the products of a word of each row and a line of weights, exactly.
 *
 * DOT_FORM names the device's dot product of four bytes. The plain twin multiplies floats, which GPUs do
 * faster than integers. Its sums stay exact for RUN_LINES lines, and end_run then adds them to the integers.
 */
#include "schedule/gemm/dot_format.h"

#define UNSIGNED_INPUT (DOT_FORM == DOTS_MIXED)
#include "kernels/quantized/integer_epilogue.cl"
#include "simd/gemm/pack.h"

#define RUN_LINES 256

#if DOT_FORM == DOTS_ARM
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define dot_of_bytes(input, weights) arm_dot(as_char4(input), as_char4(weights))
#elif DOT_FORM == DOTS_MIXED
#define dot_of_bytes dot_4x8packed_us_int
#elif DOT_FORM == DOTS_SIGNED
#define dot_of_bytes dot_4x8packed_ss_int
#endif

#if DOT_FORM
INLINE uint4 dots_of_quad(uint word, uint4 line) {
    return (uint4)(dot_of_bytes(word, line.x), dot_of_bytes(word, line.y), dot_of_bytes(word, line.z),
                   dot_of_bytes(word, line.w));
}

INLINE void add_products(column_words *sums, column_floats *runs, uint *row_sums, const uint *words,
                         column_words line) {
    EACH_ROW {
        sums[r].s0123 += dots_of_quad(words[r], line.s0123);
#if ITEM_QUADS == 2
        sums[r].hi += dots_of_quad(words[r], line.hi);
#endif
        row_sums[r] += ZERO_POINTS ? dot_of_bytes(words[r], 0x01010101U) : 0;
    }
}

#define end_run(sums, runs)
#else
INLINE void add_products(column_words *sums, column_floats *runs, uint *row_sums, const uint *words,
                         column_words line) {
    EACH(i, 4) {
        const column_floats weight = byte_of_each(line, i);
        EACH_ROW runs[r] += LANE_OF(convert_float4(as_char4(words[r])), i) * weight;
    }
    EACH_ROW row_sums[r] += ZERO_POINTS ? sum_of_bytes(words[r]) : 0;
}

INLINE void end_run(column_words *sums, column_floats *runs) {
    EACH_ROW {
        sums[r] += as_column_words(convert_column_ints(runs[r]));
        runs[r] = 0;
    }
}
#endif
