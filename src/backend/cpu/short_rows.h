/* Float32 reductions of rows that are too short to repay a pass over a tile.
 *
 * A vector's worth of rows is loaded as columns, with a row in each lane, and transposed if need be. Every
 * pass then runs on those columns before the next rows are read. */
#ifndef DLPRIM_BACKEND_CPU_SHORT_ROWS_H
#define DLPRIM_BACKEND_CPU_SHORT_ROWS_H

#include "backend/cpu/transposed_rows.h"
#include "backend/cpu/typed_lanes.h"
#include "simd/reduce/steps.h"

enum {
    COLUMNS_MODE = MODE_ACROSS | MODE_PLAIN
};

ALWAYS_INLINE fold_pair fold_columns(reduce_term term, const vector_run *run, index_t length, floats pivot) {
    fold_pair all = empty_fold(term);
    for (index_t column = 0; column < length; column++)
        all = fold_vector(term, COLUMNS_MODE, run, column * FLOAT_LANES, FLOAT_LANES, pivot, column, all);
    return all;
}

ALWAYS_INLINE void write_columns(write_kind kind, vector_run run, const reduce_grid *grid, row_terms terms) {
    reduce_axis line = grid->line;
    line.strides[OPERAND_SRC] = line.strides[OPERAND_DST] = sizeof(floats);
    for (index_t column = 0; column < line.size; column++, run = run_moved(run, &line, 1))
        write_vector(kind, COLUMNS_MODE, &run, 0, FLOAT_LANES, terms);
}

ALWAYS_INLINE floats fold_short_rows(const reduce_grid *grid, const vector_run *run) {
    const reduce_term term = term_of_fold(grid->op);
    const floats zero = floats_splat(0);
    return fold_result(grid, term == TERM_SUM   ? fold_columns(TERM_SUM, run, grid->length, zero).first
                             : term == TERM_MAX ? fold_columns(TERM_MAX, run, grid->length, zero).first
                             : term == TERM_SQUARE
                                 ? fold_columns(TERM_SQUARE, run, grid->length, zero).first
                                 : fold_columns(TERM_PRODUCT, run, grid->length, zero).first);
}

/* The columns are searched from the end that wins a tie. A NaN is rare, and takes a second pass. */
ALWAYS_INLINE ints best_columns(const reduce_grid *grid, const floats *columns) {
    const int32_t flip = grid->smallest ? SIGN_BIT : 0;
    const int32_t length = (int32_t)grid->length;
    const int32_t step = grid->last_wins ? -1 : 1;
    const int32_t first = grid->last_wins ? length - 1 : 0;
    const int32_t end = first + step * length;
    floats best = floats_splat(-INFINITY);
    ints are_numbers = ints_splat(-1);
    ints number = ints_splat(first);
    ints found = number;
    for (int32_t column = first; column != end; column += step, number += step) {
        const floats x = (floats)((ints)columns[column] ^ flip);
        found = (ints)floats_select(floats_less(best, x), (floats)number, (floats)found);
        best = floats_max(x, best);
        are_numbers &= floats_equal(x, x);
    }
    if (lanes_mask(~are_numbers))
        for (int32_t column = end - step; column != first - step; column -= step)
            found = (ints)floats_select(lanes_are_nan(columns[column]), (floats)ints_splat(column),
                                        (floats)found);
    return found;
}

ALWAYS_INLINE void store_best_columns(const reduce_grid *grid, ints found, int32_t rows, uint8_t *to) {
    typedef int64_t indices __attribute__((vector_size(2 * sizeof(ints))));
    const indices wide = __builtin_convertvector(found, indices);
    const index_t stride = grid->row.strides[OPERAND_DST];
    if (rows == FLOAT_LANES && stride == sizeof(int64_t))
        memcpy(to, &wide, sizeof wide);
    else
        for (int32_t row = 0; row < rows; row++)
            *(int64_t *)(to + row * stride) = found[row];
}

ALWAYS_INLINE void softmax_of_columns(const reduce_grid *grid, vector_run run) {
    const floats zero = floats_splat(0);
    const floats peak =
        floats_max(floats_splat(-FLT_MAX), fold_columns(TERM_PEAK, &run, grid->length, zero).first);
    run.reuses_dst = grid->op == REDUCE_SOFTMAX;
    const row_terms terms = terms_of_state(grid, peak, fold_columns(TERM_EXP, &run, grid->length, peak));
    if (run.reuses_dst)
        write_columns(WRITE_RESCALED, run, grid, terms);
    else
        write_columns(WRITE_AFFINE, run, grid, terms);
}

ALWAYS_INLINE void normalize_columns(const reduce_work *work, const reduce_tile *tile, index_t v,
                                     const vector_run *run) {
    const reduce_grid *grid = &work->grid;
    floats mean = floats_splat(0);
    if (grid->op != REDUCE_RMS)
        mean = floats_div(fold_columns(TERM_SUM, run, grid->length, mean).first,
                          floats_splat((float)grid->length));
    const row_terms terms = terms_of_state(grid, mean, fold_columns(TERM_MOMENTS, run, grid->length, mean));
    store_statistics(work, tile, v, terms);
    write_columns(WRITE_AFFINE, *run, grid, terms);
}

ALWAYS_INLINE void scan_columns(const reduce_grid *grid, floats *columns) {
    floats total = floats_splat(0);
    for (index_t column = 0; column < grid->length; column++) {
        const floats before = total;
        total = floats_add(total, columns[column]);
        columns[column] = grid->exclusive ? before : total;
    }
}

static inline void reduce_short_rows(const reduce_work *work, const row_shuffles *shuffles, index_t unit) {
    const reduce_grid *grid = &work->grid;
    const reduce_tile tile = tile_of(work, unit);
    floats columns[SHORT_ROW_LENGTH];
    vector_run run = run_from(work, COLUMNS_MODE, tile.start);
    const uint8_t *src = run.at[OPERAND_SRC];
    uint8_t *dst = run.at[OPERAND_DST];
    run.at[OPERAND_SRC] = run.at[OPERAND_DST] = (uint8_t *)columns;
    run.strides[OPERAND_SCALE] = run.strides[OPERAND_BIAS] = 0;
    EACH_VECTOR(&tile) {
        const int32_t rows = ROWS_IN(&tile, v);
        uint8_t *to = dst + v * FLOAT_LANES * grid->row.strides[OPERAND_DST];
        load_columns(shuffles, src + v * FLOAT_LANES * grid->row.strides[OPERAND_SRC],
                     grid->line.strides[OPERAND_SRC], grid->row.strides[OPERAND_SRC] == 4, rows, columns);
        if (grid->family == FAMILY_FOLD)
            store_rows(work, &tile, OPERAND_DST, v, fold_short_rows(grid, &run));
        else if (grid->family == FAMILY_ARG_MAX)
            store_best_columns(grid, best_columns(grid, columns), rows, to);
        else if (grid->family == FAMILY_SOFTMAX)
            softmax_of_columns(grid, run);
        else if (grid->family == FAMILY_NORMALIZE)
            normalize_columns(work, &tile, v, &run);
        else
            scan_columns(grid, columns);
        if (grid->family >= FAMILY_SOFTMAX)
            store_columns(shuffles, columns, rows, to, grid->line.strides[OPERAND_DST],
                          grid->row.strides[OPERAND_DST] == 4);
    }
}

#endif
