/* What each float reduction does with a unit, on any device. This file is both C and OpenCL C, and comes
 * after simd/reduce/passes.h or kernels/reduce/passes.cl.
 *
 * The workspace has three planes of floats for each piece, with one float for each row, and then three for
 * the merged state. */
#ifndef DLPRIM_SIMD_REDUCE_STEPS_H
#define DLPRIM_SIMD_REDUCE_STEPS_H

#ifndef __OPENCL_VERSION__
#include "simd/reduce/passes.h"
#endif

enum {
    PLANE_PIVOT,
    PLANE_FIRST,
    PLANE_SECOND,
    STATE_PLANES,
};

/* A program has its family and phase built in. The CPU back end has them all, and saves room instead. */
#ifdef FAMILY
#define FAMILY_OF(grid) FAMILY
#define PHASE_OF(grid) PHASE
#define BRIEF_PASS ALWAYS_INLINE
#else
#define FAMILY_OF(grid) ((grid)->family)
#define PHASE_OF(grid) ((grid)->phase)
#define BRIEF_PASS SLOW_PATH
#endif

/* The others fold only once, and their state is its first plane. */
#define HAS_PIVOT(grid) (FAMILY_OF(grid) != FAMILY_FOLD && FAMILY_OF(grid) != FAMILY_SCAN)
#define ROWS_IN(tile, v) LANES_OF((tile)->rows - (v)*FLOAT_LANES)

ALWAYS_INLINE GLOBAL uint8_t *state_address(const reduce_work *work, index_t piece, int32_t plane,
                                            index_t row) {
    return work->workspace + 4 * ((piece * STATE_PLANES + plane) * work->grid.rows + row);
}

/* While merging, a tile's rows are whole groups of siblings. */
ALWAYS_INLINE index_t siblings_of(const reduce_grid *grid) {
    return FAMILY_OF(grid) == FAMILY_NORMALIZE && PHASE_OF(grid) == PHASE_MERGE ? grid->siblings : 1;
}

ALWAYS_INLINE m_floats load_state(const reduce_work *work, const reduce_tile *tile, index_t v, index_t piece,
                                  int32_t plane, index_t sibling) {
    const index_t siblings = siblings_of(&work->grid);
    const index_t row = (tile->first_row + v * FLOAT_LANES) * siblings + sibling;
    return lanes_load(state_address(work, piece, plane, row), 4 * siblings, ROWS_IN(tile, v), 4);
}

BRIEF_PASS void store_state(const reduce_work *work, const reduce_tile *tile, index_t piece,
                            const tile_state *state) {
    const index_t siblings = siblings_of(&work->grid);
    EACH_VECTOR(tile)
    for (index_t sibling = 0; sibling < siblings; sibling++)
        for (int32_t plane = 0; plane < STATE_PLANES; plane++) {
            if (!HAS_PIVOT(&work->grid) && plane != PLANE_FIRST)
                continue;
            const index_t row = (tile->first_row + v * FLOAT_LANES) * siblings + sibling;
            const m_floats total = plane == PLANE_FIRST ? state->totals[v].first : state->totals[v].second;
            lanes_scatter(state_address(work, piece, plane, row), 4 * siblings, ROWS_IN(tile, v), 4,
                          plane == PLANE_PIVOT ? state->pivots[v] : total);
        }
}

/* What one stored piece adds to a fold about `pivot`. */
ALWAYS_INLINE fold_pair piece_fold(reduce_term term, const reduce_work *work, const reduce_tile *tile,
                                   index_t v, index_t piece, index_t sibling, m_floats pivot) {
    const reduce_grid *grid = &work->grid;
    const bool has_pivot = HAS_PIVOT(grid);
    const m_floats own = load_state(work, tile, v, piece, has_pivot ? PLANE_PIVOT : PLANE_FIRST, sibling);
    const m_floats count =
        m_splat((float)LEAST(grid->piece_length, grid->length - piece * grid->piece_length));
    const m_floats shift = m_sub(own, pivot);
    fold_pair fold = {own, m_splat(0.0F)};
    if (term == TERM_SUM && has_pivot) {
        fold.first = m_mul(own, count);
    } else if (term == TERM_FIND) {
        fold.first = position_if_found(own, pivot, m_splat((float)piece), grid->last_wins ? 1.0F : -1.0F);
    } else if (term == TERM_EXP) {
        fold.first = m_mul(load_state(work, tile, v, piece, PLANE_FIRST, sibling), floats_exp_bounded(shift));
    } else if (term == TERM_MOMENTS) {
        const m_floats sum = load_state(work, tile, v, piece, PLANE_FIRST, sibling);
        fold.first = m_fma(count, shift, sum);
        fold.second =
            m_fma(shift, m_add(fold.first, sum), load_state(work, tile, v, piece, PLANE_SECOND, sibling));
        /* An RMS has no pivot, and an infinite sum must not spoil its squares. */
        if (grid->op == REDUCE_RMS)
            fold.second = load_state(work, tile, v, piece, PLANE_SECOND, sibling);
    }
    return fold;
}

BRIEF_PASS void fold_pieces(reduce_term term, const reduce_work *work, const reduce_team *team,
                            const reduce_tile *tile, index_t pieces, tile_state *state) {
    EACH_VECTOR(tile) {
        fold_pair total = empty_fold(term);
        fold_pair error = empty_fold(TERM_SUM);
        for (index_t piece = team->member; piece < pieces; piece += team->size)
            for (index_t sibling = 0; sibling < siblings_of(&work->grid); sibling++)
                total = block_joined(term, total, &error,
                                     piece_fold(term, work, tile, v, piece, sibling, state->pivots[v]));
        /* A GPU keeps a lone row in every lane, and lanes_load has repeated it there. */
        state->totals[v] = total;
    }
}

/* One fold, of the tile's elements or of its pieces. */
ALWAYS_INLINE void fold(reduce_term term, int32_t mode, const reduce_work *work, const reduce_team *team,
                        const reduce_tile *tile, tile_state *state) {
    const reduce_grid *grid = &work->grid;
    if (PHASE_OF(grid) == PHASE_GATHER || PHASE_OF(grid) == PHASE_WHOLE)
        fold_tile(term, mode, work, team, tile, state);
    else
        fold_pieces(term, work, team, tile, PHASE_OF(grid) == PHASE_MERGE ? grid->pieces : tile->piece,
                    state);
    state->totals[0] = team_joined(term, team, state->totals[0]);
}

ALWAYS_INLINE reduce_term term_of_fold(index_t op) {
    if (op == REDUCE_L2 || op == REDUCE_SUM_SQUARE)
        return TERM_SQUARE;
    return op == REDUCE_MAX || op == REDUCE_MIN ? TERM_MAX : op == REDUCE_PRODUCT ? TERM_PRODUCT : TERM_SUM;
}

ALWAYS_INLINE void first_fold(int32_t mode, const reduce_work *work, const reduce_team *team,
                              const reduce_tile *tile, tile_state *state) {
    const reduce_grid *grid = &work->grid;
    const reduce_term term = term_of_fold(grid->op);
    /* A processor has a loop for each term. A GPU chooses inside one, to keep its barriers out of branches.
     */
    if (FAMILY_OF(grid) == FAMILY_SOFTMAX)
        fold(TERM_PEAK, mode, work, team, tile, state);
    else if (!ON_PROCESSOR && FAMILY_OF(grid) == FAMILY_FOLD)
        fold(term, mode, work, team, tile, state);
    else if (FAMILY_OF(grid) == FAMILY_ARG_MAX || (FAMILY_OF(grid) == FAMILY_FOLD && term == TERM_MAX))
        fold(TERM_MAX, mode, work, team, tile, state);
    else if (FAMILY_OF(grid) == FAMILY_FOLD && term == TERM_SQUARE)
        fold(TERM_SQUARE, mode, work, team, tile, state);
    else if (FAMILY_OF(grid) == FAMILY_FOLD && term == TERM_PRODUCT)
        fold(TERM_PRODUCT, mode, work, team, tile, state);
    else
        fold(TERM_SUM, mode, work, team, tile, state);
}

ALWAYS_INLINE void second_fold(int32_t mode, const reduce_work *work, const reduce_team *team,
                               const reduce_tile *tile, tile_state *state) {
    const reduce_grid *grid = &work->grid;
    const index_t count =
        PHASE_OF(grid) == PHASE_GATHER ? tile->end - tile->begin : grid->length * grid->siblings;
    EACH_VECTOR(tile) {
        if (grid->op == REDUCE_RMS)
            break;
        m_floats pivot = state->totals[v].first;
        if (FAMILY_OF(grid) == FAMILY_NORMALIZE)
            pivot = m_div(pivot, m_splat((float)count));
        /* A piece that is all minus infinity then adds nothing, rather than NaN. */
        state->pivots[v] = FAMILY_OF(grid) == FAMILY_SOFTMAX ? m_max(m_splat(-FLT_MAX), pivot) : pivot;
    }
    if (FAMILY_OF(grid) == FAMILY_ARG_MAX)
        fold(TERM_FIND, mode, work, team, tile, state);
    else if (FAMILY_OF(grid) == FAMILY_SOFTMAX)
        fold(TERM_EXP, mode, work, team, tile, state);
    else
        fold(TERM_MOMENTS, mode, work, team, tile, state);
}

/* One value for each row. */
ALWAYS_INLINE void store_rows(const reduce_work *work, const reduce_tile *tile, int32_t slot, index_t v,
                              m_floats values) {
    const reduce_grid *grid = &work->grid;
    const index_t stride = grid->row.strides[slot];
    if (grid->widths[slot] != 0)
        lanes_store(PLACE_OF(work, tile->start, slot) + v * FLOAT_LANES * stride, stride, ROWS_IN(tile, v),
                    (int32_t)grid->widths[slot], values);
}

ALWAYS_INLINE m_floats fold_result(const reduce_grid *grid, m_floats total) {
    if (grid->op == REDUCE_MEAN)
        return m_div(total, m_splat((float)grid->length));
    if (grid->op == REDUCE_L2)
        return m_sqrt(total);
    return grid->op == REDUCE_MIN ? m_from_bits(m_bits(total) ^ SIGN_BIT) : total;
}

BRIEF_PASS void finish_fold(const reduce_work *work, const reduce_tile *tile, const tile_state *state) {
    EACH_VECTOR(tile) {
        store_rows(work, tile, OPERAND_DST, v, fold_result(&work->grid, state->totals[v].first));
    }
}

BRIEF_PASS void finish_arg_max(const reduce_work *work, const reduce_tile *tile, const tile_state *state) {
    const reduce_grid *grid = &work->grid;
    EACH_VECTOR(tile) {
        const m_floats found = m_abs(state->totals[v].first);
        UNROLL
        for (int32_t lane = 0; lane < FLOAT_LANES; lane++) {
            const index_t row = v * FLOAT_LANES + lane;
            if (row >= tile->rows)
                continue;
            index_t index = (int32_t)lane_of(found, lane);
            if (PHASE_OF(grid) == PHASE_MERGE) {
                const float within =
                    *(GLOBAL float *)state_address(work, index, PLANE_FIRST, tile->first_row + row);
                index = index * grid->piece_length + (int32_t)(within < 0 ? -within : within);
            }
            *(GLOBAL int64_t *)(PLACE_OF(work, tile->start, OPERAND_DST) +
                                row * grid->row.strides[OPERAND_DST]) = index;
        }
    }
}

ALWAYS_INLINE row_terms terms_of_state(const reduce_grid *grid, m_floats pivot, fold_pair totals) {
    row_terms terms = {pivot, m_splat(0.0F), m_splat(1.0F)};
    if (FAMILY_OF(grid) == FAMILY_SOFTMAX) {
        if (grid->op == REDUCE_SOFTMAX)
            terms.factor = m_div(terms.factor, totals.first);
        else
            terms.offset = floats_log(totals.first);
        return terms;
    }
    /* The offset is what the rough mean missed by. It stays apart, as their sum would round it away. */
    const m_floats count = m_splat((float)(grid->length * grid->siblings));
    if (grid->op != REDUCE_RMS)
        terms.offset = m_div(totals.first, count);
    const m_floats variance = m_sub(m_div(totals.second, count), m_mul(terms.offset, terms.offset));
    const m_floats epsilon = m_from_bits(lane_numbers() * 0 + (int32_t)grid->epsilon_bits);
    terms.factor = m_div(terms.factor, m_sqrt(m_add(m_max(m_splat(0.0F), variance), epsilon)));
    return terms;
}

ALWAYS_INLINE void store_statistics(const reduce_work *work, const reduce_tile *tile, index_t v,
                                    row_terms terms) {
    const m_ints finite = m_less(m_abs(terms.pivot), m_splat(INFINITY));
    store_rows(work, tile, OPERAND_MEAN, v, m_select(finite, m_add(terms.pivot, terms.offset), terms.pivot));
    store_rows(work, tile, OPERAND_DEVIATION, v, terms.factor);
}

BRIEF_PASS void find_terms(bool rescales, const reduce_work *work, const reduce_team *team,
                           const reduce_tile *tile, const tile_state *state, row_terms *terms) {
    const reduce_grid *grid = &work->grid;
    EACH_VECTOR(tile) {
        m_floats pivot = state->pivots[v];
        fold_pair totals = state->totals[v];
        if (PHASE_OF(grid) == PHASE_APPLY) {
            pivot = load_state(work, tile, v, grid->pieces, PLANE_PIVOT, 0);
            totals.first = load_state(work, tile, v, grid->pieces, PLANE_FIRST, 0);
            totals.second = load_state(work, tile, v, grid->pieces, PLANE_SECOND, 0);
        }
        terms[v] = terms_of_state(grid, pivot, totals);
        if (FAMILY_OF(grid) == FAMILY_NORMALIZE && tile->piece == 0 && team->member == 0)
            store_statistics(work, tile, v, terms[v]);
        /* A piece left its exponentials about its own maximum. */
        if (FAMILY_OF(grid) == FAMILY_SOFTMAX && PHASE_OF(grid) == PHASE_APPLY && rescales) {
            const m_floats own = load_state(work, tile, v, tile->piece, PLANE_PIVOT, 0);
            terms[v].factor = m_mul(terms[v].factor, floats_exp_bounded(m_sub(own, pivot)));
        }
    }
}

ALWAYS_INLINE void epilogue_rows(int32_t mode, const reduce_work *work, const reduce_team *team,
                                 const reduce_tile *tile, const tile_state *state) {
    const reduce_grid *grid = &work->grid;
    const bool rescales = (mode & MODE_PLAIN) && grid->reuses_dst;
    row_terms terms[TILE_VECTORS];
    find_terms(rescales, work, team, tile, state, terms);
    if (FAMILY_OF(grid) == FAMILY_NORMALIZE || grid->op == REDUCE_LOG_SOFTMAX)
        write_tile(WRITE_AFFINE, mode, work, team, tile, terms);
    else if (rescales)
        write_tile(WRITE_RESCALED, mode, work, team, tile, terms);
    else
        write_tile(WRITE_EXP, mode, work, team, tile, terms);
}

ALWAYS_INLINE void reduce_floats(int32_t mode, const reduce_work *work, const reduce_team *team,
                                 index_t unit) {
    const reduce_grid *grid = &work->grid;
    reduce_tile tile = tile_of(work, unit);
    tile.end = team->writes ? tile.end : tile.begin;
    tile_state state;
    EACH_VECTOR(&tile) {
        state.pivots[v] = m_splat(0.0F);
        state.totals[v] = empty_fold(TERM_SUM);
    }
    /* A scan folds only to learn what came before its piece, and the others have done so by PHASE_APPLY. */
    const bool folds = PHASE_OF(grid) != (FAMILY_OF(grid) == FAMILY_SCAN ? PHASE_WHOLE : PHASE_APPLY);
    if (folds) {
        /* An RMS needs no mean. */
        reduce_tile first = tile;
        first.end = grid->op == REDUCE_RMS ? tile.begin : tile.end;
        first_fold(mode, work, team, &first, &state);
    }
    if (folds && HAS_PIVOT(grid))
        second_fold(mode, work, team, &tile, &state);

    const bool leads = team->writes && team->member == 0;
    if (PHASE_OF(grid) == PHASE_GATHER ||
        (PHASE_OF(grid) == PHASE_MERGE && FAMILY_OF(grid) >= FAMILY_SOFTMAX)) {
        if (leads)
            store_state(work, &tile, PHASE_OF(grid) == PHASE_GATHER ? tile.piece : grid->pieces, &state);
    } else if (FAMILY_OF(grid) == FAMILY_SCAN) {
        scan_tile(mode, work, team, &tile, &state);
    } else if (FAMILY_OF(grid) >= FAMILY_SOFTMAX && team->writes) {
        epilogue_rows(mode, work, team, &tile, &state);
    } else if (leads && FAMILY_OF(grid) == FAMILY_ARG_MAX) {
        finish_arg_max(work, &tile, &state);
    } else if (leads && FAMILY_OF(grid) == FAMILY_FOLD) {
        finish_fold(work, &tile, &state);
    }
}

#endif
