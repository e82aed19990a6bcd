/* Depthwise convolution on a processor. With the usual kernels, an input that
 * a strip's windows share is loaded once. */
#ifndef DLPRIM_SIMD_GEMM_DEPTHWISE_H
#define DLPRIM_SIMD_GEMM_DEPTHWISE_H

#include "simd/gemm/strips.h"

/* For runs of at least one vector. A last one that is not full steps back over the one before. */
ALWAYS_INLINE void filter_runs(const gemm_block *block, const gemm_row *rows, bool in_registers,
                               ptrdiff_t across, ptrdiff_t step, bool is_float16) {
    gemm_scratch *scratch = block->scratch;
    const ptrdiff_t row_stride = (ptrdiff_t)block->grid->block_columns;
    const ptrdiff_t taps = (ptrdiff_t)block->grid->tap_count;
    const ptrdiff_t last = block->columns - FLOAT_LANES;
    for (ptrdiff_t next = 0; next < last + FLOAT_LANES; next += FLOAT_LANES) {
        const ptrdiff_t column = LEAST(next, last);
        const float *weights = scratch->weights + column;
        GLOBAL const uint8_t **sources = scratch->path.sources;
        floats sums[STRIP_PIXELS];
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++) {
            sums[r] = floats_splat(0.0F);
            if (across == 5) /* where GCC would copy a sum on every trip */
                keep_apart(sums[r]);
        }
        for (ptrdiff_t tap = 0; tap < taps; tap += across, sources += WINDOW_SPAN(across, step)) {
            floats filter[WIDEST_SHARED_WINDOW];
            UNROLLED
            for (ptrdiff_t i = 0; i < across; i++, weights += row_stride)
                filter[i] = scratch_load(weights);
            UNROLLED
            for (ptrdiff_t x = 0; x < WINDOW_SPAN(across, step); x++) {
                floats input = load_run(sources[x] + column * (is_float16 ? 2 : 4), is_float16);
                keep_in_register(input);
                UNROLLED
                for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
                    if (x >= r * step && x < r * step + across)
                        sums[r] = floats_fma(input, filter[x - r * step], sums[r]);
            }
        }
        if (in_registers)
            epilogue_tile(block, rows, column, sums, STRIP_PIXELS, 1, is_float16);
        else
            spill_tile(scratch->sums + column, row_stride, sums, STRIP_PIXELS, 1);
    }
}

#define WINDOW_LOOP(name, across, step)                                                                      \
    NEVER_INLINE void name(const gemm_block *block, const gemm_row *rows, bool in_registers) {               \
        list_sources(block, rows, across, step, row_of_zeros(block));                                        \
        if (IS_FLOAT16(block->grid))                                                                         \
            filter_runs(block, rows, in_registers, across, step, true);                                      \
        else                                                                                                 \
            filter_runs(block, rows, in_registers, across, step, false);                                     \
    }

WINDOW_LOOP(filter_any, 1, 1)
WINDOW_LOOP(filter_3_by_1, 3, 1)
WINDOW_LOOP(filter_3_by_2, 3, 2)
WINDOW_LOOP(filter_5_by_1, 5, 1)
WINDOW_LOOP(filter_5_by_2, 5, 2)
WINDOW_LOOP(filter_7_by_1, 7, 1)

ALWAYS_INLINE void filter_strip(const gemm_block *block, const gemm_row *rows, bool in_registers) {
    const gemm_row_axis *last = &block->grid->shape.rows[WINDOW_AXES];
    const index_t across = last->dilation == 1 && last->step <= 2 ? last->taps : 1;
    if (across == 3 && last->step == 1)
        filter_3_by_1(block, rows, in_registers);
    else if (across == 3)
        filter_3_by_2(block, rows, in_registers);
    else if (across == 5 && last->step == 1)
        filter_5_by_1(block, rows, in_registers);
    else if (across == 5)
        filter_5_by_2(block, rows, in_registers);
    else if (across == 7 && last->step == 1)
        filter_7_by_1(block, rows, in_registers);
    else
        filter_any(block, rows, in_registers);
}

/* For columns that are few, or lie apart. */
NEVER_INLINE void filter_lanes(const gemm_block *block, const gemm_row *rows, ptrdiff_t count) {
    const gemm_grid *grid = block->grid;
    gemm_scratch *scratch = block->scratch;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[GEMM_INPUT];
    list_sources(block, rows, 1, 1, row_of_zeros(block));
    for (ptrdiff_t r = 0; r < count; r++)
        for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
            floats sum = floats_splat(0.0F);
            for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++) {
                GLOBAL const uint8_t *from = scratch->path.sources[tap * STRIP_PIXELS + r];
                const floats input = from == row_of_zeros(block)
                                         ? floats_splat(0.0F)
                                         : load_lanes(from + column * stride, stride, block->columns - column,
                                                      IS_FLOAT16(grid));
                sum = floats_fma(input, scratch_load(scratch->weights + tap * grid->block_columns + column),
                                 sum);
            }
            scratch_store(scratch->sums + r * grid->block_columns + column, sum);
        }
}

ALWAYS_INLINE void depthwise_block(const gemm_block *block) {
    const bool runs = block->grid->input_in_place && block->columns >= FLOAT_LANES;
    stage_filters(block);
    for (strip_cursor strip = {0}; next_strip(block, &strip);) {
        const bool in_registers = EPILOGUE_IN_REGISTERS(block->grid) && runs && strip.count == STRIP_PIXELS;
        if (runs)
            filter_strip(block, strip.rows, in_registers);
        else
            filter_lanes(block, strip.rows, strip.count);
        if (!in_registers)
            epilogue_rows(block, strip.rows, strip.count, block->scratch->sums, 0);
    }
}

#endif
