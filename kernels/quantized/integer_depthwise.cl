/* An integer depthwise convolution, which goes through its windows as kernels/gemm/depthwise.cl does. The
 * bytes of an input's word belong to different sums, so a dot product is no use, and floats hold the sums
 * exactly. With INPUT_WORDS, every quad of the input is an aligned word. */
#define UNSIGNED_INPUT 1
#include "kernels/quantized/integer_epilogue.cl"

#define WINDOW_SPAN ((ITEM_ROWS - 1) * WINDOW_STEP + WINDOW_TAPS)

__kernel void gemm_integer_depthwise(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const item_tile tile = locate_item(grid, 0);
    if (tile.rows == 0)
        return;
    const gemm_view view = VIEW_OF_BATCH(ITEM_BATCH);
    const gemm_row row = locate_row(grid, tile.line, tile.first_row);
    const index_t stride = INPUT_WORDS ? 1 : grid->shape.column_strides[GEMM_INPUT];
    const index_t count = grid->shape.columns - tile.column;
    const index_t spacing = WINDOW_TAPS > 1 ? 1 : LAST_AXIS(grid).step;
    const index_t first_input = view.input + (row.input + tile.column * stride);
    const index_t header = view.weights + WEIGHT_COLUMN(grid->shape, tile.column);
    const float4 zero_points = read_zero_points(weights, header + TO_ZERO_POINT(tile.column));
    const uint padding = PADDING_WORD;

    float4 runs[ITEM_ROWS];
    EACH_ROW runs[r] = 0;
    ROLLED
    for (index_t t = 0; t < grid->tap_count; t += WINDOW_TAPS) {
        __global const gemm_tap *tap = view.taps + t;
        const index_t extent = line_is_inside(grid, &row, tap) ? LAST_AXIS(grid).extent : 0;
        const index_t first = row.corner[2] + (WINDOW_TAPS > 1 ? 0 : tap->shifts[2]);
        const index_t offset = first_input + tap->input;
        float4 filter[WINDOW_TAPS];
        EACH(i, WINDOW_TAPS) {
            const uint4 line = read_line(weights, header + FULL_HEADER_BYTES + ((t + i) >> 2) * LINE_BYTES);
            filter[i] = byte_of_each(line, (int)(t + i) & 3) - zero_points;
        }
        EACH(x, WINDOW_SPAN) {
            const bool is_inside = is_within(first + x * spacing, extent);
            const index_t from = offset + x * spacing * LAST_AXIS(grid).input_stride;
#if INPUT_WORDS
            const uint word = READ(uint, is_inside ? ADDRESS_OF(input, from) : ZEROS, 0);
#else
            const uint word = is_inside ? as_uint(READ_APART(uchar, input, from, stride, count)) : 0;
#endif
            const float4 value = convert_float4(as_uchar4(word ^ (is_inside ? INPUT_FLIP : padding)));
            EACH_ROW {
                if (x >= r * WINDOW_STEP && x < r * WINDOW_STEP + WINDOW_TAPS)
                    runs[r] += value * filter[x - r * WINDOW_STEP];
            }
        }
    }
    uint4 sums[ITEM_ROWS];
    EACH_ROW sums[r] = as_uint4(convert_int4(runs[r]));
    FINISH_ITEM(ITEM_BATCH, sums);
}
