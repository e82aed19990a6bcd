/* Attention for so few queries that vectors along them would be mostly empty. These run along the features.
 */
#ifndef DLPRIM_SIMD_ATTENTION_ROWS_H
#define DLPRIM_SIMD_ATTENTION_ROWS_H

#include "simd/attention/block.h"

/* Turns one query's scores into its shares. */
ALWAYS_INLINE void soften_row(const attention_unit *unit, ptrdiff_t query, float *scores) {
    attention_scratch *scratch = unit->scratch;
    const float before = scratch->peaks[query];
    for (ptrdiff_t key = unit->keys; key < WHOLE_VECTORS(unit->keys); key++)
        scores[key] = -INFINITY;
    floats peak = m_splat(before);
    for (ptrdiff_t key = 0; key < unit->keys; key += FLOAT_LANES)
        peak = m_max(scratch_load(scores + key), peak);
    UNROLLED
    for (int32_t round = 0; round < LANE_BITS; round++)
        peak = m_max(even_lanes(peak, peak), odd_lanes(peak, peak));
    const floats pivot = pivot_for(peak);
    floats total = m_splat(0.0F);
    for (ptrdiff_t key = 0; key < unit->keys; key += FLOAT_LANES) {
        const floats share = floats_exp_bounded(m_sub(scratch_load(scores + key), pivot));
        scratch_store(scores + key, share);
        total = m_add(total, share);
    }
    /* The other lanes land on later queries, which then write their own. */
    scratch_store(scratch->kept + query, floats_exp_bounded(m_sub(m_splat(before), pivot)));
    scratch_store(scratch->staged, peak);
    scratch->peaks[query] = scratch->staged[0];
    scratch->totals[query] = scratch->totals[query] * scratch->kept[query] + floats_sum(total);
}

/* Lane i is the product of a query with key i, or with the last of `count`. */
ALWAYS_INLINE floats score_keys(const float *query, const float *keys, ptrdiff_t pitch, ptrdiff_t count,
                                ptrdiff_t depth) {
    floats sums[FLOAT_LANES];
    UNROLLED
    for (int32_t k = 0; k < FLOAT_LANES; k++) {
        const float *key = keys + LEAST(k, count - 1) * pitch;
        sums[k] = m_splat(0.0F);
        for (ptrdiff_t i = 0; i < depth; i += FLOAT_LANES)
            sums[k] = m_fma(scratch_load(query + i), scratch_load(key + i), sums[k]);
    }
    UNROLLED
    for (ptrdiff_t i = 0; i < FLOAT_LANES - 1; i++) {
        const floats a = sums[2 * i % FLOAT_LANES];
        const floats b = sums[(2 * i + 1) % FLOAT_LANES];
        sums[i] = m_add(even_lanes(a, b), odd_lanes(a, b));
    }
    return sums[FLOAT_LANES - 2];
}

/* The sum of `count` weighted rows, plus `kept` times what `sums` held. With `kept` their size is in whole
 * vectors, and without it at least one. */
NEVER_INLINE void weigh_rows(const float *weights, float_rows rows, ptrdiff_t count, ptrdiff_t size,
                             const float *kept, float *sums) {
    for (ptrdiff_t first = 0; first < size; first += (ptrdiff_t)ROW_SUMS * FLOAT_LANES) {
        ptrdiff_t places[ROW_SUMS];
        floats parts[ROW_SUMS];
        UNROLLED
        for (ptrdiff_t i = 0; i < ROW_SUMS; i++) {
            places[i] = LEAST(first + i * FLOAT_LANES, size - FLOAT_LANES);
            parts[i] = kept ? m_mul(scratch_load(sums + places[i]), m_splat(*kept)) : m_splat(0.0F);
        }
        for (ptrdiff_t row = 0; row < count; row++) {
            UNROLLED
            for (int32_t i = 0; i < ROW_SUMS; i++)
                parts[i] = m_fma(m_splat(weights[row]),
                                 scratch_load(rows.first + row * rows.pitch + places[i]), parts[i]);
        }
        UNROLLED
        for (int32_t i = 0; i < ROW_SUMS; i++)
            scratch_store(sums + places[i], parts[i]);
    }
}

ALWAYS_INLINE void score_rows(const attention_unit *unit) {
    const attention_shape *shape = unit->shape;
    attention_scratch *scratch = unit->scratch;
    const ptrdiff_t depth = (ptrdiff_t)shape->depth;
    if (is_transposed(unit, ATTENTION_KEY, unit->keys)) {
        const float_rows features = {IN_PLACE(address_in(unit, ATTENTION_KEY, unit->first_key, 0)),
                                     (ptrdiff_t)shape->column_strides[ATTENTION_KEY] / 4};
        for (ptrdiff_t query = 0; query < unit->queries; query++)
            weigh_rows(ROWS_OF(scratch->queries, query, depth), features, depth, unit->keys, 0,
                       scratch->shares + query * BLOCK_KEYS);
        return;
    }
    const float_rows keys = stage_rows(unit, ATTENTION_KEY, unit->first_key, unit->keys, depth, true);
    for (ptrdiff_t key = 0; key < unit->keys; key += FLOAT_LANES)
        for (ptrdiff_t query = 0; query < unit->queries; query++)
            scratch_store(scratch->shares + query * BLOCK_KEYS + key,
                          score_keys(ROWS_OF(scratch->queries, query, depth), keys.first + key * keys.pitch,
                                     keys.pitch, unit->keys - key, depth));
}

NEVER_INLINE void attend_by_rows(const attention_unit *unit) {
    const attention_shape *shape = unit->shape;
    attention_scratch *scratch = unit->scratch;
    score_rows(unit);
    for (ptrdiff_t query = 0; query < unit->queries; query++) {
        float *scores = scratch->shares + query * BLOCK_KEYS;
        const float *mask =
            shape->mask_bytes > 0 ? stage_rows(unit, ATTENTION_MASK, query, 1, unit->keys, true).first : 0;
        for (ptrdiff_t key = 0; mask && key < unit->keys; key += FLOAT_LANES)
            scratch_store(scores + key, m_add(scratch_load(scores + key), scratch_load(mask + key)));
        hide_later_keys(unit, query, scores, 1);
        soften_row(unit, query, scores);
    }
    const float_rows values =
        stage_rows(unit, ATTENTION_VALUE, unit->first_key, unit->keys, (ptrdiff_t)shape->width, true);
    for (ptrdiff_t query = 0; query < unit->queries; query++)
        weigh_rows(scratch->shares + query * BLOCK_KEYS, values, unit->keys, WHOLE_VECTORS(shape->width),
                   scratch->kept + query, ROWS_OF(scratch->sums, query, shape->width));
}

#endif
