/* Depthwise convolution on a processor. With the usual kernels, an input that
 * a strip's windows share is loaded once. */
#ifndef DLPRIM_SIMD_GEMM_DEPTHWISE_H
#define DLPRIM_SIMD_GEMM_DEPTHWISE_H

#include "simd/gemm/strips.h"

/* A 3x3 window of float32 is unrolled whole, but not where a driver would have to compile that, nor where
 * clang would then spill. */
#if defined(__OPENCL_VERSION__) || defined(ORDERS_LOOPS)
#define UNROLLS_SQUARES false
#else
#define UNROLLS_SQUARES true
#endif

typedef struct depthwise_strip {
    const gemm_row *rows;
    const gemm_row *listed; /* the first row of the strip whose sources are in the scratch, or NULL */
    bool in_registers, weights_in_place;
} depthwise_strip;

NEVER_INLINE void list_strip(const gemm_block *block, const gemm_row *rows, ptrdiff_t across,
                             ptrdiff_t step) {
    list_any_sources(block, rows, across, step, false, row_of_zeros(block));
}

/* Adds the products of `across` neighbouring taps. The inputs lie `shift` bytes from their sources. */
ALWAYS_INLINE void filter_line(GLOBAL const uint8_t *const *sources, ptrdiff_t shift, const float *weights,
                               ptrdiff_t tap_step, floats *sums, ptrdiff_t across, ptrdiff_t step,
                               bool is_float16) {
    floats filter[WIDEST_SHARED_WINDOW];
    UNROLLED
    for (ptrdiff_t i = 0; i < across; i++, weights += tap_step)
        filter[i] = scratch_load(weights);
    UNROLLED
    for (ptrdiff_t x = 0; x < WINDOW_SPAN(across, step); x++) {
        floats input = load_run(sources[x] + shift, is_float16);
        keep_in_register(input);
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
            if (x >= r * step && x < r * step + across)
                sums[r] = floats_fma(input, filter[x - r * step], sums[r]);
    }
}

/* For runs of at least one vector. A last one that is not full steps back over the one before. */
ALWAYS_INLINE void filter_runs(const gemm_block *block, const depthwise_strip *strip, ptrdiff_t across,
                               ptrdiff_t step, bool is_float16) {
    const gemm_row *rows = strip->rows;
    const ptrdiff_t moved = strip->listed ? rows->input - strip->listed->input : 0;
    gemm_scratch *scratch = block->scratch;
    const ptrdiff_t row_stride = (ptrdiff_t)block->grid->block_columns;
    const ptrdiff_t taps = (ptrdiff_t)block->grid->tap_count;
    const bool is_square = UNROLLS_SQUARES && across == 3 && !is_float16 && taps == 9;
    const bool in_place = CAN_READ_IN_PLACE && strip->weights_in_place;
    const float *filters = in_place ? IN_PLACE(block->weights) : scratch->weights;
    const ptrdiff_t tap_step = in_place ? PANEL_COLUMNS : row_stride;
    const ptrdiff_t panel_step = in_place ? (ptrdiff_t)block->grid->shape.panel_stride / 4 : PANEL_COLUMNS;
    const ptrdiff_t last = block->columns - FLOAT_LANES;
    for (ptrdiff_t next = 0; next < last + FLOAT_LANES; next += FLOAT_LANES) {
        const ptrdiff_t column = LEAST(next, last);
        const float *weights = filters + (column >> PANEL_BITS) * panel_step + (column & (PANEL_COLUMNS - 1));
        GLOBAL const uint8_t **sources = scratch->path.sources;
        floats sums[STRIP_PIXELS];
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++) {
            sums[r] = floats_splat(0.0F);
            if (across == 5) /* where GCC would copy a sum on every trip */
                keep_apart(sums[r]);
        }
        const ptrdiff_t shift = moved + column * (is_float16 ? 2 : 4);
        if (is_square) {
            UNROLLED
            for (ptrdiff_t y = 0; y < 3; y++)
                filter_line(sources + y * WINDOW_SPAN(across, step), shift, weights + y * across * tap_step,
                            tap_step, sums, across, step, is_float16);
        } else {
            for (ptrdiff_t tap = 0; tap < taps;
                 tap += across, sources += WINDOW_SPAN(across, step), weights += across * tap_step)
                filter_line(sources, shift, weights, tap_step, sums, across, step, is_float16);
        }
        if (strip->in_registers)
            epilogue_tile(block, rows, column, sums, STRIP_PIXELS, 1, is_float16);
        else
            spill_tile(scratch->sums + column, row_stride, sums, STRIP_PIXELS, 1);
    }
}

#define WINDOW_LOOP(name, across, step)                                                                      \
    NEVER_INLINE void name(const gemm_block *block, const depthwise_strip *strip) {                          \
        if (!strip->listed)                                                                                  \
            list_strip(block, strip->rows, across, step);                                                    \
        if (IS_FLOAT16(block->grid))                                                                         \
            filter_runs(block, strip, across, step, true);                                                   \
        else                                                                                                 \
            filter_runs(block, strip, across, step, false);                                                  \
    }

WINDOW_LOOP(filter_any, 1, 1)
WINDOW_LOOP(filter_3_by_1, 3, 1)
WINDOW_LOOP(filter_3_by_2, 3, 2)
WINDOW_LOOP(filter_5_by_1, 5, 1)
WINDOW_LOOP(filter_5_by_2, 5, 2)
WINDOW_LOOP(filter_7_by_1, 7, 1)

ALWAYS_INLINE void filter_strip(const gemm_block *block, const depthwise_strip *strip) {
    const gemm_row_axis *last = &block->grid->shape.rows[WINDOW_AXES];
    const index_t across = last->dilation == 1 && last->step <= 2 ? last->taps : 1;
    if (across == 3 && last->step == 1)
        filter_3_by_1(block, strip);
    else if (across == 3)
        filter_3_by_2(block, strip);
    else if (across == 5 && last->step == 1)
        filter_5_by_1(block, strip);
    else if (across == 5)
        filter_5_by_2(block, strip);
    else if (across == 7 && last->step == 1)
        filter_7_by_1(block, strip);
    else
        filter_any(block, strip);
}

/* For columns that are few, or lie apart. */
NEVER_INLINE void filter_lanes(const gemm_block *block, const gemm_row *rows, ptrdiff_t count) {
    const gemm_grid *grid = block->grid;
    gemm_scratch *scratch = block->scratch;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[GEMM_INPUT];
    list_strip(block, rows, 1, 1);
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
    const bool weights_in_place =
        CAN_READ_IN_PLACE && runs && block->grid->weights_in_place && block->columns % FLOAT_LANES == 0;
    if (!weights_in_place)
        stage_filters(block);
    const gemm_row *listed = 0;
    for (strip_cursor strip = {0}; next_strip(block, &strip);) {
        const bool in_registers = EPILOGUE_IN_REGISTERS(block->grid) && runs && strip.count == STRIP_PIXELS;
        /* Strips that read no padding share one list of sources. */
        const bool is_inside = strip.count == STRIP_PIXELS && !strip.rows[0].reads_padding &&
                               !strip.rows[STRIP_PIXELS - 1].reads_padding;
        const depthwise_strip own = {strip.rows, is_inside ? listed : 0, in_registers, weights_in_place};
        if (runs)
            filter_strip(block, &own);
        else
            filter_lanes(block, strip.rows, strip.count);
        if (!own.listed)
            listed = is_inside ? strip.rows : 0;
        if (!in_registers)
            epilogue_rows(block, strip.rows, strip.count, block->scratch->sums, 0);
    }
}

#endif
