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

#define ROW_IS_INSIDE(r, tap)                                                                                \
    (line_is_inside(grid, &row, tap) &                                                                       \
     is_within(row.corner[2] + (r)*LAST_AXIS(grid).step + (tap)->shifts[2], LAST_AXIS(grid).extent))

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
#if STEP_LINES
    const index_t begin = SPLIT * STEP_LINES;
    const index_t pace = SPLITS * STEP_LINES;
    ROLLED
    for (index_t t = 0; t < (ONE_LINE ? 1 : grid->tap_count); t++) {
        __global const gemm_tap *tap = view.taps + t;
        tensor_t cursors[ITEM_ROWS];
        uint keys[ITEM_ROWS];
        /* A row past the end reads the last row again. */
        EACH_ROW {
            const index_t own = LEAST(r, LAST_AXIS(grid).size - 1 - tile.first_row);
            const bool is_inside = ONE_LINE || ROW_IS_INSIDE(own, tap);
            const index_t from = first_input + (ONE_LINE ? 0 : tap->input) + own * row_stride + 4 * begin;
            cursors[r] = is_inside ? ADDRESS_OF(input, from) : ZEROS;
            keys[r] = is_inside ? INPUT_FLIP : padding;
        }
        tensor_t lines = ADDRESS_OF(weights, first_line + (t * (channels >> 2) + begin) * LINE_BYTES);
        ROLLED
        for (index_t left = (channels >> 2) - begin; left > 0;) {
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
        }
    }
#else
    __global const gemm_tap *tap = view.taps;
    tensor_t lines = ADDRESS_OF(weights, first_line);
    index_t channel = 0;
    ROLLED
    for (index_t left = grid->tap_count * channels; left > 0;) {
        const index_t end = DOT_FORM || left < 4 * RUN_LINES ? 0 : left - 4 * RUN_LINES;
        ROLLED
        for (; left > end; left -= 4, lines += LINE_BYTES) {
            EACH_ROW words[r] = 0;
            EACH(i, 4) {
                const index_t from = first_input + tap->input + channel * grid->shape.input_channel_stride;
                EACH_ROW {
                    const bool is_inside = ROW_IS_INSIDE(r, tap);
                    const uint byte =
                        is_inside ? READ(uchar, input, from + r * row_stride) : (padding ^ INPUT_FLIP) & 255;
                    words[r] |= byte << 8 * i;
                }
                /* The last byte is read again to fill the word. */
                channel += i + 1 < left;
                tap += channel == channels;
                channel = channel == channels ? 0 : channel;
            }
            EACH_ROW words[r] = (words[r] ^ INPUT_FLIP) & ~0U >> 8 * (4 - (int)LEAST(left, 4));
            add_products(sums, runs, row_sums, words, read_line(lines, 0));
        }
        end_run(sums, runs);
    }
#endif

    if (ZERO_POINTS) {
        const column_floats zero_points =
            read_zero_points(weights, first_line - FULL_HEADER_BYTES + TO_ZERO_POINT(tile.column));
        EACH_ROW sums[r] -= row_sums[r] * as_column_words(convert_column_ints(zero_points));
    }
    ADD_SPLITS(column_words, ITEM_ROWS, SUMS_OF_ROW);
    FINISH_ITEM(ITEM_BATCH, sums);
}
