/* Integer depthwise convolution on a processor, for what its dot products do not suit. It goes in strips, as
 * that of floats does. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_DEPTHWISE_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_DEPTHWISE_H

#include "backend/cpu/quantized/unpack.h"
#include "simd/gemm/strips.h"

_Static_assert((int32_t)STRIP_PIXELS <= INTEGER_ROWS, "a strip's sums fit in the scratch");

/* Unless the level has wrappers of its own, the sums are float32, which is exact for so few taps. */
#ifndef FILTER_LANES
#define FILTER_LANES FLOAT_LANES

typedef float filter_weight;
typedef floats filter_factors, filter_sums;

#define load_filter_weights floats_load
#define add_filter_products floats_fma
#define load_filter_halves(from, second, flip) ((void)(second), load_filter_levels(from, flip))

ALWAYS_INLINE void store_filter_weights(filter_weight *to, ints values) {
    floats_store(to, floats_from_ints(values));
}

ALWAYS_INLINE filter_factors load_filter_levels(const uint8_t *from, uint8_t flip) {
    return floats_from_ints(levels_load(from, flip));
}

ALWAYS_INLINE ints filter_totals(filter_sums sums, ptrdiff_t which) {
    (void)which;
    return floats_round(sums);
}
#endif

ALWAYS_INLINE filter_weight *filters_of(const integer_block *block) {
    return (filter_weight *)block->scratch->common.weights;
}

/* Where a vector of factors has two of sums, a shorter run of columns takes them as halves that overlap. */
ALWAYS_INLINE bool takes_halves(const gemm_block *block) {
    return FILTER_LANES > FLOAT_LANES && block->grid->shape.column_strides[GEMM_INPUT] == 1 &&
           block->columns >= FLOAT_LANES && block->columns < FILTER_LANES;
}

/* A row of the block's width for each tap. */
NEVER_INLINE void unpack_filters(const integer_block *block) {
    const gemm_grid *grid = block->block.grid;
    for (ptrdiff_t at = 0; at < block->width; at += FLOAT_LANES)
        for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++)
            store_filter_weights(filters_of(block) + tap * block->width + at,
                                 filter_values(block, tap, at) - ints_load(block->scratch->zero_points + at));
    for (ptrdiff_t tap = 0; takes_halves(&block->block) && tap < grid->tap_count; tap++) {
        filter_weight *row = filters_of(block) + tap * block->width;
        memmove(row + FLOAT_LANES, row + block->block.columns - FLOAT_LANES, FLOAT_LANES * sizeof *row);
    }
}

ALWAYS_INLINE void keep_filtered(integer_scratch *scratch, ptrdiff_t pixel, ptrdiff_t column,
                                 ptrdiff_t second, filter_sums sums) {
    UNROLLED
    for (ptrdiff_t v = 0; v < FILTER_LANES / FLOAT_LANES; v++, column += second)
        ints_store(scratch->sums + pixel * SUM_STRIDE + column,
                   wrapping_add(filter_totals(sums, v), ints_load(scratch->offsets + column)));
}

ALWAYS_INLINE filter_factors load_inputs(const uint8_t *from, bool in_halves, ptrdiff_t second,
                                         uint8_t flip) {
    return in_halves ? load_filter_halves(from, second, flip) : load_filter_levels(from, flip);
}

/* For runs of at least one vector, or of halves. A last vector that is not full steps back over the one
 * before. */
ALWAYS_INLINE void filter_bytes(const integer_block *block, ptrdiff_t across, ptrdiff_t step,
                                bool in_halves) {
    integer_scratch *scratch = block->scratch;
    const uint8_t flip = flip_of(block->work->steps.input_type);
    const ptrdiff_t taps = (ptrdiff_t)block->block.grid->tap_count;
    const ptrdiff_t last = in_halves ? 0 : block->block.columns - FILTER_LANES;
    const ptrdiff_t second = in_halves ? block->block.columns - FLOAT_LANES : FLOAT_LANES;
    const ptrdiff_t width = block->width;
    for (ptrdiff_t next = 0; next < last + FILTER_LANES; next += FILTER_LANES) {
        const ptrdiff_t column = LEAST(next, last);
        const filter_weight *weights = filters_of(block) + column;
        const uint8_t **sources = scratch->common.path.sources;
        filter_sums sums[STRIP_PIXELS];
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
            sums[r] = (filter_sums){0};
        for (ptrdiff_t tap = 0; tap < taps; tap += across, sources += WINDOW_SPAN(across, step)) {
            filter_factors filter[WIDEST_SHARED_WINDOW];
            UNROLLED
            for (ptrdiff_t i = 0; i < across; i++, weights += width)
                filter[i] = load_filter_weights(weights);
            filter_factors ahead = load_inputs(sources[0] + column, in_halves, second, flip);
            UNROLLED
            for (ptrdiff_t x = 0; x < WINDOW_SPAN(across, step); x++) {
                const filter_factors input = ahead;
                if (x + 1 < WINDOW_SPAN(across, step))
                    ahead = load_inputs(sources[x + 1] + column, in_halves, second, flip);
                UNROLLED
                for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
                    if (x >= r * step && x < r * step + across)
                        sums[r] = add_filter_products(input, filter[x - r * step], sums[r]);
            }
        }
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
            keep_filtered(scratch, r, column, second, sums[r]);
    }
}

#define BYTE_WINDOW_LOOP(name, across, step)                                                                 \
    NEVER_INLINE AS_WRITTEN void name(const integer_block *block, const gemm_row *rows) {                    \
        list_sources(&block->block, rows, across, step, block->scratch->strip);                              \
        if (takes_halves(&block->block))                                                                     \
            filter_bytes(block, across, step, true);                                                         \
        else                                                                                                 \
            filter_bytes(block, across, step, false);                                                        \
    }

BYTE_WINDOW_LOOP(filter_any_bytes, 1, 1)
BYTE_WINDOW_LOOP(filter_bytes_3_by_1, 3, 1)
BYTE_WINDOW_LOOP(filter_bytes_3_by_2, 3, 2)
BYTE_WINDOW_LOOP(filter_bytes_5_by_1, 5, 1)

/* For columns that are few, or lie apart. */
NEVER_INLINE void filter_byte_lanes(const integer_block *block, const gemm_row *rows, ptrdiff_t count) {
    const gemm_grid *grid = block->block.grid;
    integer_scratch *scratch = block->scratch;
    const uint8_t flip = flip_of(block->work->steps.input_type);
    list_sources(&block->block, rows, 1, 1, scratch->strip);
    for (ptrdiff_t r = 0; r < count; r++)
        for (ptrdiff_t column = 0; column < block->block.columns; column += FILTER_LANES) {
            filter_sums sum = {0};
            for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++) {
                const uint8_t *from = scratch->common.path.sources[tap * STRIP_PIXELS + r];
                const ptrdiff_t stride =
                    from == scratch->strip ? 0 : (ptrdiff_t)grid->shape.column_strides[GEMM_INPUT];
                uint8_t bytes[FILTER_LANES] = {0};
                for (ptrdiff_t i = 0; i < LEAST(block->block.columns - column, FILTER_LANES); i++)
                    bytes[i] = from[(column + i) * stride];
                sum = add_filter_products(
                    load_filter_levels(bytes, flip),
                    load_filter_weights(filters_of(block) + tap * block->width + column), sum);
            }
            keep_filtered(scratch, r, column, FLOAT_LANES, sum);
        }
}

ALWAYS_INLINE void integer_depthwise_block(const gemm_block *opened, const integer_work *work) {
    const int32_t zero_point = work->steps.input_zero_point;
    const integer_block block = open_integers(opened, work, zero_point + flip_of(work->steps.input_type));
    const gemm_shape *shape = &opened->grid->shape;
    const gemm_row_axis *last = &shape->rows[WINDOW_AXES];
    const index_t across = last->dilation == 1 ? last->taps : 1;
    memset(block.scratch->strip, zero_point, (size_t)block.width); /* what the padding reads */
    unpack_filters(&block);
    for (strip_cursor strip = {0}; next_strip(opened, &strip);) {
        if (shape->column_strides[GEMM_INPUT] != 1 || opened->columns < FLOAT_LANES)
            filter_byte_lanes(&block, strip.rows, strip.count);
        else if (across == 3 && last->step == 1)
            filter_bytes_3_by_1(&block, strip.rows);
        else if (across == 3 && last->step == 2)
            filter_bytes_3_by_2(&block, strip.rows);
        else if (across == 5 && last->step == 1)
            filter_bytes_5_by_1(&block, strip.rows);
        else
            filter_any_bytes(&block, strip.rows);
        const integer_result result = aim_result(&block, strip.rows, strip.count);
        round_kept_sums(&result, strip.count, block.width);
        finish_rows(&block, &result, strip.rows, strip.count);
    }
}

#endif
