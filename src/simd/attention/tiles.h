/* Attention with vectors along the queries. Both products are then one loop, and the softmax never looks
 * across lanes. */
#ifndef DLPRIM_SIMD_ATTENTION_TILES_H
#define DLPRIM_SIMD_ATTENTION_TILES_H

#include "simd/attention/block.h"

/* Transposes FLOAT_LANES squared, or adds that to `to`. Rows past `rows` repeat the last, and only `columns`
 * are written. */
NEVER_INLINE void transpose_square(const float *from, ptrdiff_t pitch, ptrdiff_t rows, float *to,
                                   ptrdiff_t to_pitch, ptrdiff_t columns, bool adds) {
    floats lines[FLOAT_LANES];
    UNROLLED
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        lines[i] = scratch_load(from + LEAST(i, rows - 1) * pitch);
    UNROLLED
    for (int32_t round = 0; round < LANE_BITS; round++) {
        floats next[FLOAT_LANES];
        UNROLLED
        for (ptrdiff_t i = 0; i < FLOAT_LANES / 2; i++) {
            next[i] = even_lanes(lines[2 * i], lines[2 * i + 1]);
            next[i + FLOAT_LANES / 2] = odd_lanes(lines[2 * i], lines[2 * i + 1]);
        }
        UNROLLED
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            lines[i] = next[i];
    }
    UNROLLED
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        if (i < columns)
            scratch_store(to + i * to_pitch,
                          adds ? m_add(scratch_load(to + i * to_pitch), lines[i]) : lines[i]);
}

/* From a row for each of the unit's queries to its tiles, which lie `tile_rows` apart. */
ALWAYS_INLINE void transpose_to_tiles(const attention_unit *unit, float_rows from, ptrdiff_t size,
                                      float *tiles, ptrdiff_t tile_rows, bool adds) {
    for (ptrdiff_t query = 0; query < unit->queries; query += FLOAT_LANES)
        for (ptrdiff_t i = 0; i < size; i += FLOAT_LANES)
            transpose_square(from.first + query * from.pitch + i, from.pitch, unit->queries - query,
                             LANE_IN(tiles, query, tile_rows) + i * QUERY_TILE, QUERY_TILE, size - i, adds);
}

/* Row r of `to` becomes the sum over j of a[r * across + j * along] times row j of `b`, plus `kept` times
 * what it was. */
typedef struct tile_product {
    const float *a, *b, *kept;
    ptrdiff_t across, along, rows, length;
    float *to;
} tile_product;

ALWAYS_INLINE void multiply_rows(const tile_product *product, ptrdiff_t first, ptrdiff_t lane,
                                 int32_t vectors) {
    const float *a[PRODUCT_ROWS];
    floats sums[PRODUCT_ROWS][TILE_VECTORS];
    UNROLLED
    for (int32_t r = 0; r < PRODUCT_ROWS; r++) {
        a[r] = product->a + LEAST(first + r, product->rows - 1) * product->across;
        UNROLLED
        for (int32_t v = 0; v < vectors; v++)
            sums[r][v] = floats_splat(0.0F);
    }
    const ptrdiff_t along = product->along;
    const float *b = product->b + lane;
    ptrdiff_t at = 0;
    for (const float *end = b + product->length * QUERY_TILE; b < end; at += along, b += QUERY_TILE) {
        floats row[TILE_VECTORS];
        UNROLLED
        for (int32_t v = 0; v < vectors; v++) {
            row[v] = scratch_load(b + (ptrdiff_t)v * FLOAT_LANES);
            keep_in_register(row[v]);
        }
        UNROLLED
        for (int32_t r = 0; r < PRODUCT_ROWS; r++) {
            UNROLLED
            for (int32_t v = 0; v < vectors; v++)
                sums[r][v] = floats_fma(floats_splat(a[r][at]), row[v], sums[r][v]);
        }
    }
    const float *kept = product->kept;
    float *tile = product->to + first * QUERY_TILE + lane;
    UNROLLED
    for (int32_t r = 0; r < PRODUCT_ROWS; r++) {
        UNROLLED
        for (int32_t v = 0; v < vectors; v++) {
            const ptrdiff_t own = (ptrdiff_t)v * FLOAT_LANES;
            float *to = tile + (ptrdiff_t)r * QUERY_TILE + own;
            scratch_store(to, kept ? floats_fma(scratch_load(to), scratch_load(kept + lane + own), sums[r][v])
                                   : sums[r][v]);
        }
    }
}

NEVER_INLINE void multiply_queries(const tile_product *product, ptrdiff_t queries) {
    for (ptrdiff_t first = 0; first < product->rows; first += PRODUCT_ROWS) {
        if (queries > QUERY_TILE - FLOAT_LANES)
            multiply_rows(product, first, 0, TILE_VECTORS);
        else
            for (ptrdiff_t lane = 0; lane < queries; lane += FLOAT_LANES)
                multiply_rows(product, first, lane, 1);
    }
}

/* Turns the scores of a vector of queries into their shares. */
ALWAYS_INLINE void soften(const attention_unit *unit, ptrdiff_t query, float *scores) {
    attention_scratch *scratch = unit->scratch;
    const ptrdiff_t keys = unit->keys;
    const floats before = scratch_load(scratch->peaks + query);
    floats peak = before;
    for (ptrdiff_t key = 0; key < keys; key += 2)
        peak = m_max(m_max(scratch_load(scores + key * QUERY_TILE),
                           scratch_load(scores + LEAST(key + 1, keys - 1) * QUERY_TILE)),
                     peak);
    const floats pivot = pivot_for(peak);
    floats total = m_splat(0.0F);
    for (ptrdiff_t key = 0; key < keys; key++) {
        const floats share = floats_exp_bounded(m_sub(scratch_load(scores + key * QUERY_TILE), pivot));
        scratch_store(scores + key * QUERY_TILE, share);
        total = m_add(total, share);
    }
    const floats kept = floats_exp_bounded(m_sub(before, pivot));
    scratch_store(scratch->peaks + query, peak);
    scratch_store(scratch->kept + query, kept);
    scratch_store(scratch->totals + query, m_fma(scratch_load(scratch->totals + query), kept, total));
}

ALWAYS_INLINE void mask_tiles(const attention_unit *unit) {
    float *scores = unit->scratch->shares;
    const bool is_shared = unit->shape->row_strides[ATTENTION_MASK] == 0;
    const float_rows mask =
        stage_rows(unit, ATTENTION_MASK, 0, is_shared ? 1 : unit->queries, unit->keys, true);
    if (!is_shared)
        transpose_to_tiles(unit, mask, unit->keys, scores, BLOCK_KEYS, true);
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
    for (ptrdiff_t query = 0; query < unit->queries; query += FLOAT_LANES)
        soften(unit, query, LANE_IN(scratch->shares, query, BLOCK_KEYS));
    /* They are read down their columns, so far rows would evict each other. */
    const bool are_close = unit->shape->row_strides[ATTENTION_VALUE] == (int64_t)4 * width;
    const float_rows values =
        stage_rows(unit, ATTENTION_VALUE, unit->first_key, unit->keys, width, are_close);
    for (ptrdiff_t first = 0; first < unit->queries; first += QUERY_TILE) {
        const tile_product product = {values.first,
                                      scratch->shares + first * BLOCK_KEYS,
                                      scratch->kept + first,
                                      1,
                                      values.pitch,
                                      width,
                                      unit->keys,
                                      scratch->sums + first * SUM_ROWS(unit)};
        multiply_queries(&product, unit->queries - first);
    }
}

#endif
