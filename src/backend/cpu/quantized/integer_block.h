/* One block of an integer layer on a processor: its scratch, and the constants of its columns. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_INTEGER_BLOCK_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_INTEGER_BLOCK_H

#include "backend/cpu/gemm_loops.h"
#include "backend/cpu/quantized/levels.h"
#include "backend/cpu/quantized/look_up.h"
#include "simd/gemm/block.h"

typedef struct integer_scratch {
    gemm_scratch common;
    _Alignas(64) uint8_t strip[2 * STRIP_BYTES];
    int32_t sums[MOST_STRIP_ROWS * SUM_STRIDE]; /* and then the floats that they become */
    uint8_t levels[MOST_STRIP_ROWS * BLOCK_MAX_COLUMNS + LOOK_UP_RUN]; /* its rows have no gaps */
    uint8_t residuals[4 * MOST_STRIP_ROWS * BLOCK_MAX_COLUMNS];        /* where they do not lie in runs */
    /* For each column. The offset has the int32 bias, and the input's zero point times the weights. */
    int32_t offsets[BLOCK_MAX_COLUMNS], zero_points[BLOCK_MAX_COLUMNS];
    float multipliers[BLOCK_MAX_COLUMNS], shifts[BLOCK_MAX_COLUMNS], betas[BLOCK_MAX_COLUMNS];
} integer_scratch;

typedef struct integer_block {
    gemm_block block;
    const integer_work *work;
    integer_scratch *scratch;
    ptrdiff_t width;   /* its columns, in whole panels */
    level_rows levels; /* the rounded sums, in the scratch */
} integer_block;

ALWAYS_INLINE uint8_t flip_of(int32_t type) {
    return type == HOLDS_INT8 ? SIGN_FLIP : 0;
}

ALWAYS_INLINE ptrdiff_t bytes_of(int32_t type) {
    return type >= HOLDS_UINT8 ? 1 : 4;
}

ALWAYS_INLINE ints header_zero_points(const uint8_t *header, ptrdiff_t lane) {
    return levels_load(header + HEADER_ZERO_POINTS + lane, SIGN_FLIP) - SIGN_FLIP;
}

ALWAYS_INLINE ints exceeds(floats value, float size) {
    return floats_less(floats_splat(size), (floats)((ints)value & INT32_MAX));
}

/* What the multiplier needs added to the input's bytes. */
ALWAYS_INLINE int32_t input_raise(const integer_work *work) {
    return flip_of(work->steps.input_type) - (work->multiplier->takes_signed ? SIGN_FLIP : 0);
}

ALWAYS_INLINE level_range output_levels(const integer_epilogue *steps) {
    const uint8_t flip = flip_of(steps->output_type);
    const int32_t origin = (int32_t)steps->output_zero_point + flip;
    return (level_range){origin, 0, UINT8_MAX, flip};
}

ALWAYS_INLINE bool levels_are_output(const integer_epilogue *steps) {
    return steps->stores_levels && !steps->has_table;
}

/* Levels that are not yet the output count from the least. */
ALWAYS_INLINE level_range sum_range(const integer_epilogue *steps) {
    const int32_t least = (int32_t)steps->least_level;
    const level_range whole =
        levels_are_output(steps) ? output_levels(steps) : (level_range){.origin = -least};
    return (level_range){whole.origin, (uint8_t)(least + whole.origin),
                         (uint8_t)((int32_t)steps->most_level + whole.origin), whole.flip};
}

/* `zero_point` is the input's, as the loop will see its bytes. */
NEVER_INLINE integer_block open_integers(const gemm_block *block, const integer_work *work,
                                         int32_t zero_point) {
    integer_scratch *scratch = (integer_scratch *)block->scratch;
    const integer_epilogue *steps = &work->steps;
    const ptrdiff_t width = (ptrdiff_t)round_up(block->columns, PANEL_COLUMNS);
    ints are_large = ints_splat(0);
    for (ptrdiff_t at = 0; at < width; at += FLOAT_LANES) {
        const uint8_t *header = block->weights + at / PANEL_COLUMNS * block->grid->shape.panel_stride;
        const ptrdiff_t lane = at % PANEL_COLUMNS;
        const ints bias = at < block->columns ? ints_load(block->scratch->bias + at) : ints_splat(0);
        const ints whole_bias = steps->bias_type == HOLDS_INT32 ? bias : ints_splat(0);
        const uints sums = (uints)ints_load(header + HEADER_SUMS + 4 * lane);
        floats multiplier =
            floats_mul(floats_splat(work->sum_scale), floats_load((const float *)header + lane));
        floats shift = (floats)(bias ^ whole_bias);
        if (steps->rounds_sums) {
            multiplier = in_steps(multiplier, floats_splat(steps->sum_step), LARGEST_MULTIPLIER);
            shift = in_steps(shift, floats_splat(steps->sum_step), LARGEST_MULTIPLIER);
        }
        are_large |= exceeds(multiplier, ROUNDING_LIMIT / 0x1p32F) | exceeds(shift, ROUNDING_LIMIT / 2);
        ints_store(scratch->offsets + at, (ints)((uints)whole_bias - sums * (uint32_t)zero_point));
        ints_store(scratch->zero_points + at, header_zero_points(header, lane));
        floats_store(scratch->multipliers + at, multiplier);
        floats_store(scratch->shifts + at, shift);
        floats_store(scratch->betas + at, floats_splat(block->grid->epilogue.beta));
    }
    /* A depthwise loop leaves the rest of its last panel alone, and a table is read for that too. */
    for (ptrdiff_t r = 0; steps->has_table && width > block->columns && r < MOST_STRIP_ROWS; r++) {
        memset(scratch->sums + r * SUM_STRIDE + width - PANEL_COLUMNS, 0, PANEL_COLUMNS * sizeof(int32_t));
        memset(scratch->levels + (r + 1) * width - PANEL_COLUMNS, 0, PANEL_COLUMNS);
    }
    const bool has_shifts = block->grid->epilogue.has_bias && steps->bias_type != HOLDS_INT32;
    return (integer_block){*block,
                           work,
                           scratch,
                           width,
                           {{steps->rounds_sums ? scratch->levels : NULL, width},
                            scratch->multipliers,
                            has_shifts ? scratch->shifts : NULL,
                            floats_sum(floats_from_ints(are_large)) != 0,
                            sum_range(steps)}};
}

#endif
