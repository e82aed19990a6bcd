/* Folds of a few float32 rows whose elements take turns, as the channels of pixels do.
 *
 * The data is read as one run of whole vectors. With n rows, vectors that are n apart have the same row in
 * each lane, so n totals take them all. */
#ifndef DLPRIM_BACKEND_CPU_INTERLEAVED_ROWS_H
#define DLPRIM_BACKEND_CPU_INTERLEAVED_ROWS_H

#include "simd/reduce/steps.h"

enum {
    MOST_INTERLEAVED_ROWS = 64,
    INTERLEAVED_BLOCK = 4,
};

/* For a grid in MODE_ACROSS and MODE_PLAIN. */
static inline bool folds_interleaved_rows(const reduce_grid *grid) {
    return grid->family == FAMILY_FOLD && grid->phase != PHASE_MERGE && grid->outer_lines == 0 &&
           grid->row.size <= LEAST(MOST_INTERLEAVED_ROWS, grid->tile_rows) &&
           grid->line.strides[OPERAND_SRC] == 4 * grid->row.size &&
           grid->piece_length >= 2 * (index_t)FOUR_VECTORS;
}

ALWAYS_INLINE void fold_interleaved(reduce_term term, vector_run run, index_t rows, index_t count,
                                    fold_pair *results) {
    const index_t period = rows * FLOAT_LANES;
    const floats zero = floats_splat(0);
    floats totals[MOST_INTERLEAVED_ROWS + 1];
    floats errors[MOST_INTERLEAVED_ROWS];
    for (index_t v = 0; v < rows; v++) {
        totals[v] = empty_fold(term).first;
        errors[v] = zero;
    }
    totals[rows] = zero;
    for (index_t at = 0; at < count; at += INTERLEAVED_BLOCK * period)
        for (index_t v = 0; v < rows; v++) {
            const index_t start = at + v * FLOAT_LANES;
            fold_pair block = empty_fold(term);
            if (at + INTERLEAVED_BLOCK * period <= count) {
                UNROLL
                for (index_t i = 0; i < INTERLEAVED_BLOCK; i++) {
                    fetch_ahead(run.at[OPERAND_SRC], 4 * (start + (i + INTERLEAVED_BLOCK) * period));
                    block =
                        fold_vector(term, MODE_PLAIN, &run, start + i * period, FLOAT_LANES, zero, 0, block);
                }
            } else {
                for (index_t i = start; i < count; i += period)
                    block = fold_vector(term, MODE_PLAIN, &run, i, LANES_OF(count - i), zero, 0, block);
            }
            fold_pair error = {errors[v], zero};
            totals[v] = block_joined(term, (fold_pair){totals[v], zero}, &error, block).first;
            errors[v] = error.first;
        }
    for (index_t row = 0; row < rows; row += FLOAT_LANES, results++) {
        *results = empty_fold(term);
        for (index_t at = row; at < row + period; at += rows)
            *results =
                folds_joined(term, *results, (fold_pair){floats_load((const float *)totals + at), zero});
    }
}

SLOW_PATH void reduce_interleaved_rows(const reduce_work *work, index_t unit) {
    const reduce_grid *grid = &work->grid;
    const reduce_tile tile = tile_of(work, unit);
    const vector_run run = run_from(work, MODE_PLAIN, stretch_at(work, &tile, tile.begin).start);
    const index_t count = (tile.end - tile.begin) * tile.rows;
    const reduce_term term = term_of_fold(grid->op);
    tile_state state;
    memset(state.pivots, 0, MOST_INTERLEAVED_ROWS * sizeof(float));
    if (term == TERM_SUM)
        fold_interleaved(TERM_SUM, run, tile.rows, count, state.totals);
    else if (term == TERM_MAX)
        fold_interleaved(TERM_MAX, run, tile.rows, count, state.totals);
    else if (term == TERM_SQUARE)
        fold_interleaved(TERM_SQUARE, run, tile.rows, count, state.totals);
    else
        fold_interleaved(TERM_PRODUCT, run, tile.rows, count, state.totals);
    if (grid->phase == PHASE_GATHER)
        store_state(work, &tile, tile.piece, &state);
    else
        finish_fold(work, &tile, &state);
}

#endif
