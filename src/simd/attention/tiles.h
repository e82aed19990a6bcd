/* Attention with vectors along the queries. Both products are then one loop, and the softmax never looks
 * across lanes. */
#ifndef DLPRIM_SIMD_ATTENTION_TILES_H
#define DLPRIM_SIMD_ATTENTION_TILES_H

#include "simd/attention/block.h"

/* From a row for each of the unit's queries to its tiles, which lie `tile_rows` apart. */
ALWAYS_INLINE void transpose_to_tiles(const attention_unit *unit, float_rows from, ptrdiff_t size,
                                      float factor, float *tiles, ptrdiff_t tile_rows, bool adds) {
    for (ptrdiff_t query = 0; query < unit->queries; query += FLOAT_LANES)
        for (ptrdiff_t i = 0; i < size; i += FLOAT_LANES)
            transpose_square(from.first + query * from.pitch + i, from.pitch, unit->queries - query,
                             m_splat(factor), LANE_IN(tiles, query, tile_rows) + i * QUERY_TILE, QUERY_TILE,
                             size - i, adds);
}

/* Row r of `to` becomes the sum over j of a[r * across + j * along] times row j of `b`, plus `kept` times
 * what it was. */
typedef struct tile_product {
    const float *a, *b, *kept;
    ptrdiff_t across, along, rows, length;
    float *to;
} tile_product;

ALWAYS_INLINE void multiply_rows(const tile_product *product, ptrdiff_t first, int32_t rows,
                                 int32_t vectors) {
    const float *a[PRODUCT_ROWS];
    floats sums[PRODUCT_ROWS][TILE_VECTORS];
    UNROLLED
    for (int32_t r = 0; r < rows; r++) {
        a[r] = product->a + LEAST(first + r, product->rows - 1) * product->across;
        UNROLLED
        for (int32_t v = 0; v < vectors; v++) {
            sums[r][v] = floats_splat(0.0F);
            keep_apart(sums[r][v]);
        }
    }
    const ptrdiff_t along = product->along;
    const float *b = product->b;
    ptrdiff_t at = 0;
    for (const float *end = b + product->length * QUERY_TILE; b < end; at += along, b += QUERY_TILE) {
        floats row[TILE_VECTORS];
        float next = a[0][at]; /* a row ahead, for cores that run in order */
        UNROLLED
        for (int32_t v = 0; v < vectors; v++) {
            row[v] = scratch_load(b + (ptrdiff_t)v * FLOAT_LANES);
            keep_in_register(row[v]);
        }
        UNROLLED
        for (int32_t r = 0; r < rows; r++) {
            const float factor = next;
            if (r + 1 < rows)
                next = a[r + 1][at];
            UNROLLED
            for (int32_t v = 0; v < vectors; v++)
                sums[r][v] = floats_fma(floats_splat(factor), row[v], sums[r][v]);
        }
    }
    const float *kept = product->kept;
    float *tile = product->to + first * QUERY_TILE;
    UNROLLED
    for (int32_t r = 0; r < rows; r++) {
        UNROLLED
        for (int32_t v = 0; v < vectors; v++) {
            const ptrdiff_t own = (ptrdiff_t)v * FLOAT_LANES;
            float *to = tile + (ptrdiff_t)r * QUERY_TILE + own;
            scratch_store(to, kept ? floats_fma(scratch_load(to), scratch_load(kept + own), sums[r][v])
                                   : sums[r][v]);
        }
    }
}

NEVER_INLINE AS_WRITTEN void multiply_queries(const tile_product *product, ptrdiff_t queries) {
    const ptrdiff_t vectors = WHOLE_VECTORS(queries) / FLOAT_LANES;
    for (ptrdiff_t first = 0; first < product->rows;) {
        const ptrdiff_t left = product->rows - first;
        const bool ends =
            vectors >= TILE_VECTORS && (left <= FEWER_ROWS || left == (ptrdiff_t)2 * FEWER_ROWS);
        if (ends)
            multiply_rows(product, first, FEWER_ROWS, TILE_VECTORS);
        else if (vectors >= TILE_VECTORS)
            multiply_rows(product, first, PRODUCT_ROWS, TILE_VECTORS);
#if TILE_VECTORS == 4
        else if (vectors == 3)
            multiply_rows(product, first, PRODUCT_ROWS, 3);
        else if (vectors == 2)
            multiply_rows(product, first, PRODUCT_ROWS, 2);
#endif
        else
            multiply_rows(product, first, PRODUCT_ROWS, 1);
        first += ends ? FEWER_ROWS : PRODUCT_ROWS;
    }
}

/* Turns the scores of some vectors of queries, in one tile, into their shares. */
ALWAYS_INLINE void soften(const attention_unit *unit, ptrdiff_t query, int32_t vectors) {
    attention_scratch *scratch = unit->scratch;
    float *scores = LANE_IN(scratch->shares, query, BLOCK_KEYS);
    const float *end = scores + unit->keys * QUERY_TILE;
    floats peaks[TILE_VECTORS];
    floats pivots[TILE_VECTORS];
    floats totals[TILE_VECTORS];
    UNROLLED
    for (ptrdiff_t v = 0; v < vectors; v++)
        peaks[v] = scratch_load(scratch->peaks + query + v * FLOAT_LANES);
    for (const float *row = scores; row < end; row += QUERY_TILE) {
        UNROLLED
        for (ptrdiff_t v = 0; v < vectors; v++)
            peaks[v] = m_max(scratch_load(row + v * FLOAT_LANES), peaks[v]);
    }
    UNROLLED
    for (ptrdiff_t v = 0; v < vectors; v++) {
        const ptrdiff_t own = query + v * FLOAT_LANES;
        pivots[v] = pivot_for(peaks[v]);
        totals[v] = m_splat(0.0F);
        scratch_store(scratch->kept + own,
                      floats_exp_bounded(m_sub(scratch_load(scratch->peaks + own), pivots[v])));
        scratch_store(scratch->peaks + own, peaks[v]);
    }
    for (float *row = scores; row < end; row += QUERY_TILE) {
        UNROLLED
        for (ptrdiff_t v = 0; v < vectors; v++) {
            const floats share = floats_exp_bounded(m_sub(scratch_load(row + v * FLOAT_LANES), pivots[v]));
            scratch_store(row + v * FLOAT_LANES, share);
            totals[v] = m_add(totals[v], share);
        }
    }
    UNROLLED
    for (ptrdiff_t v = 0; v < vectors; v++) {
        const ptrdiff_t own = query + v * FLOAT_LANES;
        scratch_store(scratch->totals + own, m_fma(scratch_load(scratch->totals + own),
                                                   scratch_load(scratch->kept + own), totals[v]));
    }
}

NEVER_INLINE void soften_tiles(const attention_unit *unit) {
    ptrdiff_t query = 0;
    for (; unit->queries - query > QUERY_TILE - FLOAT_LANES; query += QUERY_TILE)
        soften(unit, query, TILE_VECTORS);
    for (; query < unit->queries; query += FLOAT_LANES)
        soften(unit, query, 1);
}

ALWAYS_INLINE void mask_tiles(const attention_unit *unit) {
    float *scores = unit->scratch->shares;
    const bool is_shared = unit->shape->row_strides[ATTENTION_MASK] == 0;
    const float_rows mask =
        stage_rows(unit, ATTENTION_MASK, 0, is_shared ? 1 : unit->queries, unit->keys, true);
    if (!is_shared)
        transpose_to_tiles(unit, mask, unit->keys, 1.0F, scores, BLOCK_KEYS, true);
    for (ptrdiff_t query = 0; is_shared && query < unit->queries; query += FLOAT_LANES) {
        float *score = LANE_IN(scores, query, BLOCK_KEYS);
        for (ptrdiff_t key = 0; key < unit->keys; key++, score += QUERY_TILE)
            scratch_store(score, m_add(scratch_load(score), m_splat(mask.first[key])));
    }
}

NEVER_INLINE void attend_by_tiles(const attention_unit *unit) {
    attention_scratch *scratch = unit->scratch;
    const ptrdiff_t depth = (ptrdiff_t)unit->shape->depth;
    const ptrdiff_t width = (ptrdiff_t)unit->shape->width;
    const float_rows keys = stage_rows(unit, ATTENTION_KEY, unit->first_key, unit->keys, depth, true);
    for (ptrdiff_t first = 0; first < unit->queries; first += QUERY_TILE) {
        const tile_product product = {
            keys.first, scratch->queries + first * depth,    0, keys.pitch, 1, unit->keys,
            depth,      scratch->shares + first * BLOCK_KEYS};
        multiply_queries(&product, unit->queries - first);
    }
    if (unit->shape->mask_bytes > 0)
        mask_tiles(unit);
    for (ptrdiff_t query = 0;
         query < unit->queries && unit->first_sight + query < unit->first_key + unit->keys; query++)
        hide_later_keys(unit, query, LANE_IN(scratch->shares, query, BLOCK_KEYS), QUERY_TILE);
    soften_tiles(unit);
    /* They are read down their columns, so far rows evict each other. A copy pays if several tiles read it.
     */
    const bool are_close = unit->shape->row_strides[ATTENTION_VALUE] == (int64_t)4 * width;
    const float_rows values = stage_rows(unit, ATTENTION_VALUE, unit->first_key, unit->keys, width,
                                         are_close || unit->queries <= QUERY_TILE);
    for (ptrdiff_t first = 0; first < unit->queries; first += QUERY_TILE) {
        const tile_product product = {values.first,
                                      scratch->shares + first * BLOCK_KEYS,
                                      unit->first_key > 0 ? scratch->kept + first : 0,
                                      1,
                                      values.pitch,
                                      width,
                                      unit->keys,
                                      scratch->sums + first * SUM_ROWS(unit)};
        multiply_queries(&product, unit->queries - first);
    }
}

#endif
