/* A GEMM with no local tiles: a work-item keeps ITEM_ROWS neighbours on the last axis by ITEM_QUADS quads
 * of columns in registers. Items run through block_columns such tiles across and then down, so that a
 * work-group shares both input and weights in the cache.
 *
 * With SPLIT_K above 1, for a job with few outputs, the SPLIT_K * block_columns items of a group share the
 * channels between them, and add their sums in local memory in a fixed order. */
#include "kernels/gemm/quads.cl"

#define EACH_ROW EACH(r, ITEM_ROWS)
#define EACH_QUAD EACH(q, ITEM_QUADS)

typedef struct register_tile {
    gemm_row row; /* the first */
    index_t rows, column, split;
    float4 sums[ITEM_ROWS][ITEM_QUADS];
#if FP16_SUMS
    factors runs[ITEM_ROWS][ITEM_QUADS];
#else
#define runs sums
#endif
} register_tile;

#if DEPTHWISE
/* The taps along the last axis come WINDOW_TAPS at a time. If that is more than 1, their dilation is 1 and
 * the step is WINDOW_STEP, and each input that the tile's windows share is loaded once. */
#define WINDOW_SPAN ((ITEM_ROWS - 1) * WINDOW_STEP + WINDOW_TAPS)

INLINE void sum_tile(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view, register_tile *tile) {
    const gemm_row_axis last = LAST_AXIS(grid);
    const index_t column = readable_column(grid, tile->column);
    const index_t stride = grid->shape.column_strides[GEMM_INPUT];
    const index_t spacing = WINDOW_TAPS > 1 ? 1 : last.step;
    const index_t filters = view->weights + WEIGHT_COLUMN(grid->shape, column);
    for (index_t t = 0; t < grid->tap_count; t += WINDOW_TAPS) {
        __global const gemm_tap *tap = view->taps + t;
        const bool inside = line_is_inside(grid, &tile->row, tap);
        const index_t first = tile->row.corner[2] + (WINDOW_TAPS > 1 ? 0 : tap->shifts[2]);
        const index_t offset = tile->row.input + tap->input + column * stride;
        float4 filter[WINDOW_TAPS];
        UNROLLED
        for (int i = 0; i < WINDOW_TAPS; i++)
            filter[i] = load_weights(grid, weights, filters + (tap->weights + i * last.tap_stride), column);
        UNROLLED
        for (int x = 0; x < WINDOW_SPAN; x++) {
            float4 value = 0;
            if (inside & is_within(first + x * spacing, last.extent))
                value = load_input(input, view->input + (offset + x * spacing * last.input_stride), stride,
                                   grid->shape.columns - column);
            EACH_ROW {
                if (x >= r * WINDOW_STEP && x < r * WINDOW_STEP + WINDOW_TAPS)
                    tile->sums[r][0] += value * filter[x - r * WINDOW_STEP];
            }
        }
    }
}
#else
INLINE void add_channel(const gemm_grid *grid, tensor_t weights, index_t filters, const index_t *columns,
                        const factor *values, register_tile *tile) {
    EACH_QUAD {
        const factors weight =
            load_weights(grid, weights, filters + columns[q], readable_column(grid, tile->column + 4 * q));
        EACH_ROW tile->runs[r][q] += values[r] * weight;
    }
}

INLINE void sum_tile(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view, register_tile *tile) {
    const gemm_row_axis last = LAST_AXIS(grid);
    const index_t channels = grid->shape.channels;
    const index_t channel_stride = INPUT_QUADS ? ELEMENT_BYTES : grid->shape.input_channel_stride;
    const index_t weight_stride = grid->shape.weight_channel_stride;
    const index_t row_stride = last.step * last.input_stride;
    const index_t first_input =
        tile->row.input + INPUT_COLUMN(grid->shape, readable_column(grid, tile->column));
    index_t columns[ITEM_QUADS];
    EACH_QUAD columns[q] = WEIGHT_COLUMN(grid->shape, readable_column(grid, tile->column + 4 * q));
    for (index_t t = 0; t < grid->tap_count; t++) {
        __global const gemm_tap *tap = view->taps + t;
        const bool line_inside = line_is_inside(grid, &tile->row, tap);
        const index_t offset = first_input + tap->input;
        const index_t filters = view->weights + tap->weights;
        bool inside[ITEM_ROWS];
        factor values[ITEM_ROWS];
        EACH_ROW inside[r] = line_inside & (r < tile->rows) &
                             is_within(tile->row.corner[2] + r * last.step + tap->shifts[2], last.extent);
        for (index_t c = 4 * tile->split; c + 4 <= channels; c += 4 * SPLIT_K) {
            factors quads[ITEM_ROWS];
            EACH_ROW quads[r] =
                inside[r] ? load_input(input, view->input + (offset + r * row_stride + c * channel_stride),
                                       channel_stride, 4)
                          : (factors)(0);
            UNROLLED
            for (int i = 0; i < 4; i++) {
                EACH_ROW values[r] = i == 0   ? quads[r].x
                                     : i == 1 ? quads[r].y
                                     : i == 2 ? quads[r].z
                                              : quads[r].w;
                add_channel(grid, weights, filters + (c + i) * weight_stride, columns, values, tile);
            }
#if FP16_SUMS
            if ((c + 4) % FP16_RUN == 0 || c + 4 == channels)
                EACH_ROW EACH_QUAD carry_run(tile->sums[r][q], tile->runs[r][q]);
#endif
        }
        for (index_t c = (channels & ~3) + tile->split; !INPUT_QUADS && c < channels; c += SPLIT_K) {
            EACH_ROW values[r] =
                inside[r] ? read_element(input, view->input + (offset + r * row_stride + c * channel_stride))
                          : 0.0F;
            add_channel(grid, weights, filters + c * weight_stride, columns, values, tile);
        }
    }
}
#endif

#if SPLIT_K > 1
__attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif
__kernel void
gemm_register_tile(ARGUMENTS) {
    const gemm_grid *grid = &parameters;
    const gemm_row_axis last = LAST_AXIS(grid);
    index_t rest = get_global_id(0);
    const index_t across = take_remainder(&rest, grid->by_block_columns);
    register_tile tile;
    tile.split = rest % SPLIT_K;
    rest /= SPLIT_K;
    index_t line = take_remainder(&rest, grid->by_row_blocks);
    tile.column =
        (take_remainder(&rest, grid->by_column_blocks) * grid->block_columns + across) * 4 * ITEM_QUADS;
    if (SPLIT_K == 1 && (rest >= grid->batch_count || tile.column >= grid->shape.columns))
        return;
    const gemm_view view = VIEW_OF_BATCH(rest);
    const index_t first = take_remainder(&line, grid->by_line_tiles) * ITEM_ROWS;
    tile.row = locate_row(grid, line, first);
    tile.rows = last.size - first;
    EACH_ROW EACH_QUAD {
        tile.sums[r][q] = 0;
        tile.runs[r][q] = 0;
    }
    sum_tile(TENSORS, grid, &view, &tile);

#if SPLIT_K > 1
    __local float4 parts[GROUP_SIZE];
    const int own = get_local_id(0);
    parts[own] = tile.sums[0][0];
    for (int distance = GROUP_SIZE / 2; distance >= GROUP_SIZE / SPLIT_K; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < distance)
            parts[own] += parts[own + distance];
    }
    tile.sums[0][0] = parts[own];
#endif
    EACH_QUAD {
        if (tile.split == 0 && tile.column + 4 * q < grid->shape.columns) {
            const column_quad quad = open_columns(TENSORS, grid, &view, tile.column + 4 * q);
            EACH_ROW {
                if (r < tile.rows)
                    epilogue_quad(residual, grid, &view, tile.row.output + r * last.output_stride,
                                  tile.row.residual + r * last.residual_stride, &quad, tile.sums[r][q]);
            }
        }
    }
    float4 probe = 0;
    EACH_ROW EACH_QUAD probe += tile.sums[r][q] * 0.0F;
    ROLLED
    for (int i = 0; has_overflowed(probe) && i < LEAST(tile.rows, ITEM_ROWS) * ITEM_QUADS; i++) {
        const gemm_row row = locate_row(grid, line, first + i / ITEM_QUADS);
        if (tile.column + i % ITEM_QUADS * 4 < grid->shape.columns)
            redo_quad(TENSORS, grid, &view, row, tile.column + i % ITEM_QUADS * 4);
    }
}
