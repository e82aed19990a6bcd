/* A GEMM whose work-items each keep a tile in registers, and share operands only through the caches.
 *
 * The inner loop takes STEP adjacent channels, and has nothing but loads, multiply-adds and a cursor for each
 * row. A tap in the padding reads the zeros that end the table. Channels that are left over, or that lie
 * apart so that STEP is 0, go one at a time. FIXED_CHANNELS unrolls that for a picture's few.
 *
 * With SPLIT_K, a group's third axis shares out the channels, and its items add their sums in a fixed order.
 */
#include "kernels/gemm/item_tile.cl"

#if WEIGHTS_PACKED
#define WEIGHT_STRIDE (PANEL_COLUMNS * WEIGHT_BYTES)
#define QUAD_OFFSET(q) (4 * (q)*WEIGHT_BYTES)
#else
#define WEIGHT_STRIDE (grid->shape.weight_channel_stride)
#define QUAD_OFFSET(q)                                                                                       \
    ((readable_column(grid, column + 4 * (q)) - column) * grid->shape.column_strides[GEMM_WEIGHTS])
#endif

/* Quad `q` of the tile's columns, so many channels after the cursor's. With WEIGHT_PAIRS, one load gives
 * both. */
#if FP16_SUMS && WEIGHT_PAIRS
#define WEIGHTS_AT(cursor, channel, q) half_of(READ(half8, cursor, (channel)*WEIGHT_STRIDE), q)
#else
#define WEIGHTS_AT(cursor, channel, q)                                                                       \
    WEIGHT_QUAD(cursor + WEIGHT_DISTANCE((channel)*WEIGHT_STRIDE + QUAD_OFFSET(q)),                          \
                readable_column(grid, column + 4 * (q)))
#endif

#define NTH_SUM(i) sums[(i) / ITEM_QUADS][(i) % ITEM_QUADS]
#define half_of(both, which) ((which) ? (both).hi : (both).lo)

/* With WEIGHTS_TRANSPOSED, four channels of one column are adjacent instead. */
#define ADD_COLUMN(lane, place)                                                                              \
    {                                                                                                        \
        const index_t across =                                                                               \
            LEAST(place, grid->shape.columns - 1 - column) * grid->shape.column_strides[GEMM_WEIGHTS];       \
        const float4 weight = load_weight_quad(filters + across, 4 * part * WEIGHT_BYTES, WEIGHT_BYTES, 4);  \
        EACH_ROW EACH(i, 4) sums[r][0].lane += LANE_OF(values[r], i) * LANE_OF(weight, i);                   \
    }

/* Four adjacent channels, in the widest accesses that their alignment allows. */
#if INPUT_IMAGE
#define CHANNELS_AT(r, part) INPUT_QUAD(cursors[r] + part, is_inside[r], ELEMENT_BYTES, 4)
#elif FP16_SUMS && INPUT_ALIGNMENT == 8
#define CHANNELS_AT(r, part) half_of(READ(half8, cursors[r], part / 2 * 16), part % 2)
#elif !FLOAT16 && INPUT_ALIGNMENT == 2
#define CHANNELS_AT(r, part)                                                                                 \
    (float4)(READ(float2, cursors[r], 16 * part), READ(float2, cursors[r], 16 * part + 8))
#else
#define CHANNELS_AT(r, part) load_input(cursors[r], 4 * part * ELEMENT_BYTES, ELEMENT_BYTES, 4)
#endif

__kernel void gemm_register_tile(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const item_tile tile = locate_item(grid, 0);
    if (!SPLIT_K && tile.rows == 0)
        return;
    const int splits = SPLITS;
    const int split = SPLIT;
    const index_t batch = ITEM_BATCH;
    const gemm_view view = VIEW_OF_BATCH(batch);
    const gemm_row row = locate_row(grid, tile.line, tile.first_row);
    const index_t column = tile.column;
    const index_t channels = FIXED_CHANNELS ? FIXED_CHANNELS : grid->shape.channels;
    const index_t channel_stride = STEP ? ELEMENT_BYTES : grid->shape.input_channel_stride;
    const index_t stepped = STEP ? channels & -STEP : 0;
    /* The first split also takes what is left over. */
    const index_t span = SPLIT_K ? ((stepped + splits * STEP - 1) >> SPLIT_BITS) & -STEP : stepped;
    const index_t begin = split * span;
    const index_t length = LEAST(span, stepped - begin);
    const index_t row_stride = LAST_AXIS(grid).step * LAST_AXIS(grid).input_stride;
    const index_t first_input =
        view.input + (row.input + begin * ELEMENT_BYTES + (GROUPED ? INPUT_COLUMN(grid->shape, column) : 0));
    const index_t first_weight = view.weights + (WEIGHT_COLUMN(grid->shape, column) + begin * WEIGHT_STRIDE);

    float4 sums[ITEM_ROWS][ITEM_QUADS];
    EACH_SUM sums[r][q] = 0;
    ROLLED
    for (index_t t = 0; t < (WINDOWS ? grid->tap_count : 1); t++) {
        __global const gemm_tap *tap = view.taps + t;
        const bool is_line_inside = !WINDOWS || line_is_inside(grid, &row, tap);
        const index_t tap_input = first_input + (WINDOWS ? tap->input : 0);
        const index_t tap_weight = first_weight + (WINDOWS ? tap->weights : 0);
        /* A row past the end reads the padding, or the last row again. */
        bool is_inside[ITEM_ROWS];
        tensor_t inputs[ITEM_ROWS];
        input_cursor cursors[ITEM_ROWS];
        EACH_ROW {
            is_inside[r] = !WINDOWS || (is_line_inside &
                                        is_within(row.corner[2] + r * LAST_AXIS(grid).step + tap->shifts[2],
                                                  LAST_AXIS(grid).extent));
            const index_t own = WINDOWS ? r : LEAST(r, LAST_AXIS(grid).size - 1 - tile.first_row);
            inputs[r] = is_inside[r] ? ADDRESS_OF(input, tap_input + own * row_stride) : ZEROS;
            cursors[r] = INPUT_CURSOR(tap_input + own * row_stride, is_inside[r]);
        }
#if STEP
        weight_cursor filters = WEIGHT_CURSOR(tap_weight);
        ROLLED
        for (index_t left = length; left > 0; left -= STEP) {
#if FP16_SUMS
            factors runs[ITEM_ROWS][ITEM_QUADS];
#else
#define runs sums
#endif
            EACH(part, STEP / 4) {
                factors values[ITEM_ROWS];
                EACH_ROW values[r] = CHANNELS_AT(r, part);
#if WEIGHTS_TRANSPOSED
                ADD_COLUMN(x, 0) ADD_COLUMN(y, 1) ADD_COLUMN(z, 2) ADD_COLUMN(w, 3)
#else
                EACH(i, 4) EACH_QUAD {
                    const factors weight = WEIGHTS_AT(filters, 4 * part + i, q);
                    EACH_ROW runs[r][q] = FP16_SUMS && part + i == 0
                                              ? values[r].x * weight
                                              : LANE_OF(values[r], i) * weight + runs[r][q];
                }
#endif
            }
#if FP16_SUMS
            EACH_SUM sums[r][q] += convert_float4(runs[r][q]);
#endif
            DROP_COLUMNS();
            EACH_ROW cursors[r] += INPUT_DISTANCE(STEP * ELEMENT_BYTES);
            filters += WEIGHT_DISTANCE(STEP * WEIGHT_STRIDE);
        }
#endif
#if FIXED_CHANNELS
        EACH(c, FIXED_CHANNELS) {
#else
        ROLLED
        for (index_t c = stepped; HAS_TAIL && split == 0 && c < channels; c++) {
#endif
            float values[ITEM_ROWS];
            EACH_ROW values[r] = read_element(inputs[r], is_inside[r] ? c * channel_stride : 0);
            EACH_QUAD {
                const float4 weight =
                    WEIGHTS_TRANSPOSED
                        ? READ_SOME(read_weight, weights, tap_weight + c * WEIGHT_BYTES,
                                    grid->shape.column_strides[GEMM_WEIGHTS], COLUMNS_FROM(column))
                        : convert_float4(WEIGHTS_AT(WEIGHT_CURSOR(tap_weight), c, q));
                EACH_ROW sums[r][q] += values[r] * weight;
            }
            DROP_COLUMNS();
        }
    }

    DROP_COLUMNS();
    ADD_SPLITS(float4, ITEM_ROWS * ITEM_QUADS, NTH_SUM);
    STORE_ITEM(batch);
}
