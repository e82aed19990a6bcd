/* Depthwise convolution on a processor, after product_block_shared.h. A strip is STRIP_PIXELS neighbours on
 * the last axis. A table says where each of its inputs lies, in the tensor or in a row of zeros, and then
 * serves all of the block's columns. With the usual kernels, an input that the strip's windows share is
 * loaded once.
 */
#ifndef DLPRIM_PRIMITIVE_PRODUCT_DEPTHWISE_SHARED_H
#define DLPRIM_PRIMITIVE_PRODUCT_DEPTHWISE_SHARED_H

/* How many inputs a strip reads for `across` neighbouring taps. One tap at a time suits any step. */
#define WINDOW_SPAN(across, step) ((STRIP_PIXELS - 1) * (step) + (across))

/* A row of block_columns for each tap, so that a tile can start at any column. */
ALWAYS_INLINE void stage_filters(const product_block *block) {
    const product_grid *grid = block->grid;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[PRODUCT_WEIGHTS];
    const ptrdiff_t taps = (ptrdiff_t)grid->tap_count;
    const ptrdiff_t row_stride = (ptrdiff_t)grid->block_columns;
    for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
        GLOBAL const uint8_t *from = block->weights + WEIGHT_COLUMN(grid->shape, column);
        float *to = block->scratch->weights + column;
        for (ptrdiff_t tap = 0; tap < taps; tap++)
            scratch_store(to + tap * row_stride,
                          load_lanes(grid, from + block->taps[tap].weights, stride, block->columns - column));
    }
}

ALWAYS_INLINE void list_sources(const product_block *block, const product_row *row, ptrdiff_t across,
                                ptrdiff_t step) {
    const product_grid *grid = block->grid;
    const product_row_axis *axes = grid->shape.rows;
    const product_index spacing = across > 1 ? 1 : axes[WINDOW_AXES].step;
    const product_index extent = axes[WINDOW_AXES].extent;
    const product_index stride = spacing * axes[WINDOW_AXES].input_stride;
    const ptrdiff_t span = WINDOW_SPAN(across, step);
    GLOBAL const uint8_t *zeros = row_of_zeros(block);
    GLOBAL const uint8_t *input = block->input;
    GLOBAL const uint8_t **sources = block->scratch->path.sources;
    GLOBAL const product_tap *end = block->taps + grid->tap_count;
    for (GLOBAL const product_tap *tap = block->taps; tap < end; tap += across, sources += span) {
        const bool inside = is_within(row->corner[0] + tap->shifts[0], axes[1].extent) &&
                            is_within(row->corner[1] + tap->shifts[1], axes[2].extent);
        const product_index first = row->corner[2] + tap->shifts[2];
        const product_index offset = row->input + tap->input;
        if (inside && first >= 0 && first + (span - 1) * spacing < extent) {
            UNROLLED
            for (ptrdiff_t x = 0; x < span; x++)
                sources[x] = input + (offset + x * stride);
        } else {
            for (ptrdiff_t x = 0; x < span; x++)
                sources[x] =
                    inside && is_within(first + x * spacing, extent) ? input + (offset + x * stride) : zeros;
        }
    }
}

/* For runs of at least one vector. A last one that is not full steps back over the one before. */
ALWAYS_INLINE void filter_runs(const product_block *block, const product_row *rows, bool in_registers,
                               ptrdiff_t across, ptrdiff_t step, bool is_float16) {
    product_scratch *scratch = block->scratch;
    const ptrdiff_t row_stride = (ptrdiff_t)block->grid->block_columns;
    const ptrdiff_t taps = (ptrdiff_t)block->grid->tap_count;
    const ptrdiff_t last = block->columns - FLOAT_LANES;
    for (ptrdiff_t next = 0; next < last + FLOAT_LANES; next += FLOAT_LANES) {
        const ptrdiff_t column = LEAST(next, last);
        const float *weights = scratch->weights + column;
        GLOBAL const uint8_t **sources = scratch->path.sources;
        floats sums[STRIP_PIXELS];
        UNROLLED
        for (ptrdiff_t r = 0; r < STRIP_PIXELS; r++)
            sums[r] = floats_splat(0.0F);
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
            finish_tile(block, rows, column, sums, STRIP_PIXELS, 1, is_float16);
        else
            spill_tile(scratch->sums + column, row_stride, sums, STRIP_PIXELS, 1);
    }
}

#define WINDOW_LOOP(name, across, step)                                                                      \
    NEVER_INLINE void name(const product_block *block, const product_row *rows, bool in_registers) {         \
        list_sources(block, rows, across, step);                                                             \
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

ALWAYS_INLINE void filter_strip(const product_block *block, const product_row *rows, bool in_registers) {
    const product_row_axis *last = &block->grid->shape.rows[WINDOW_AXES];
    const product_index across = last->dilation == 1 && last->step <= 2 ? last->taps : 1;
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
NEVER_INLINE void filter_lanes(const product_block *block, const product_row *rows, ptrdiff_t count) {
    const product_grid *grid = block->grid;
    product_scratch *scratch = block->scratch;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[PRODUCT_INPUT];
    list_sources(block, rows, 1, 1);
    for (ptrdiff_t r = 0; r < count; r++)
        for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
            floats sum = floats_splat(0.0F);
            for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++) {
                GLOBAL const uint8_t *from = scratch->path.sources[tap * STRIP_PIXELS + r];
                const floats input =
                    from == row_of_zeros(block)
                        ? floats_splat(0.0F)
                        : load_lanes(grid, from + column * stride, stride, block->columns - column);
                sum = floats_fma(input, scratch_load(scratch->weights + tap * grid->block_columns + column),
                                 sum);
            }
            scratch_store(scratch->sums + r * grid->block_columns + column, sum);
        }
}

ALWAYS_INLINE void depthwise_block(const product_block *block) {
    const product_grid *grid = block->grid;
    const product_row_axis *last = &grid->shape.rows[WINDOW_AXES];
    const bool runs = grid->input_in_place && block->columns >= FLOAT_LANES;
    stage_filters(block);
    for (ptrdiff_t start = 0, length = 0; start < block->rows; start += length) {
        const product_row *line = block->scratch->rows + start;
        length =
            (ptrdiff_t)LEAST(block->rows - start, last->size - (line->corner[2] - last->first) / last->step);
        const ptrdiff_t count = LEAST(length, STRIP_PIXELS);
        const bool in_registers = FINISH_IN_REGISTERS(grid) && runs && count == STRIP_PIXELS;
        /* A line's last strip steps back too. */
        for (ptrdiff_t next = 0; next < length; next += STRIP_PIXELS) {
            const product_row *rows = line + LEAST(next, length - count);
            if (runs)
                filter_strip(block, rows, in_registers);
            else
                filter_lanes(block, rows, count);
            if (!in_registers)
                finish_rows(block, rows, count, block->scratch->sums, 0);
        }
    }
}

#endif
