/* Attention on a processor, for one unit of queries. The keys come a block at a time, and the softmax is
 * online: whenever a query's largest score rises, its sums so far are scaled down to match. */
#ifndef DLPRIM_SIMD_ATTENTION_UNIT_H
#define DLPRIM_SIMD_ATTENTION_UNIT_H

#include "simd/attention/rows.h"
#include "simd/attention/tiles.h"

ALWAYS_INLINE bool has_few_queries(const attention_unit *unit) {
    return 2 * unit->queries < FLOAT_LANES;
}

NEVER_INLINE void open_unit(const attention_unit *unit, float scale) {
    attention_scratch *scratch = unit->scratch;
    const ptrdiff_t depth = (ptrdiff_t)unit->shape->depth;
    const ptrdiff_t width = (ptrdiff_t)unit->shape->width;
    const ptrdiff_t queries = unit->queries;
    const bool has_few = has_few_queries(unit);
    const ptrdiff_t tiled = (queries + QUERY_TILE - 1) / QUERY_TILE * QUERY_TILE;
    const float_rows given = stage_rows(unit, ATTENTION_QUERY, 0, queries, depth, true);
    for (ptrdiff_t query = 0; has_few && query < queries; query++)
        for (ptrdiff_t i = 0; i < depth; i += FLOAT_LANES)
            scratch_store(ROWS_OF(scratch->queries, query, depth) + i,
                          m_mul(scratch_load(given.first + query * given.pitch + i), m_splat(scale)));
    if (!has_few)
        transpose_to_tiles(unit, given, depth, scale, scratch->queries, depth, false);
    for (ptrdiff_t i = 0; i < UNIT_QUERIES; i += FLOAT_LANES) {
        scratch_store(scratch->peaks + i, m_splat(-INFINITY));
        scratch_store(scratch->totals + i, m_splat(0.0F));
    }
    /* The first block of keys overwrites the sums of tiles. */
    const ptrdiff_t zeros = has_few             ? queries * WHOLE_VECTORS(width)
                            : unit->end_key > 0 ? 0
                                                : tiled * SUM_ROWS(unit);
    for (ptrdiff_t i = 0; i < zeros; i += FLOAT_LANES)
        scratch_store(scratch->sums + i, m_splat(0.0F));
}

NEVER_INLINE void close_unit(const attention_unit *unit, float least_total) {
    attention_scratch *scratch = unit->scratch;
    const ptrdiff_t width = (ptrdiff_t)unit->shape->width;
    const ptrdiff_t stride = (ptrdiff_t)unit->shape->column_strides[ATTENTION_OUTPUT];
    const bool has_few = has_few_queries(unit);
    const bool is_fp16 = IS_FP16(unit->shape);
    for (ptrdiff_t query = 0; !has_few && query < unit->queries; query += FLOAT_LANES)
        for (ptrdiff_t i = 0; i < width; i += FLOAT_LANES)
            transpose_square(LANE_IN(scratch->sums, query, SUM_ROWS(unit)) + i * QUERY_TILE, QUERY_TILE,
                             width - i, m_splat(1.0F), ROWS_OF(scratch->staged, query, width) + i,
                             WHOLE_VECTORS(width), FLOAT_LANES, false);
    for (ptrdiff_t query = 0; query < unit->queries; query++) {
        const float *row = ROWS_OF(has_few ? scratch->sums : scratch->staged, query, width);
        const floats factor =
            m_splat(1.0F / (scratch->totals[query] < least_total ? least_total : scratch->totals[query]));
        GLOBAL uint8_t *to = address_in(unit, ATTENTION_OUTPUT, query, 0);
        for (ptrdiff_t i = 0; i < width; i += FLOAT_LANES)
            store_lanes(to + i * stride, stride, width - i, m_mul(scratch_load(row + i), factor), is_fp16);
    }
}

ALWAYS_INLINE void attend_unit(const attention_grid *grid, GLOBAL const index_t *starts,
                               GLOBAL uint8_t *const *operands, index_t number, attention_scratch *scratch) {
    const attention_shape *shape = &grid->shape;
    const index_t units_down = grid->units / shape->batch_count;
    const index_t first = number % units_down * UNIT_QUERIES;
    attention_unit unit = {shape,
                           scratch,
                           {0},
                           (ptrdiff_t)LEAST(shape->queries - first, UNIT_QUERIES),
                           (ptrdiff_t)(shape->first_sight + first),
                           0,
                           0,
                           0};
    for (int32_t i = 0; i < ATTENTION_OPERANDS; i++) {
        const index_t row = i == ATTENTION_KEY || i == ATTENTION_VALUE ? 0 : first * shape->row_strides[i];
        unit.operands[i] =
            operands[i] + (ptrdiff_t)(starts[number / units_down * ATTENTION_OPERANDS + i] + row);
    }
    unit.end_key = LEAST((ptrdiff_t)shape->keys, unit.first_sight + unit.queries - 1);
    open_unit(&unit, grid->numbers.scale);
    for (; unit.first_key < unit.end_key; unit.first_key += BLOCK_KEYS) {
        unit.keys = LEAST(unit.end_key - unit.first_key, BLOCK_KEYS);
        if (has_few_queries(&unit))
            attend_by_rows(&unit);
        else
            attend_by_tiles(&unit);
    }
    close_unit(&unit, grid->numbers.least_total);
}

#endif
