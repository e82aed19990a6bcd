/* How a work-group finds its tile of TILE_HEIGHT by TILE_WIDTH outputs, and the operands of TILE_DEPTH steps
 * of their sums. Items load PACK elements at a time, along the depth or, for weights that are not
 * WEIGHTS_TRANSPOSED, along the columns.
 *
 * The depth runs over taps and then channels, with a tap's channels rounded up to whole packs. Only the last
 * WINDOWS axes have taps or padding. With WEIGHTS_IN_ORDER, the weights of all taps are one run of channels.
 */
#include "kernels/gemm/quads.cl"

#define ITEM ((int)get_local_id(0) & (GROUP_SIZE - 1))

#if MAX_REGISTERS
#define TILE_GROUPS
#else
#define TILE_GROUPS __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif

/* A plane of local memory has lines of `packs`. An item loads the same pack of every so many lines. */
#define DEPTH_PACKS (TILE_DEPTH / PACK)
#define PACK_OF(packs) (ITEM % (packs)*PACK)
#define LINE_OF(load, packs) (ITEM / (packs) + (load) * (GROUP_SIZE / (packs)))
#define LOADS_OF(lines, packs) (((lines) * (packs) + GROUP_SIZE - 1) / GROUP_SIZE)
#define HAS_LOAD(load, lines, packs) ((lines) * (packs) % GROUP_SIZE == 0 || LINE_OF(load, packs) < (lines))

#if WEIGHTS_TRANSPOSED
#define WEIGHT_LINES TILE_WIDTH
#define WEIGHT_PACKS DEPTH_PACKS
#else
#define WEIGHT_LINES TILE_DEPTH
#define WEIGHT_PACKS (TILE_WIDTH / PACK)
#endif
#define INPUT_LOADS LOADS_OF(TILE_HEIGHT, DEPTH_PACKS)
#define WEIGHT_LOADS LOADS_OF(WEIGHT_LINES, WEIGHT_PACKS)

typedef struct group_tile {
    gemm_view view;
    index_t first_row, first_column, depth;
    gemm_row rows[INPUT_LOADS]; /* those that this item loads */
} group_tile;

typedef struct row_offsets {
    index_t output, residual;
} row_offsets;

/* Also lists where the tile's rows go, for an epilogue that comes after a barrier. */
#define OPEN_TILE(tile, offsets)                                                                             \
    group_tile tile;                                                                                         \
    tile.first_column = (index_t)(get_global_id(0) / GROUP_SIZE) * TILE_WIDTH;                               \
    tile.first_row = (index_t)get_global_id(1) * TILE_HEIGHT;                                                \
    tile.view = VIEW_OF_BATCH(get_global_id(2));                                                             \
    locate_tile_rows(grid, &tile, offsets)

INLINE void locate_tile_rows(const gemm_grid *grid, group_tile *tile, __local row_offsets *offsets) {
    tile->depth = grid->tap_count * grid->by_channels.size;
    EACH(i, INPUT_LOADS) {
        tile->rows[i] = locate_flat_row(grid, tile->first_row + LINE_OF(i, DEPTH_PACKS));
    }
    for (int i = ITEM; i < TILE_HEIGHT; i += GROUP_SIZE) {
        const gemm_row row = locate_flat_row(grid, tile->first_row + i);
        offsets[i] = (row_offsets){row.output, row.residual};
    }
}

typedef struct depth_place {
    gemm_tap tap;
    index_t channel;
    index_t left; /* the channels from here on; none past the end */
} depth_place;

INLINE depth_place locate_depth(const gemm_grid *grid, const group_tile *tile, index_t step) {
    depth_place at;
    EACH(i, WINDOW_AXES) at.tap.shifts[i] = 0;
    at.tap.input = at.tap.weights = 0;
    at.channel = step;
    index_t tap = step;
    if (WINDOWS > 0)
        at.channel = take_remainder(&tap, grid->by_channels);
    EACH(i, WINDOWS) {
        const gemm_row_axis axis = grid->shape.rows[WINDOW_AXES - i];
        const index_t index = i + 1 < WINDOWS ? take_remainder(&tap, grid->by_taps[i % 2]) : tap;
        at.tap.shifts[WINDOW_AXES - 1 - i] = index * axis.dilation;
        at.tap.input += index * axis.dilation * axis.input_stride;
        at.tap.weights += index * axis.tap_stride;
    }
    at.left = WINDOWS == 0 || step < tile->depth ? grid->shape.channels - at.channel : 0;
    return at;
}

/* The first `count` elements exist, and the rest are 0. */
typedef struct pack_source {
    index_t from, stride, count;
} pack_source;

INLINE pack_source input_pack(const gemm_grid *grid, const group_tile *tile, int load, depth_place at) {
    const gemm_row row = tile->rows[load];
    const index_t stride = INPUT_ALIGNMENT > 1 ? ELEMENT_BYTES : grid->shape.input_channel_stride;
    bool is_inside = HAS_LOAD(load, TILE_HEIGHT, DEPTH_PACKS);
    EACH(i, WINDOWS) {
        const int axis = WINDOW_AXES - 1 - i;
        is_inside &= is_within(row.corner[axis] + at.tap.shifts[axis], grid->shape.rows[axis + 1].extent);
    }
    return (pack_source){tile->view.input + (row.input + (at.tap.input + at.channel * stride)), stride,
                         is_inside ? at.left : 0};
}

/* Columns past the last read that one instead, and are not stored. */
INLINE pack_source weight_pack(const gemm_grid *grid, const group_tile *tile, int load, index_t start) {
    const gemm_shape *shape = &grid->shape;
    const bool has_load = HAS_LOAD(load, WEIGHT_LINES, WEIGHT_PACKS);
#if WEIGHTS_TRANSPOSED
    const index_t column = LEAST(tile->first_column + LINE_OF(load, WEIGHT_PACKS), shape->columns - 1);
    const index_t step = start + PACK_OF(WEIGHT_PACKS);
    return (pack_source){tile->view.weights + (WEIGHT_COLUMN(*shape, column) + step * WEIGHT_BYTES),
                         WEIGHT_BYTES, has_load ? shape->channels - step : 0};
#else
    const index_t column = LEAST(tile->first_column + PACK_OF(WEIGHT_PACKS), (shape->columns - 1) & -PACK);
    const index_t step = start + LINE_OF(load, WEIGHT_PACKS);
    const depth_place at = locate_depth(grid, tile, step);
    const index_t offset = WEIGHTS_IN_ORDER ? step * shape->weight_channel_stride
                                            : at.tap.weights + at.channel * shape->weight_channel_stride;
    const bool exists = WEIGHTS_IN_ORDER && WINDOWS > 0 ? step < tile->depth : at.left > 0;
    return (pack_source){tile->view.weights + (WEIGHT_COLUMN(*shape, column) + offset),
                         shape->column_strides[GEMM_WEIGHTS],
                         has_load & exists ? shape->columns - column : 0};
#endif
}

/* The epilogue of `count` quads in the same columns, where ROW(i) and SUM(i) give each. No load may pass a
 * store, so the residuals are all asked for first. */
#define STORE_QUADS(count, columns, ROW, SUM)                                                                \
    do {                                                                                                     \
        float4 added[count];                                                                                 \
        EACH(i, count) added[i] = 0;                                                                         \
        if (HAS_RESIDUAL) {                                                                                  \
            EACH(i, count) {                                                                                 \
                const index_t row = offsets[ROW(i)].residual;                                                \
                added[i] =                                                                                   \
                    load_columns(grid, residual, tile.view.residual + row, GEMM_RESIDUAL, columns.column);   \
            }                                                                                                \
        }                                                                                                    \
        EACH(i, count) {                                                                                     \
            const float4 sum = SUM(i);                                                                       \
            const index_t row = offsets[ROW(i)].output;                                                      \
            if (tile.first_row + ROW(i) < grid->row_count)                                                   \
                store_quad(grid, &tile.view, row, &columns, sum, added[i]);                                  \
        }                                                                                                    \
    } while (0)
