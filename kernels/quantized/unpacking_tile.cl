/* A product of floats and weights of BITS bits, which are unpacked in registers. With one row it is a GEMV,
 * and scales each block's sum. With more, it scales the weights, and so needs no second set of sums.
 *
 * The inner loop takes STEP_LINES lines, and the input as aligned quads. If that is 0, it takes one line, and
 * elements at any stride. Only with ZERO_POINTS may the weights have any. With SPLIT_K, the items along a
 * group's third axis each take a span of the lines. */
#include "kernels/quantized/panels.cl"

#define LINE_VALUES WORD_VALUES(BITS)
#define PACE (STEP_LINES ? STEP_LINES : 1)
#define SCALES_SUMS (ITEM_ROWS == 1)
/* A half byte is converted as the top of a byte, which makes it this many times as large. */
#define GAIN (BITS == 4 ? 16.0F : 1.0F)

INLINE column_floats unpack(column_words line, int i) {
    return BITS == 8 ? byte_of_each(line, i) : byte_of_each(line << (i % 2 ? 0 : 4) & 0xF0F0F0F0U, i / 2);
}

#define ADD_CHANNEL(i, first)                                                                                \
    {                                                                                                        \
        const column_floats level = unpack(words, first + i) - zero_points;                                  \
        if (SCALES_SUMS)                                                                                     \
            block_sum += LANE_OF(values[0], i) * level;                                                      \
        else                                                                                                 \
            EACH_ROW sums[r] += LANE_OF(values[r], i) * (level * scales);                                    \
    }

/* Four channels, from value `first` of `words` on. They start so many channels after the cursors. */
#define ADD_QUAD(first, ahead)                                                                               \
    {                                                                                                        \
        float4 values[ITEM_ROWS];                                                                            \
        EACH_ROW values[r] = STEP_LINES ? read_aligned(input, cursors[r] + (ahead)*ELEMENT_BYTES)            \
                                        : read_elements(input, cursors[r], stride, left);                    \
        ADD_CHANNEL(0, first) ADD_CHANNEL(1, first) ADD_CHANNEL(2, first) ADD_CHANNEL(3, first)              \
    }

#define ADD_LINE(i, from)                                                                                    \
    {                                                                                                        \
        const column_words words = read_line(weights, from + i * LINE_BYTES);                                \
        ADD_QUAD(0, (LINE_VALUES * i))                                                                       \
        if (BITS == 4)                                                                                       \
            ADD_QUAD(4, (LINE_VALUES * i) + 4)                                                               \
    }

INLINE void store_rows(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view, const gemm_row *row,
                       index_t rows, index_t column, const column_floats *sums) {
    const column_quad quad = open_columns(TENSORS, grid, view, column);
    float4 waiting[ITEM_ROWS];
    EACH_ROW waiting[r] = sums[r].s0123;
    ROLLED
    for (int i = 0; i < LEAST(rows, ITEM_ROWS); i++) {
        epilogue_quad(residual, grid, view, row->output + i * LAST_AXIS(grid).output_stride,
                      row->residual + i * LAST_AXIS(grid).residual_stride, &quad, waiting[0]);
        EACH(r, ITEM_ROWS - 1) waiting[r] = waiting[r + 1];
    }
}

__kernel void gemm_unpacking_tile(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const item_tile tile = locate_item(grid, 0);
    if (!SPLIT_K && tile.rows == 0)
        return;
    const gemm_view view = VIEW_OF_BATCH(ITEM_BATCH);
    const gemm_row row = locate_row(grid, tile.line, tile.first_row);
    const index_t channels = grid->shape.channels;
    const index_t stride = STEP_LINES ? ELEMENT_BYTES : grid->shape.input_channel_stride;
    const index_t lines = (channels + LINE_VALUES - 1) / LINE_VALUES;
    const index_t span = ((lines + SPLITS * PACE - 1) >> SPLIT_BITS) & -PACE;
    const index_t end = LEAST((SPLIT + 1) * span, lines);
    index_t line = SPLIT * span;
    const index_t first_block = SPLIT_K && line > 0 ? (uint)line / (uint)format.block_lines : 0;
    index_t block_end = (first_block + 1) * format.block_lines;
    index_t header =
        view.weights + (WEIGHT_COLUMN(grid->shape, tile.column) + first_block * BLOCK_BYTES(format));
    index_t from = header + (format.header_bytes + (line - first_block * format.block_lines) * LINE_BYTES);

    column_floats sums[ITEM_ROWS];
    index_t cursors[ITEM_ROWS];
    EACH_ROW {
        /* A row past the end reads the last row again. */
        const index_t own = LEAST(r, LAST_AXIS(grid).size - 1 - tile.first_row);
        cursors[r] =
            view.input + (row.input + own * LAST_AXIS(grid).input_stride + line * LINE_VALUES * stride);
        sums[r] = 0;
    }
    ROLLED
    for (; line < end; block_end += format.block_lines, header = from, from += format.header_bytes) {
        const column_floats scales =
            as_column_floats(read_line(weights, header + HEADER_SCALES)) * (1 / GAIN);
        column_floats zero_points = 0;
        if (ZERO_POINTS && format.has_zero_points)
            zero_points = GAIN * read_zero_points(weights, header + TO_ZERO_POINT(tile.column));
        column_floats block_sum = 0;
        ROLLED
        for (const index_t stop = LEAST(block_end, end); line < stop; line += PACE) {
            index_t left =
                STEP_LINES ? LINE_VALUES + grid->zero : LEAST(LINE_VALUES, channels - line * LINE_VALUES);
#if SCALES_SUMS
            REPEAT(STEP_LINES, ADD_LINE, from)
            cursors[0] += PACE * LINE_VALUES * stride;
#else
            /* Unrolled, this would hold a whole line of every row's inputs in registers. Mesa ignores the
             * pragma, so the grid's zero hides the count. */
            ROLLED
            for (column_words words = read_line(weights, from); left > 0; left -= 4, words >>= 16) {
                ADD_QUAD(0, 0)
                EACH_ROW cursors[r] += 4 * stride;
            }
#endif
            from += PACE * LINE_BYTES;
        }
        if (SCALES_SUMS)
            sums[0] += block_sum * scales;
    }

    ADD_SPLITS(column_floats, ITEM_ROWS, SUMS_OF_ROW);
    const gemm_view fresh = FRESH_VIEW(ITEM_BATCH, grid->zero);
    const item_tile place = locate_item(grid, FEW_REGISTERS ? grid->zero : 0);
    const gemm_row first = locate_row(grid, place.line, place.first_row);
    FOR_EACH_QUAD(column, place, sums, store_rows(TENSORS, grid, &fresh, &first, place.rows, column, sums))
}
