/* An integer GEMM whose work-items each keep a tile in registers.
 *
 * The inner loop takes STEP_LINES aligned words of each row's channels. A tap in the padding reads the zeros
 * that end the table, and the `keys` that flip the other words make these the zero point. If STEP_LINES is 0,
 * each word is gathered from bytes at any strides, which may belong to several taps.
 *
 * Only with ZERO_POINTS may the weights have any, and each row's inputs are then summed too. With SPLIT_K,
 * the items along a group's third axis take the steps in turn. */
#include "kernels/quantized/products.cl"

#if STEP_LINES == 4
#define read_step(cursor) READ(uint4, cursor, 0)
#else
#define read_step(cursor) (uint4)(READ(uint, cursor, 0))
#endif

__kernel void gemm_integer_tile(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const item_tile tile = locate_item(grid, 0);
    if (!SPLIT_K && tile.rows == 0)
        return;
    const gemm_view view = VIEW_OF_BATCH(ITEM_BATCH);
    const gemm_row row = locate_row(grid, tile.line, tile.first_row);
    const index_t channels = grid->shape.channels;
    const index_t row_stride = LAST_AXIS(grid).step * LAST_AXIS(grid).input_stride;
    const index_t first_input = view.input + row.input;
    const index_t first_line = view.weights + (WEIGHT_COLUMN(grid->shape, tile.column) + FULL_HEADER_BYTES);
    const uint padding = PADDING_WORD;

    column_words sums[ITEM_ROWS];
    column_floats runs[ITEM_ROWS];
    uint row_sums[ITEM_ROWS], words[ITEM_ROWS];
    EACH_ROW {
        sums[r] = 0;
        runs[r] = 0;
        row_sums[r] = 0;
    }
    const index_t begin = SPLIT * STEP_LINES;
#if !STEP_LINES
    tensor_t lines = ADDRESS_OF(weights, first_line);
    index_t gathered = 0;
    EACH_ROW words[r] = 0;
#endif
    ROLLED
    for (index_t t = 0; t < (ONE_LINE ? 1 : grid->tap_count); t++) {
        __global const gemm_tap *tap = view.taps + t;
        const bool is_line_inside = ONE_LINE || line_is_inside(grid, &row, tap);
        bool is_inside[ITEM_ROWS];
        tensor_t cursors[ITEM_ROWS];
        uint keys[ITEM_ROWS];
        /* A row past the end reads the last row again. */
        EACH_ROW {
            const index_t own = LEAST(r, LAST_AXIS(grid).size - 1 - tile.first_row);
            const index_t from = first_input + (ONE_LINE ? 0 : tap->input) + own * row_stride + 4 * begin;
            is_inside[r] = ONE_LINE || (is_line_inside &
                                        is_within(row.corner[2] + own * LAST_AXIS(grid).step + tap->shifts[2],
                                                  LAST_AXIS(grid).extent));
            cursors[r] = is_inside[r] ? ADDRESS_OF(input, from) : ZEROS;
            keys[r] = is_inside[r] ? INPUT_FLIP : padding;
        }
#if STEP_LINES
        const index_t pace = SPLITS * STEP_LINES;
        tensor_t lines = ADDRESS_OF(weights, first_line + (t * (channels >> 2) + begin) * LINE_BYTES);
        index_t left = (channels >> 2) - begin;
        do {
            const index_t end = DOT_FORM || left < RUN_LINES * SPLITS ? 0 : left - RUN_LINES * SPLITS;
            ROLLED
            for (; left > end; left -= pace, lines += pace * LINE_BYTES) {
                uint4 step[ITEM_ROWS];
                EACH_ROW {
                    step[r] = read_step(cursors[r]);
                    cursors[r] += 4 * pace;
                }
                EACH(i, STEP_LINES) {
                    EACH_ROW words[r] = LANE_OF(step[r], i) ^ keys[r];
                    add_products(sums, runs, row_sums, words, read_line(lines, i * LINE_BYTES));
                }
            }
            end_run(sums, runs);
        } while (!DOT_FORM && left > 0);
#else
        ROLLED
        for (index_t c = 0; c < channels; c++) {
            const index_t at = c * grid->shape.input_channel_stride;
            EACH_ROW words[r] |= (READ(uchar, cursors[r], is_inside[r] ? at : 0) ^ keys[r] & 255)
                                 << 8 * (int)(gathered & 3);
            const bool is_last = ++gathered == grid->tap_count * channels;
            if ((gathered & 3) != 0 && !is_last)
                continue;
            add_products(sums, runs, row_sums, words, read_line(lines, 0));
            EACH_ROW words[r] = 0;
            lines += LINE_BYTES;
            if (is_last || (gathered & (4 * RUN_LINES - 1)) == 0)
                end_run(sums, runs);
        }
#endif
    }

    if (ZERO_POINTS) {
        const column_floats zero_points =
            read_zero_points(weights, first_line - FULL_HEADER_BYTES + TO_ZERO_POINT(tile.column));
        EACH_ROW sums[r] -= row_sums[r] * as_column_words(convert_column_ints(zero_points));
    }
    ADD_SPLITS(column_words, ITEM_ROWS, SUMS_OF_ROW);
    FINISH_ITEM(ITEM_BATCH, sums);
}
