#include "backend/cpu/neon/fp16_gemm.h"

#include "backend/cpu/neon/floats.h"
#include "simd/c/gemm.h"

enum {
    HALF_LANES = 8,
    WIDTH = PANEL_COLUMNS / HALF_LANES
};

typedef float16x8_t halves;

#define EACH_ROW UNROLLED for (ptrdiff_t r = 0; r < TILE_ROWS; r++)

ALWAYS_INLINE halves halves_load(const uint16_t *from) {
    return vreinterpretq_f16_u16(vld1q_u16(from));
}

/* A lane must be a literal. GCC 12 makes two instructions of this intrinsic. */
#ifdef __clang__
#define ADD_PRODUCTS(lane) sums = vfmaq_laneq_f16(sums, weights, input, lane)
#else
#define ADD_PRODUCTS(lane)                                                                                   \
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #lane "]" : "+w"(sums) : "w"(weights), "x"(input))
#endif
#define LANE_CASE(lane)                                                                                      \
    case lane:                                                                                               \
        ADD_PRODUCTS(lane);                                                                                  \
        break

ALWAYS_INLINE halves add_products(halves sums, halves weights, halves input, ptrdiff_t lane) {
    switch (lane) {
        LANE_CASE(0);
        LANE_CASE(1);
        LANE_CASE(2);
        LANE_CASE(3);
        LANE_CASE(4);
        LANE_CASE(5);
        LANE_CASE(6);
    default:
        ADD_PRODUCTS(7);
    }
    return sums;
}

/* Up to HALF_LANES steps. With `starts`, the first overwrites the sums. */
ALWAYS_INLINE void multiply_steps(const uint16_t *input, const uint16_t *panel, ptrdiff_t steps, bool starts,
                                  halves sums[TILE_ROWS][WIDTH]) {
    halves inputs[TILE_ROWS];
    halves next = halves_load(panel);
    EACH_ROW inputs[r] = halves_load(input + r * FP16_ROW_STRIDE);
    UNROLLED
    for (ptrdiff_t i = 0; i < steps * WIDTH; i++) {
        const halves weights = next;
        if (i + 1 < steps * WIDTH)
            next = halves_load(panel + (i + 1) * HALF_LANES);
        EACH_ROW {
            const ptrdiff_t v = i % WIDTH;
            sums[r][v] = starts && i < WIDTH ? vmulq_laneq_f16(weights, inputs[r], 0)
                                             : add_products(sums[r][v], weights, inputs[r], i / WIDTH);
            keep_in_order(sums[r][v]);
        }
    }
}

/* The totals stay in memory, because they would take 24 registers. */
ALWAYS_INLINE void add_run(halves sums[TILE_ROWS][WIDTH], float *totals) {
    keep_stepping(totals);
    EACH_ROW {
        floats wide[2 * WIDTH];
        floats before[2 * WIDTH];
        UNROLLED
        for (ptrdiff_t i = 0; i < 2 * (ptrdiff_t)WIDTH; i++) {
            before[i] = vld1q_f32(totals + r * PANEL_COLUMNS + i * FLOAT_LANES);
            keep_apart(sums[r][i / 2]);
            wide[i] = i % 2 ? vcvt_high_f32_f16(sums[r][i / 2]) : vcvt_f32_f16(vget_low_f16(sums[r][i / 2]));
        }
        UNROLLED
        for (ptrdiff_t i = 0; i < 2 * (ptrdiff_t)WIDTH; i++)
            wide[i] = floats_add(before[i], wide[i]);
        UNROLLED
        for (ptrdiff_t i = 0; i < 2 * (ptrdiff_t)WIDTH; i++)
            vst1q_f32(totals + r * PANEL_COLUMNS + i * FLOAT_LANES, wide[i]);
    }
}

AS_WRITTEN void dlpi_multiply_fp16(const uint16_t *input, const uint16_t *panel, ptrdiff_t depth,
                                   float *totals) {
    halves sums[TILE_ROWS][WIDTH] = {0};
    for (; depth >= FP16_RUN;
         depth -= FP16_RUN, input += FP16_RUN, panel += (ptrdiff_t)FP16_RUN * PANEL_COLUMNS) {
        multiply_steps(input, panel, HALF_LANES, true, sums);
        multiply_steps(input + HALF_LANES, panel + (ptrdiff_t)HALF_LANES * PANEL_COLUMNS, HALF_LANES, false,
                       sums);
        add_run(sums, totals);
    }
    if (depth == 0)
        return;
    for (ptrdiff_t k = 0; k < depth; k++)
        multiply_steps(input + k, panel + k * PANEL_COLUMNS, 1, k == 0, sums);
    add_run(sums, totals);
}
