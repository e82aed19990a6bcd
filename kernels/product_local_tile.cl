/* A product in the desktop schedule. A work-group sums a tile of outputs, TILE_DEPTH channels at a time, from
 * input and weights in local memory, while the loads of the next step are under way. Its items lie
 * ITEMS_ACROSS to a row, and each has ITEM_BLOCKS blocks of 4 by 4 sums, one below the other.
 *
 * The depth runs over taps and then channels, with a tap's channels rounded up to whole quads. */

#define ITEMS_DOWN (GROUP_SIZE / ITEMS_ACROSS)
#define ROW_QUADS (ITEMS_DOWN * ITEM_BLOCKS)
/* In a step, an item loads a quad of channels from one or two rows, and at most one quad of weights. */
#define ROWS_PER_LOAD (GROUP_SIZE * 4 / TILE_DEPTH)
#define INPUT_LOADS (4 * ROW_QUADS / ROWS_PER_LOAD)
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); i++)

typedef struct depth_cursor {
    index_t tap, channel;
} depth_cursor;

INLINE void advance(const product_grid *grid, depth_cursor *cursor, index_t steps) {
    const index_t padded = (grid->shape.channels + 3) & ~3;
    cursor->channel += steps;
    for (; cursor->channel >= padded && cursor->tap < grid->tap_count; cursor->tap++)
        cursor->channel -= padded;
}

INLINE factors fetch_input(const product_grid *grid, const product_view *view, const product_row *row,
                           depth_cursor at) {
    __global const product_tap *tap = view->taps + at.tap;
    const index_t stride = grid->shape.input_channel_stride;
    if (at.tap >= grid->tap_count || !tap_is_inside(grid, row, tap))
        return 0;
    return load_input(view->input + (row->input + tap->input + at.channel * stride), stride,
                      grid->shape.channels - at.channel);
}

INLINE factors fetch_weights(const product_grid *grid, const product_view *view, index_t column,
                             depth_cursor at) {
    if (at.tap >= grid->tap_count || at.channel >= grid->shape.channels)
        return 0;
    return load_weights(grid,
                        view->weights +
                            (view->taps[at.tap].weights + at.channel * grid->shape.weight_channel_stride +
                             WEIGHT_COLUMN(grid->shape, column)),
                        column);
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void product_local_tile(PRODUCT_BUFFERS,
                                                                                         PRODUCT_PLAN) {
    /* The input is transposed on its way in; the extra quad spreads those stores over the banks. */
    __local factors input_tile[TILE_DEPTH][ROW_QUADS + 1];
    __local factors weight_tile[TILE_DEPTH][ITEMS_ACROSS];
    const product_grid *grid = &parameters;
    const int across = get_local_id(0) % ITEMS_ACROSS;
    const int down = get_local_id(0) / ITEMS_ACROSS;
    const index_t group = get_global_id(0) / GROUP_SIZE;
    const index_t column = 4 * (group % grid->column_blocks * ITEMS_ACROSS + across);
    const index_t first_row = group / grid->column_blocks % grid->row_blocks * 4 * ROW_QUADS;
    const product_view view = VIEW_OF_BATCH(group / grid->column_blocks / grid->row_blocks);

    const int load_row = get_local_id(0) / (TILE_DEPTH / 4);
    const int load_channel = get_local_id(0) % (TILE_DEPTH / 4) * 4;
    const bool loads_weights = down < TILE_DEPTH;
    product_row rows[INPUT_LOADS];
    EACH(i, INPUT_LOADS) {
        rows[i] = locate_flat_row(grid, first_row + load_row + i * ROWS_PER_LOAD);
    }
    depth_cursor input_at = {0, 0};
    depth_cursor weights_at = {loads_weights ? 0 : grid->tap_count, 0};
    advance(grid, &input_at, load_channel);
    advance(grid, &weights_at, down);

    float4 sums[4 * ITEM_BLOCKS];
#if HALF_SUMS
    factors runs[4 * ITEM_BLOCKS];
#else
    float4 *const runs = sums;
#endif
    EACH(r, 4 * ITEM_BLOCKS) {
        sums[r] = 0;
        runs[r] = 0;
    }
    const index_t depth = grid->tap_count * ((grid->shape.channels + 3) & ~3);
    /* Each pass loads one step and sums the step before. */
    for (index_t start = 0; start < depth + TILE_DEPTH; start += TILE_DEPTH) {
        factors inputs[INPUT_LOADS];
        EACH(i, INPUT_LOADS) {
            inputs[i] = fetch_input(grid, &view, &rows[i], input_at);
        }
        const factors quad = fetch_weights(grid, &view, readable_column(grid, column), weights_at);
        advance(grid, &input_at, TILE_DEPTH);
        advance(grid, &weights_at, TILE_DEPTH);

#pragma unroll 4
        for (int k = start > 0 ? 0 : TILE_DEPTH; k < TILE_DEPTH; k++) {
            const factors weight = weight_tile[k][across];
            EACH(i, ITEM_BLOCKS) {
                const factors values = input_tile[k][down * ITEM_BLOCKS + i];
                runs[4 * i] += values.x * weight;
                runs[4 * i + 1] += values.y * weight;
                runs[4 * i + 2] += values.z * weight;
                runs[4 * i + 3] += values.w * weight;
            }
        }
#if HALF_SUMS
        EACH(r, 4 * ITEM_BLOCKS) {
            carry_run(sums[r], runs[r]);
        }
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(i, INPUT_LOADS) {
            const int row = load_row + i * ROWS_PER_LOAD;
            ((__local factor *)input_tile[load_channel])[row] = inputs[i].x;
            ((__local factor *)input_tile[load_channel + 1])[row] = inputs[i].y;
            ((__local factor *)input_tile[load_channel + 2])[row] = inputs[i].z;
            ((__local factor *)input_tile[load_channel + 3])[row] = inputs[i].w;
        }
        if (loads_weights)
            weight_tile[down][across] = quad;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (column >= grid->shape.columns)
        return;
    const column_quad columns = open_columns(grid, &view, column);
    const index_t own_row = first_row + 4 * ITEM_BLOCKS * down;
    float4 probe = 0;
    EACH(r, 4 * ITEM_BLOCKS) {
        const product_row row = locate_flat_row(grid, own_row + r);
        probe += sums[r] * 0.0F;
        if (own_row + r < grid->row_count)
            finish_quad(grid, &view, row.output, row.residual, &columns, sums[r]);
    }
    ROLLED
    for (int r = 0; has_overflowed(probe) && r < 4 * ITEM_BLOCKS && own_row + r < grid->row_count; r++) {
        const product_row row = locate_flat_row(grid, own_row + r);
        redo_quad(grid, &view, &row, column);
    }
}
