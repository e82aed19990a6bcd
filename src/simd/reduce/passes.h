/* The passes over a tile that simd/reduce/steps.h asks for, on a processor. This file is both C and OpenCL
 * C: it is every level of the CPU back end, and the cpu schedule. */
#ifndef DLPRIM_SIMD_REDUCE_PASSES_H
#define DLPRIM_SIMD_REDUCE_PASSES_H

#ifndef __OPENCL_VERSION__
#include "simd/c/transpose.h"
#endif

#include "simd/common/prefetch.h"
#include "simd/reduce/terms.h"

enum {
    ALONG_BLOCK = 128 * FLOAT_LANES,
    ACROSS_BLOCK = 8, /* more lines at once would outrun the hardware's prefetchers */
    SCAN_BLOCK = 32 * FLOAT_LANES,
    SCAN_LINES = 4,
};

/* A processor's thread has a unit to itself. */
typedef struct reduce_team {
    int32_t member, size;
    bool writes;
} reduce_team;

ALWAYS_INLINE fold_pair team_joined(reduce_term term, const reduce_team *team, fold_pair fold) {
    (void)term, (void)team;
    return fold;
}

/* Whether the unrolled loops take a run. Beside plain ones, the CPU back end has room for sums of contiguous
 * float16. */
ALWAYS_INLINE bool is_unrolled(reduce_term term, int32_t mode, const vector_run *run) {
#ifndef __OPENCL_VERSION__
    if (!(mode & MODE_PLAIN) && (term == TERM_SUM || term == TERM_MOMENTS))
        return run->formats[OPERAND_SRC] == 2 && run->strides[OPERAND_SRC] == 2;
#endif
    /* An exponential is long enough by itself. */
    return (mode & MODE_PLAIN) && term != TERM_EXP;
}

ALWAYS_INLINE fold_pair fold_row(reduce_term term, int32_t mode, const vector_run *run, index_t count,
                                 m_floats pivot, index_t position) {
    fold_pair fold = empty_fold(term);
    index_t at = 0;
    /* Four folds hide the latency of one. */
    if (is_unrolled(term, mode, run) && count >= FOUR_VECTORS + FOUR_VECTORS) {
        fold_pair folds[4] = {fold, fold, fold, fold};
        ROLLED
        for (; at + FOUR_VECTORS <= count; at += FOUR_VECTORS) {
            UNROLL
            for (index_t i = 0; i < 4; i++)
                folds[i] = fold_vector(term, mode, run, at + i * FLOAT_LANES, FLOAT_LANES, pivot,
                                       position + at + i * FLOAT_LANES, folds[i]);
        }
        fold = folds_joined(term, folds_joined(term, folds[0], folds[1]),
                            folds_joined(term, folds[2], folds[3]));
    }
    ROLLED
    for (; at + FLOAT_LANES <= count; at += FLOAT_LANES)
        fold = fold_vector(term, mode, run, at, FLOAT_LANES, pivot, position + at, fold);
    if (at < count)
        fold = fold_vector(term, mode, run, at, (int32_t)(count - at), pivot, position + at, fold);
    return fold;
}

/* Halves the lanes that each of two folds takes up, and interleaves them in runs of `width`. */
ALWAYS_INLINE m_floats folds_interleaved(reduce_term term, m_floats a, m_floats b, int32_t width) {
    const m_ints own = lane_numbers() + (((lane_numbers() & width) != 0) & FLOAT_LANES);
    const fold_pair near = {lanes_pick(a, b, own), a};
    const fold_pair far = {lanes_pick(a, b, own ^ width), a};
    return folds_joined(term, near, far).first;
}

ALWAYS_INLINE void halve_folds(reduce_term term, const m_floats *folds, int32_t width, m_floats *halved) {
    UNROLL
    for (int32_t i = 0; i < width; i++)
        halved[i] = folds_interleaved(term, folds[i], folds[i + width], width);
}

ALWAYS_INLINE m_floats rows_joined_by(reduce_term term, const m_floats *folds) {
    m_floats halved[FLOAT_LANES / 2];
    halve_folds(term, folds, FLOAT_LANES / 2, halved);
#if FLOAT_LANES > 8
    halve_folds(term, halved, 4, halved);
#endif
#if FLOAT_LANES > 4
    halve_folds(term, halved, 2, halved);
#endif
    return folds_interleaved(term, halved[0], halved[1], 1);
}

/* Lane i gets the fold of all lanes of folds[i], for a third of the cost of taking them one by one. */
ONCE_A_PASS m_floats rows_joined(reduce_term term, const m_floats *folds) {
    if (is_maximum(term))
        return rows_joined_by(TERM_MAX, folds);
    return term == TERM_PRODUCT ? rows_joined_by(TERM_PRODUCT, folds) : rows_joined_by(TERM_SUM, folds);
}

/* One block of `steps` elements, for the `count` rows of vector `v`. */
ALWAYS_INLINE fold_pair fold_block(reduce_term term, int32_t mode, const reduce_grid *grid, vector_run run,
                                   index_t v, int32_t count, index_t steps, const m_floats *pivots,
                                   index_t position) {
    fold_pair block = empty_fold(term);
    if (mode & MODE_ACROSS) {
        const reduce_axis line = grid->line;
        for (index_t step = 0; step < steps; step++, run = run_moved(run, &line, 1)) {
            if ((mode & MODE_PLAIN) && term <= TERM_PEAK)
                fetch_ahead(run.at[OPERAND_SRC],
                            4 * v * FLOAT_LANES + ACROSS_BLOCK * line.strides[OPERAND_SRC]);
            block = fold_vector(term, mode, &run, v * FLOAT_LANES, count, *pivots, position + step, block);
        }
        return block;
    }
    const reduce_axis row = grid->row;
    m_floats firsts[FLOAT_LANES];
    m_floats seconds[FLOAT_LANES];
    run = run_moved(run, &row, v * FLOAT_LANES);
    ROLLED
    for (int32_t lane = 0; lane < count; lane++, run = run_moved(run, &row, 1)) {
        const fold_pair one =
            fold_row(term, mode, &run, steps, m_splat(((const float *)pivots)[lane]), position);
        firsts[lane] = one.first;
        seconds[lane] = one.second;
    }
    ROLLED
    for (int32_t lane = count; lane < FLOAT_LANES; lane++) {
        firsts[lane] = block.first;
        seconds[lane] = block.second;
    }
    block.first = rows_joined(term, firsts);
    if (term == TERM_MOMENTS)
        block.second = rows_joined(term, seconds);
    return block;
}

ALWAYS_INLINE void fold_tile(reduce_term term, int32_t mode, const reduce_work *work, const reduce_team *team,
                             const reduce_tile *tile, tile_state *state) {
    (void)team;
    const reduce_grid *grid = &work->grid;
    const index_t limit = mode & MODE_ACROSS ? ACROSS_BLOCK : ALONG_BLOCK;
    fold_pair errors[TILE_VECTORS];
    ROLLED
    for (index_t v = 0; v < VECTORS_OF(tile); v++) {
        state->totals[v] = empty_fold(term);
        errors[v] = empty_fold(TERM_SUM);
    }
    for (index_t at = tile->begin; at < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, at);
        for (index_t done = 0; done < stretch.count; done += limit) {
            const vector_run run = run_moved(run_from(work, mode, stretch.start), &grid->line, done);
            const index_t steps = LEAST(limit, stretch.count - done);
            const index_t position = at + done - tile->begin;
            index_t v = 0;
            /* Known counts unroll the usual block. */
            for (; (mode & MODE_ACROSS) && is_unrolled(term, mode, &run) && steps == ACROSS_BLOCK &&
                   v < tile->rows / FLOAT_LANES;
                 v++) {
                const fold_pair block = fold_block(term, mode, grid, run, v, FLOAT_LANES, ACROSS_BLOCK,
                                                   &state->pivots[v], position);
                state->totals[v] = block_joined(term, state->totals[v], &errors[v], block);
            }
            for (; v < VECTORS_OF(tile); v++) {
                const fold_pair block =
                    fold_block(term, mode, grid, run, v, LANES_OF(tile->rows - v * FLOAT_LANES), steps,
                               &state->pivots[v], position);
                state->totals[v] = block_joined(term, state->totals[v], &errors[v], block);
            }
        }
        at += stretch.count;
    }
}

ALWAYS_INLINE row_terms terms_of_lane(const row_terms *terms, index_t row) {
    const row_terms *among = &terms[row / FLOAT_LANES];
    const index_t lane = row % FLOAT_LANES;
    const row_terms one = {m_splat(((const float *)&among->pivot)[lane]),
                           m_splat(((const float *)&among->offset)[lane]),
                           m_splat(((const float *)&among->factor)[lane])};
    return one;
}

#ifndef __OPENCL_VERSION__
/* Some vectors of a tile, one for each of `steps` places along the axis on which the output is contiguous. */
typedef struct tile_square {
    const reduce_axis *axis;
    index_t first_lane, first_step;
    int32_t lanes, steps;
    bool is_across;
} tile_square;

ALWAYS_INLINE void fill_square(write_kind kind, int32_t mode, vector_run run, tile_square square,
                               const row_terms *terms, floats *vectors) {
    const reduce_axis axis = *square.axis;
    row_terms own = terms[square.is_across ? square.first_lane / FLOAT_LANES : 0];
    for (int32_t step = 0; step < square.steps; step++, run = run_moved(run, &axis, 1)) {
        if (!square.is_across)
            own = terms_of_lane(&terms[square.first_step / FLOAT_LANES], (uint32_t)step % FLOAT_LANES);
        vectors[step] = vector_to_write(kind, mode, &run, square.first_lane,
                                        mode & MODE_PLAIN ? FLOAT_LANES : square.lanes, own);
    }
}

SLOW_PATH void write_transposed(write_kind kind, const reduce_work *work, index_t rows,
                                reduce_stretch stretch, const row_terms *terms) {
    const int32_t mode = (int32_t)work->grid.mode;
    const bool across = mode & MODE_ACROSS;
    const vector_run start = run_from(work, mode, stretch.start);
    const index_t lanes = across ? rows : stretch.count;
    const index_t steps = across ? stretch.count : rows;
    const index_t stride = start.strides[OPERAND_DST];
    const int32_t format = start.formats[OPERAND_DST];
    tile_square square = {across ? &work->grid.line : &work->grid.row, .is_across = across};
    floats vectors[FLOAT_LANES] = {0};
    for (; square.first_lane < lanes; square.first_lane += FLOAT_LANES) {
        square.lanes = LANES_OF(lanes - square.first_lane);
        for (square.first_step = 0; square.first_step < steps; square.first_step += FLOAT_LANES) {
            square.steps = LANES_OF(steps - square.first_step);
            const vector_run run = run_moved(start, square.axis, square.first_step);
            const bool is_whole = (mode & MODE_PLAIN) && square.lanes == FLOAT_LANES;
            if (!is_whole)
                fill_square(kind, 0, run, square, terms, vectors);
            else if (kind == WRITE_EXP)
                fill_square(WRITE_EXP, MODE_PLAIN, run, square, terms, vectors);
            else
                fill_square(WRITE_AFFINE, MODE_PLAIN, run, square, terms, vectors);
            transpose_vectors(vectors);
            uint8_t *to = run.at[OPERAND_DST] + square.first_lane * stride;
            int32_t lane = 0;
            for (; is_whole && square.steps == FLOAT_LANES && lane < FLOAT_LANES; lane++)
                plain_store(to + lane * stride, FLOAT_LANES, vectors[lane]);
            for (; lane < square.lanes; lane++)
                lanes_store(to + lane * stride, format, square.steps, format, vectors[lane]);
        }
    }
}
#endif

ALWAYS_INLINE void write_tile(write_kind kind, int32_t mode, const reduce_work *work, const reduce_team *team,
                              const reduce_tile *tile, const row_terms *terms) {
    (void)team;
    const reduce_grid *grid = &work->grid;
    const bool across = mode & MODE_ACROSS;
    for (index_t at = tile->begin; at < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, at);
        at += stretch.count;
#ifndef __OPENCL_VERSION__
        if (grid->mode & MODE_TRANSPOSED) {
            write_transposed(kind, work, tile->rows, stretch, terms);
            continue;
        }
#endif
        const index_t count = across ? tile->rows : stretch.count;
        for (index_t i = 0; i < (across ? stretch.count : tile->rows); i++) {
            const vector_run run =
                run_moved(run_from(work, mode, stretch.start), across ? &grid->line : &grid->row, i);
            const row_terms own = terms_of_lane(terms, across ? 0 : i);
            index_t v = 0;
            ROLLED
            for (; (v + 1) * FLOAT_LANES <= count; v++)
                write_vector(kind, mode, &run, v * FLOAT_LANES, FLOAT_LANES, across ? terms[v] : own);
            if (v * FLOAT_LANES < count)
                write_vector(kind, mode, &run, v * FLOAT_LANES, (int32_t)(count - v * FLOAT_LANES),
                             across ? terms[v] : own);
        }
    }
}

ALWAYS_INLINE void scan_row(int32_t mode, const vector_run *run, index_t count, bool exclusive,
                            m_floats before) {
    m_floats error = m_splat(0.0F);
    for (index_t block = 0; block < count; block += SCAN_BLOCK) {
        m_floats within = m_splat(0.0F);
        ROLLED
        for (index_t at = block; at < LEAST(block + SCAN_BLOCK, count); at += FLOAT_LANES) {
            const int32_t lanes = LANES_OF(count - at);
            const m_floats sums = lanes_running_sums(run_load(run, mode, OPERAND_SRC, at, lanes));
            run_store(run, mode, at, lanes,
                      m_add(before, m_add(within, exclusive ? lanes_shift(sums, 1) : sums)));
            within = m_add(within, m_splat(lane_of(sums, FLOAT_LANES - 1)));
        }
        before = add_carefully(before, &error, within);
    }
}

/* The running sums down `steps` lines, for the `count` rows of vector `v`. The second of `total` holds its
 * error. */
ALWAYS_INLINE void scan_lines(int32_t mode, vector_run run, const reduce_axis *line, index_t v, int32_t count,
                              index_t steps, bool exclusive, fold_pair *total) {
    const m_floats before = total->first;
    m_floats within = m_splat(0.0F);
    for (index_t step = 0; step < steps; step++, run = run_moved(run, line, 1)) {
        const m_floats sum = m_add(within, run_load(&run, mode, OPERAND_SRC, v * FLOAT_LANES, count));
        run_store(&run, mode, v * FLOAT_LANES, count, m_add(before, exclusive ? within : sum));
        within = sum;
    }
    total->first = add_carefully(before, &total->second, within);
}

/* Writes the running sums of a piece. The state's totals are those of the pieces before it. */
ALWAYS_INLINE void scan_tile(int32_t mode, const reduce_work *work, const reduce_team *team,
                             const reduce_tile *tile, tile_state *state) {
    (void)team;
    const reduce_grid *grid = &work->grid;
    const bool exclusive = grid->exclusive;
    const reduce_stretch stretch = stretch_at(work, tile, tile->begin);
    const vector_run start = run_from(work, mode, stretch.start);
    if (!(mode & MODE_ACROSS)) {
        for (index_t row = 0; row < tile->rows; row++) {
            const vector_run run = run_moved(start, &grid->row, row);
            const float before =
                lane_of(state->totals[row / FLOAT_LANES].first, (int32_t)(row % FLOAT_LANES));
            scan_row(mode, &run, stretch.count, exclusive, m_splat(before));
        }
        return;
    }
    const reduce_axis line = grid->line;
    for (index_t step = 0; step < stretch.count; step += SCAN_LINES) {
        const vector_run run = run_moved(start, &line, step);
        const index_t steps = LEAST(SCAN_LINES, stretch.count - step);
        index_t v = 0;
        for (; (mode & MODE_PLAIN) && steps == SCAN_LINES && !exclusive && v < tile->rows / FLOAT_LANES; v++)
            scan_lines(mode, run, &line, v, FLOAT_LANES, SCAN_LINES, false, &state->totals[v]);
        for (; v < VECTORS_OF(tile); v++)
            scan_lines(mode, run, &line, v, LANES_OF(tile->rows - v * FLOAT_LANES), steps, exclusive,
                       &state->totals[v]);
    }
}

#endif
