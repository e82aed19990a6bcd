/* A GEMM in the desktop schedule. A work-group sums its tile from one stage of local memory, while the loads
 * for the other are under way. An item keeps ITEM_ROWS by ITEM_COLUMNS sums, in blocks of 4 by 4 that lie
 * apart, so that neighbouring items read neighbouring quads.
 *
 * A tile with too few sums for the group is split-K: SPLITS teams each take a part of every stage's depth,
 * and add their sums in a fixed order. */
#include "kernels/gemm/tile_operands.cl"

#define ITEMS_DOWN (TILE_HEIGHT / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_WIDTH / ITEM_COLUMNS)
#define TEAM (ITEMS_DOWN * ITEMS_ACROSS)
#define SPLITS (GROUP_SIZE / TEAM)
#define ITEM_QUADS (ITEM_COLUMNS / 4)
#define EACH_SUM EACH(r, ITEM_ROWS) EACH(q, ITEM_QUADS)

/* Planes hold a line of quads for each step. The skew spreads a transposing store over the banks. */
#define SKEW (TILE_DEPTH >= 32 ? 1 : 32 / TILE_DEPTH)
#define LINE_START(step, width) ((step) * ((width) / 4) + (step) / 4 * SKEW)
#define INPUT_PLANE LINE_START(TILE_DEPTH, TILE_HEIGHT)
#define STAGE (INPUT_PLANE + LINE_START(TILE_DEPTH, TILE_WIDTH))
/* In quads of float32. The stages' memory later serves split-K. */
#define BOTH_STAGES (2 * STAGE / (1 + FP16_SUMS))
#define LOCAL_QUADS (SPLITS > 1 && 4 * GROUP_SIZE > BOTH_STAGES ? 4 * GROUP_SIZE : BOTH_STAGES)

typedef struct loaded_quads {
    factors inputs[INPUT_LOADS], weights[WEIGHT_LOADS];
} loaded_quads;

#define LOAD_PACK(load, tensor, source)                                                                      \
    (source.count > 0 ? load(tensor, source.from, source.stride, source.count) : (factors)(0))

INLINE loaded_quads load_stage(TENSOR_PARAMETERS, const gemm_grid *grid, const group_tile *tile,
                               index_t start) {
    const depth_place at = locate_depth(grid, tile, start + PACK_OF(DEPTH_PACKS));
    loaded_quads quads;
    EACH(i, INPUT_LOADS) {
        const pack_source source = input_pack(grid, tile, i, at);
        quads.inputs[i] = LOAD_PACK(load_input, input, source);
    }
    EACH(i, WEIGHT_LOADS) {
        const pack_source source = weight_pack(grid, tile, i, start);
        quads.weights[i] = LOAD_PACK(load_weight_quad, weights, source);
    }
    return quads;
}

INLINE void store_transposed(__local factors *plane, int width, int load, factors quad) {
    __local factor *to =
        (__local factor *)(plane + LINE_START(PACK_OF(DEPTH_PACKS), width)) + LINE_OF(load, DEPTH_PACKS);
    if (HAS_LOAD(load, width, DEPTH_PACKS)) {
        to[0] = quad.x;
        to[width] = quad.y;
        to[2 * width] = quad.z;
        to[3 * width] = quad.w;
    }
}

INLINE void store_stage(__local factors *stage, loaded_quads quads) {
    EACH(i, INPUT_LOADS) {
        store_transposed(stage, TILE_HEIGHT, i, quads.inputs[i]);
    }
    EACH(i, WEIGHT_LOADS) {
        if (WEIGHTS_TRANSPOSED)
            store_transposed(stage + INPUT_PLANE, TILE_WIDTH, i, quads.weights[i]);
        else if (HAS_LOAD(i, WEIGHT_LINES, WEIGHT_PACKS))
            stage[INPUT_PLANE + LINE_START(LINE_OF(i, WEIGHT_PACKS), TILE_WIDTH) + ITEM % WEIGHT_PACKS] =
                quads.weights[i];
    }
}

#define ROW_OF(r, down) ((r) / 4 * 4 * ITEMS_DOWN + 4 * (down) + (r) % 4)
#define COLUMN_OF(q, across) (tile.first_column + 4 * ((q)*ITEMS_ACROSS + (across)))

__kernel TILE_GROUPS void gemm_local_tile(ARGUMENTS) {
    __local float4 memory[LOCAL_QUADS];
    __local row_offsets offsets[TILE_HEIGHT];
    __local factors *staged = (__local factors *)memory;
    const gemm_grid *grid = &parameters;
    OPEN_TILE(tile, offsets);
    /* Pairs of items share their weights, and pairs two apart their input. NVIDIA's cards then read a quad
     * from local memory in half the time. */
    const int split = SPLITS > 1 ? ITEM / TEAM : 0;
    const int across = ITEM / 2 % ITEMS_ACROSS;
    const int down = ITEM % TEAM / (2 * ITEMS_ACROSS) * 2 + ITEM % 2;
    const int own_input = LINE_START(split * (TILE_DEPTH / SPLITS), TILE_HEIGHT) + down;
    const int own_weights = INPUT_PLANE + LINE_START(split * (TILE_DEPTH / SPLITS), TILE_WIDTH) + across;

    float4 sums[ITEM_ROWS][ITEM_QUADS];
#if FP16_SUMS
    factors runs[ITEM_ROWS][ITEM_QUADS];
#else
#define runs sums
#endif
    EACH_SUM {
        sums[r][q] = 0;
        runs[r][q] = 0;
    }
    loaded_quads next = load_stage(TENSORS, grid, &tile, 0);
    int stage = 0;
    ROLLED
    for (index_t start = 0; start < tile.depth; start += TILE_DEPTH) {
        store_stage(staged + stage, next);
        /* Were these loads after the barrier, a compiler would put them off to save registers. */
        next = load_stage(TENSORS, grid, &tile, start + TILE_DEPTH);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(step, TILE_DEPTH / SPLITS) {
            factors values[ITEM_ROWS / 4], filters[ITEM_QUADS];
            EACH(i, ITEM_ROWS / 4) {
                values[i] = staged[stage + own_input + LINE_START(step, TILE_HEIGHT) + i * ITEMS_DOWN];
            }
            EACH(q, ITEM_QUADS) {
                filters[q] = staged[stage + own_weights + LINE_START(step, TILE_WIDTH) + q * ITEMS_ACROSS];
            }
            EACH_SUM {
                const factors quad = values[r / 4];
                runs[r][q] += (r % 4 == 0   ? quad.x
                               : r % 4 == 1 ? quad.y
                               : r % 4 == 2 ? quad.z
                                            : quad.w) *
                              filters[q];
            }
        }
#if FP16_SUMS
        EACH_SUM carry_run(sums[r][q], runs[r][q]);
#endif
        stage = STAGE - stage;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#if SPLITS > 1
    EACH(block, ITEM_ROWS / 4 * ITEM_QUADS) {
        const int r = block / ITEM_QUADS * 4;
        const int q = block % ITEM_QUADS;
        if (block > 0)
            barrier(CLK_LOCAL_MEM_FENCE);
        EACH(i, 4) {
            memory[(4 * split + i) * TEAM + down * ITEMS_ACROSS + across] = sums[r + i][q];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const index_t column = COLUMN_OF(q, ITEM % ITEMS_ACROSS);
        for (int own = ITEM; own < 4 * TEAM && column < grid->shape.columns; own += GROUP_SIZE) {
            const column_quad columns = open_columns(TENSORS, grid, &tile.view, column);
            float4 sum = memory[own];
            EACH(i, SPLITS - 1) {
                sum += memory[4 * (i + 1) * TEAM + own];
            }
            const int row = ROW_OF(r + own / TEAM, own % TEAM / ITEMS_ACROSS);
            if (tile.first_row + row >= grid->row_count)
                continue;
            if (has_overflowed(sum * 0.0F))
                redo_quad(TENSORS, grid, &tile.view, locate_flat_row(grid, tile.first_row + row), column);
            else
                epilogue_quad(residual, grid, &tile.view, offsets[row].output, offsets[row].residual,
                              &columns, sum);
        }
    }
#else
    float4 probe = 0;
    EACH(q, ITEM_QUADS) {
        if (COLUMN_OF(q, across) < grid->shape.columns) {
            const column_quad columns = open_columns(TENSORS, grid, &tile.view, COLUMN_OF(q, across));
#define OWN_ROW(r) ROW_OF(r, down)
#define OWN_SUM(r) sums[r][q]
            STORE_QUADS(ITEM_ROWS, columns, OWN_ROW, OWN_SUM);
            EACH(r, ITEM_ROWS) probe += sums[r][q] * 0.0F;
        }
    }
    ROLLED
    for (int i = 0; has_overflowed(probe) && i < ITEM_ROWS * ITEM_QUADS; i++) {
        const index_t flat = tile.first_row + ROW_OF(i / ITEM_QUADS, down);
        if (flat < grid->row_count && COLUMN_OF(i % ITEM_QUADS, across) < grid->shape.columns)
            redo_quad(TENSORS, grid, &tile.view, locate_flat_row(grid, flat),
                      COLUMN_OF(i % ITEM_QUADS, across));
    }
#endif
}
