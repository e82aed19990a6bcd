/* A depthwise convolution on a GPU. The taps along the last axis come WINDOW_TAPS at a time. If that is more
 * than 1, their dilation is 1 and the step is WINDOW_STEP, and each input that the tile's windows share is
 * loaded once. With WIDE_WINDOW a line has more taps than that, and its last few come one at a time. */
#include "kernels/gemm/item_tile.cl"

#define ADD_TAPS(count)                                                                                      \
    do {                                                                                                     \
        factors filter[count];                                                                               \
        EACH(i, count) {                                                                                     \
            filter[i] = WEIGHT_QUAD(WEIGHT_CURSOR(first_weight + tap->weights) +                             \
                                        WEIGHT_DISTANCE(i * LAST_AXIS(grid).tap_stride),                     \
                                    tile.column);                                                            \
        }                                                                                                    \
        EACH(x, (ITEM_ROWS - 1) * WINDOW_STEP + count) {                                                     \
            const bool is_inside = is_within(first + x * spacing, extent);                                   \
            const input_cursor cursor =                                                                      \
                INPUT_CURSOR(offset + x * spacing * LAST_AXIS(grid).input_stride, is_inside);                \
            const factors value = INPUT_QUAD(cursor, is_inside, stride, COLUMNS_FROM(tile.column));          \
            EACH_ROW {                                                                                       \
                if (x >= r * WINDOW_STEP && x < r * WINDOW_STEP + count)                                     \
                    runs[r][0] += value * filter[x - r * WINDOW_STEP];                                       \
            }                                                                                                \
        }                                                                                                    \
        t += count;                                                                                          \
    } while (0)

/* No run is longer than FP16_RUN, if its last taps start within this many. */
#define RUN_STARTS (FP16_RUN - WINDOW_TAPS + 1)

__kernel void gemm_depthwise(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const item_tile tile = locate_item(grid, 0);
    if (tile.rows == 0)
        return;
    const gemm_view view = VIEW_OF_BATCH(get_global_id(2));
    const gemm_row row = locate_row(grid, tile.line, tile.first_row);
    const index_t stride = INPUT_QUADS ? ELEMENT_BYTES : grid->shape.column_strides[GEMM_INPUT];
    const index_t spacing = WINDOW_TAPS > 1 ? 1 : LAST_AXIS(grid).step;
    const index_t first_input = view.input + (row.input + tile.column * stride);
    const index_t first_weight = view.weights + WEIGHT_COLUMN(grid->shape, tile.column);

    float4 sums[ITEM_ROWS][1];
#if FP16_SUMS
    factors runs[ITEM_ROWS][1];
#else
#define runs sums
#endif
    EACH_ROW {
        sums[r][0] = 0;
        runs[r][0] = 0;
    }
    ROLLED
    for (index_t t = 0; t < grid->tap_count;) {
        ROLLED
        for (const index_t end = FP16_SUMS ? LEAST(t + RUN_STARTS, grid->tap_count) : grid->tap_count;
             t < end;) {
            __global const gemm_tap *tap = view.taps + t;
            const index_t extent = line_is_inside(grid, &row, tap) ? LAST_AXIS(grid).extent : 0;
            const index_t first = row.corner[2] + (WINDOW_TAPS > 1 && !WIDE_WINDOW ? 0 : tap->shifts[2]);
            const index_t offset = first_input + tap->input;
            if (WIDE_WINDOW && tap->shifts[2] + WINDOW_TAPS > LAST_AXIS(grid).taps)
                ADD_TAPS(1);
            else
                ADD_TAPS(WINDOW_TAPS);
            DROP_COLUMNS();
        }
#if FP16_SUMS
        EACH_ROW carry_run(sums[r][0], runs[r][0]);
#endif
    }
    STORE_ITEM((index_t)get_global_id(2));
}
