/* Depthwise convolution on a processor, after product_block_shared.h. For a strip of TILE_ROWS pixels, a
 * table says where each tap reads: in the input, or in a row of zeros. It then serves all of the block's
 * columns. */
#ifndef DLPRIM_PRIMITIVE_PRODUCT_DEPTHWISE_SHARED_H
#define DLPRIM_PRIMITIVE_PRODUCT_DEPTHWISE_SHARED_H

ALWAYS_INLINE GLOBAL const uint8_t *row_of_zeros(const product_block *block) {
    return (GLOBAL const uint8_t *)(block->taps + block->grid->tap_count);
}

/* A row of block_columns for each tap, so that a tile can start at any column. */
ALWAYS_INLINE void stage_filters(const product_block *block) {
    const product_grid *grid = block->grid;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[PRODUCT_WEIGHTS];
    for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
        GLOBAL const uint8_t *from = block->weights + WEIGHT_COLUMN(grid->shape, column);
        for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++)
            scratch_store(block->scratch->weights + tap * grid->block_columns + column,
                          load_lanes(grid, from + block->taps[tap].weights, stride, block->columns - column));
    }
}

ALWAYS_INLINE void list_sources(const product_block *block, const product_row *rows) {
    const ptrdiff_t taps = (ptrdiff_t)block->grid->tap_count;
    GLOBAL const uint8_t *zeros = row_of_zeros(block);
    for (ptrdiff_t r = 0; r < TILE_ROWS; r++) {
        const product_row row = rows[r];
        GLOBAL const uint8_t *input = block->input;
        GLOBAL const product_tap *tap = block->taps;
        GLOBAL const uint8_t *(*sources)[TILE_ROWS] = block->scratch->path.sources;
        if (row.reads_padding)
            for (ptrdiff_t i = 0; i < taps; i++)
                sources[i][r] =
                    tap_is_inside(block->grid, &row, tap + i) ? input + (row.input + tap[i].input) : zeros;
        else
            for (ptrdiff_t i = 0; i < taps; i++)
                sources[i][r] = input + (row.input + tap[i].input);
    }
}

ALWAYS_INLINE void filter_tile(const product_block *block, const product_row *rows, ptrdiff_t column,
                               ptrdiff_t width, bool is_float16) {
    const product_grid *grid = block->grid;
    product_scratch *scratch = block->scratch;
    const ptrdiff_t height = TILE_ROWS;
    const ptrdiff_t bytes = is_float16 ? 2 : 4;
    const ptrdiff_t row_stride = (ptrdiff_t)grid->block_columns;
    const float *weights = scratch->weights + column;
    floats sums[TILE_SUMS];
    EACH_SUM(r, v) {
        sums[r * width + v] = floats_splat(0.0F);
    }
    for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++, weights += row_stride)
        EACH_SUM(r, v) {
            const floats input =
                load_run(scratch->path.sources[tap][r] + (column + v * FLOAT_LANES) * bytes, is_float16);
            sums[r * width + v] =
                floats_fma(input, scratch_load(weights + v * FLOAT_LANES), sums[r * width + v]);
        }
    if (!is_float16 && FINISH_IN_REGISTERS(grid))
        finish_tile(block, rows, column, sums, height, width);
    else
        spill_tile(scratch->sums + column, row_stride, sums, height, width);
}

/* For runs of at least one vector. A last one that is not full steps back over the one before. */
ALWAYS_INLINE void filter_runs(const product_block *block, const product_row *rows, bool is_float16) {
    const ptrdiff_t span = (ptrdiff_t)TILE_VECTORS * FLOAT_LANES;
    ptrdiff_t column = 0;
    for (; column + span <= block->columns; column += span)
        filter_tile(block, rows, column, TILE_VECTORS, is_float16);
    for (; column < block->columns; column += FLOAT_LANES)
        filter_tile(block, rows, LEAST(column, block->columns - FLOAT_LANES), 1, is_float16);
}

NEVER_INLINE void filter_lanes(const product_block *block, ptrdiff_t count) {
    const product_grid *grid = block->grid;
    product_scratch *scratch = block->scratch;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[PRODUCT_INPUT];
    for (ptrdiff_t r = 0; r < count; r++)
        for (ptrdiff_t column = 0; column < block->columns; column += FLOAT_LANES) {
            floats sum = floats_splat(0.0F);
            for (ptrdiff_t tap = 0; tap < grid->tap_count; tap++) {
                GLOBAL const uint8_t *from = scratch->path.sources[tap][r];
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
    const bool runs = grid->input_in_place && block->columns >= FLOAT_LANES;
    stage_filters(block);
    for (ptrdiff_t row = 0; row < block->rows; row += TILE_ROWS) {
        const product_row *rows = block->scratch->rows + row;
        const ptrdiff_t count = LEAST(block->rows - row, TILE_ROWS);
        list_sources(block, rows);
        if (!runs)
            filter_lanes(block, count);
        else if (IS_FLOAT16(grid))
            filter_runs(block, rows, true);
        else
            filter_runs(block, rows, false);
        if (!runs || !FINISH_IN_REGISTERS(grid))
            finish_rows(block, rows, count, block->scratch->sums, 0);
    }
}

#endif
