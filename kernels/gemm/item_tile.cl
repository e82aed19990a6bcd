/* How a work-item finds its tile of ITEM_ROWS neighbours on the last axis by ITEM_QUADS quads of columns, and
 * stores it. The launch's axes are the tiles across, the tiles down, and the batches. */
#include "kernels/gemm/quads.cl"

#define EACH_ROW EACH(r, ITEM_ROWS)
#define EACH_QUAD EACH(q, ITEM_QUADS)
#define EACH_SUM EACH_ROW EACH_QUAD

/* Each loop has this, because some compilers keep every lane of a vector that a loop carries. */
#ifdef FEW_COLUMNS
#define DROP_COLUMNS() EACH_SUM sums[r][q] = KEEP_COLUMNS(sums[r][q])
#else
#define DROP_COLUMNS()
#endif

/* Zeros follow the taps, from the next multiple of 16 bytes. */
#define ZEROS                                                                                                \
    ((tensor_t)table +                                                                                       \
     ((grid->batch_rank * (index_t)sizeof(gemm_batch) + grid->tap_count * (index_t)sizeof(gemm_tap) + 15) &  \
      -16))

#if FP16_SUMS
#define read_image_quad read_imageh
#else
#define read_image_quad read_imagef
#endif

/* The accessors. An operand may also come as an image of quads, through the texture cache. A cursor that is
 * not inside the input reads zeros. */
#if INPUT_IMAGE
typedef index_t input_cursor;
#define INPUT_CURSOR(offset, is_inside)                                                                      \
    ((is_inside) ? INPUT_DISTANCE(offset) : ZERO_OUTSIDE_IMAGES ? -grid->shape.channels : 0)
#define INPUT_DISTANCE(bytes) ((index_t)(bytes) >> (FLOAT16 ? 3 : 4))
#define INPUT_QUAD(cursor, is_inside, stride, count)                                                         \
    (ZERO_OUTSIDE_IMAGES || (is_inside) ? read_image_quad(input_image, cursor) : (factors)(0))
#else
typedef tensor_t input_cursor;
#define INPUT_CURSOR(offset, is_inside) ((is_inside) ? ADDRESS_OF(input, offset) : ZEROS)
#define INPUT_DISTANCE(bytes) (bytes)
#define INPUT_QUAD(cursor, is_inside, stride, count) load_input(cursor, 0, (is_inside) ? stride : 0, count)
#endif

#if WEIGHT_IMAGE
typedef index_t weight_cursor;
#define WEIGHT_CURSOR(offset) WEIGHT_DISTANCE(offset)
#define WEIGHT_DISTANCE(bytes) ((index_t)((uint)(bytes) / (4 * WEIGHT_BYTES)))
#define WEIGHT_QUAD(cursor, column) read_image_quad(weight_image, cursor)
#else
typedef tensor_t weight_cursor;
#define WEIGHT_CURSOR(offset) ADDRESS_OF(weights, offset)
#define WEIGHT_DISTANCE(bytes) (bytes)
#define WEIGHT_QUAD(cursor, column)                                                                          \
    load_weight_quad(cursor, 0, grid->shape.column_strides[GEMM_WEIGHTS], COLUMNS_FROM(column))
#endif

typedef struct item_tile {
    index_t line, first_row, rows, column;
} item_tile;

/* With STACKED_BATCHES, the second axis goes down one batch after another. They have one line each. */
INLINE index_t stacked_batch(const gemm_grid *grid) {
    index_t batch = (index_t)get_global_id(1);
    take_remainder(&batch, grid->by_line_tiles);
    return LEAST(batch, grid->batch_count - 1);
}

/* Items that round the launch up have no rows. With ONE_LINE, every row is on the last axis. */
INLINE item_tile locate_item(const gemm_grid *grid, index_t zero) {
#ifdef STACKED_BATCHES
    const index_t down = (index_t)get_global_id(1) + zero - stacked_batch(grid) * grid->row_blocks;
#else
    const index_t down = (index_t)get_global_id(1) + zero;
#endif
    index_t line = LEAST(down, grid->row_blocks - 1);
    item_tile tile;
    tile.first_row = (ONE_LINE ? line : take_remainder(&line, grid->by_line_tiles)) * ITEM_ROWS;
    tile.line = ONE_LINE ? 0 : line;
    tile.column = ((index_t)get_global_id(0) + zero) * (4 * ITEM_QUADS);
    tile.rows = down < grid->row_blocks && tile.column < grid->shape.columns
                    ? LAST_AXIS(grid).size - tile.first_row
                    : 0;
    tile.column = tile.rows > 0 ? tile.column : 0;
    return tile;
}

/* With SPLIT_K, the items along a group's third axis share a tile. ADD_SPLITS adds up the `count` vectors
 * that SUM names, in a fixed order, and only the first split goes on. */
#if SPLIT_K
#define SPLITS ((int)get_local_size(2))
#define SPLIT ((int)get_local_id(2))
#define ADD_SPLITS(type, count, SUM)                                                                         \
    __local type parts[count][GROUP_SIZE / 2];                                                               \
    const int layer = get_local_size(0) * get_local_size(1);                                                 \
    const int own = SPLIT * layer + get_local_id(1) * get_local_size(0) + get_local_id(0);                   \
    ROLLED                                                                                                   \
    for (int kept = SPLITS / 2 * layer; kept >= layer; kept /= 2) {                                          \
        if (own >= kept && own < 2 * kept)                                                                   \
            EACH(i, count) parts[i][own - kept] = SUM(i);                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                        \
        if (own < kept)                                                                                      \
            EACH(i, count) SUM(i) += parts[i][own];                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                        \
    }                                                                                                        \
    if (own >= layer)                                                                                        \
    return
#else
#define SPLITS 1
#define SPLIT 0
#define ADD_SPLITS(type, count, SUM)
#endif
#define SPLIT_BITS (SPLIT_K ? 31 - clz(SPLITS) : 0)
#ifdef STACKED_BATCHES
#define ITEM_BATCH stacked_batch(grid)
#else
#define ITEM_BATCH ((index_t)get_global_id(2) >> SPLIT_BITS)
#endif

INLINE void redo_item(TENSOR_PARAMETERS, const gemm_grid *grid, const gemm_view *view) {
    const item_tile tile = locate_item(grid, grid->zero);
    const index_t column = tile.column;
    ROLLED
    for (int i = 0; i < LEAST(tile.rows, ITEM_ROWS) * ITEM_QUADS; i++)
        if (column + i % ITEM_QUADS * 4 < grid->shape.columns)
            redo_quad(TENSORS, grid, view, locate_row(grid, tile.line, tile.first_row + i / ITEM_QUADS),
                      column + i % ITEM_QUADS * 4);
}

#define STORE_ROW(r, q)                                                                                      \
    if (r == 0 || r < tile.rows)                                                                             \
        epilogue_quad(residual, grid, &view, row.output + r * LAST_AXIS(grid).output_stride,                 \
                      row.residual + r * LAST_AXIS(grid).residual_stride, &quad, sums[r][q]);

#define STORE_COLUMNS(q)                                                                                     \
    if (q < ITEM_QUADS && (q == 0 || tile.column + 4 * q < grid->shape.columns)) {                           \
        const column_quad quad = open_columns(TENSORS, grid, &view, tile.column + 4 * q);                    \
        REPEAT(ITEM_ROWS, STORE_ROW, q % ITEM_QUADS)                                                         \
    }

/* Stores the item's `sums`. If they have overflowed in float16, they are taken again instead. With
 * FEW_REGISTERS, the item finds its place anew, so that this takes none during the loop. */
#define STORE_ITEM(batch)                                                                                    \
    do {                                                                                                     \
        const gemm_view view = FRESH_VIEW(batch, grid->zero);                                                \
        const item_tile tile = locate_item(grid, FEW_REGISTERS ? grid->zero : 0);                            \
        const gemm_row row = locate_row(grid, tile.line, tile.first_row);                                    \
        float4 probe = 0;                                                                                    \
        EACH_SUM probe += FP16_SUMS ? KEEP_COLUMNS(sums[r][q]) * 0.0F : 0.0F;                                \
        if (has_overflowed(probe)) {                                                                         \
            redo_item(TENSORS, grid, &view);                                                                 \
        } else if (tile.rows > 0) {                                                                          \
            STORE_COLUMNS(0)                                                                                 \
            STORE_COLUMNS(1)                                                                                 \
        }                                                                                                    \
    } while (0)
