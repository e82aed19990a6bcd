/* What a reduction of integers or doubles does with a unit.
 *
 * Results that wrap are the same at any width, so lanes are as wide as the elements, except for a mean or a
 * root. Elements that are strided or need widening go through a block on the stack. The workspace has a line
 * of totals for each piece, and after those the indices of an arg-max. */
#ifndef DLPRIM_BACKEND_CPU_REDUCE_TYPED_H
#define DLPRIM_BACKEND_CPU_REDUCE_TYPED_H

#include "backend/cpu/reduce_typed_loops.h"
#include "simd/reduce/integers.h"

enum {
    TYPED_BLOCK_BYTES = 8 * REDUCE_TILE_ROWS,
    TYPED_LINES = 8, /* more at once would outrun the hardware's prefetchers */
    SEARCHED_LINES = 32,
    REGROUPED_BYTES = 512,
};

/* A vector comes first, for the loops to step back into. */
typedef struct typed_block {
    ints before, vectors[TYPED_BLOCK_BYTES / sizeof(ints)];
} typed_block;

#define BYTES_OF(block) ((uint8_t *)(block) + offsetof(typed_block, vectors))

typedef struct typed_unit {
    const reduce_grid *grid;
    const typed_loops *loops;
    index_t width; /* of a lane */
    typed_rule rule;
    typed_block totals, staged;
    int64_t indices[REDUCE_TILE_ROWS];
} typed_unit;

/* Some of a unit's elements, or totals that stand for them. */
typedef struct typed_view {
    typed_fold fold;
    const uint8_t *from;
    index_t width;
    index_t rows, row_stride;
    index_t steps, step_stride;
    index_t first_index;
} typed_view;

static inline typed_fold typed_fold_of(const reduce_grid *grid) {
    if (compares(grid))
        return TYPED_MAX;
    if (grid->op == REDUCE_L2 || grid->op == REDUCE_SUM_SQUARE)
        return TYPED_SQUARE;
    if (grid->op == REDUCE_L1 && (grid->is_signed || grid->is_double))
        return TYPED_ABS;
    return grid->op == REDUCE_PRODUCT ? TYPED_PRODUCT : TYPED_SUM;
}

/* Totals have had their absolute values or squares taken. */
static inline typed_fold fold_of_totals(typed_fold fold) {
    return fold >= TYPED_ABS ? TYPED_SUM : fold;
}

static inline void start_typed(const reduce_grid *grid, typed_unit *unit) {
    const bool widens = grid->op == REDUCE_MEAN || grid->op == REDUCE_L2;
    unit->width = widens ? 8 : grid->widths[OPERAND_SRC];
    const lane_type type = grid->is_double ? LANE_DOUBLE : (lane_type)__builtin_ctz((uint32_t)unit->width);
    const uint64_t top = (uint64_t)1 << (8 * unit->width - 1);
    const uint64_t reversed = !grid->smallest ? 0 : grid->is_double ? top : ~(uint64_t)0;
    const uint64_t flip = (grid->is_signed || grid->is_double ? 0 : top) ^ reversed;
    unit->grid = grid;
    unit->loops = &loops_by_type[type];
    unit->rule = (typed_rule){typed_splat(type, flip), typed_splat(type, neutral_bits(grid)), grid->last_wins,
                              grid->exclusive};
    unit->staged.before = (ints){0};
}

static inline void clear_totals(const typed_unit *unit, index_t count, typed_block *totals) {
    totals->before = unit->rule.neutral;
    for (index_t v = 0; v * LANES_BYTES < count * unit->width; v++)
        totals->vectors[v] = unit->rule.neutral;
}

ALWAYS_INLINE void copy_at_width(index_t width, const uint8_t *from, index_t from_stride, index_t count,
                                 uint8_t *to, index_t to_stride) {
    _Pragma("GCC unroll 4") for (index_t i = 0; i < count; i++)
        put_bits(to + i * to_stride, width, bits_at(from + i * from_stride, width));
}

SLOW_PATH void copy_elements(index_t width, const uint8_t *from, index_t from_stride, index_t count,
                             uint8_t *to, index_t to_stride) {
    if (from_stride == width && to_stride == width)
        memcpy(to, from, (size_t)(count * width));
    else if (width == 1)
        copy_at_width(1, from, from_stride, count, to, to_stride);
    else if (width == 2)
        copy_at_width(2, from, from_stride, count, to, to_stride);
    else if (width == 4)
        copy_at_width(4, from, from_stride, count, to, to_stride);
    else
        copy_at_width(8, from, from_stride, count, to, to_stride);
}

/* Whether the loops can read lines of `count` elements where they are. */
static inline bool is_direct(const typed_unit *unit, const typed_view *view, index_t count, index_t stride) {
    return view->width == unit->width && stride == unit->width && count * stride >= LANES_BYTES;
}

/* Copies `lines` of `count` elements into the staging block, and points it there. */
SLOW_PATH void stage_lines(typed_unit *unit, const typed_view *view, index_t count, index_t stride,
                           typed_lines *lines) {
    uint8_t *staged = BYTES_OF(&unit->staged);
    for (index_t line = 0; line < lines->count; line++) {
        const uint8_t *from = lines->from + line * lines->stride;
        uint8_t *to = staged + line * lines->bytes;
        if (view->width == unit->width)
            copy_elements(unit->width, from, stride, count, to, unit->width);
        else
            widen(unit->grid, from, stride, (int32_t)count, (uint64_t *)to);
    }
    lines->from = staged;
    lines->stride = lines->bytes;
}

static inline void search_along(typed_unit *unit, const typed_lines *lines, index_t row,
                                index_t first_index) {
    const index_t width = unit->width;
    typed_block peaks;
    clear_totals(unit, lines->count, &peaks);
    unit->loops->folds[TYPED_MAX][0](&unit->rule, lines, BYTES_OF(&peaks));
    for (index_t line = 0; line < lines->count; line++) {
        uint8_t *best = BYTES_OF(&unit->totals) + (row + line) * width;
        const uint64_t peak = bits_at(BYTES_OF(&peaks) + line * width, width);
        const index_t index = unit->loops->find_along(&unit->rule, lines->from + line * lines->stride,
                                                      lines->bytes, peak, bits_at(best, width));
        if (index >= 0) {
            put_bits(best, width, peak);
            unit->indices[row + line] = first_index + index;
        }
    }
}

static inline void search_across(typed_unit *unit, const typed_lines *lines, index_t rows,
                                 index_t first_index) {
    typed_block winners;
    unit->loops->find_across(&unit->rule, lines, BYTES_OF(&unit->totals), BYTES_OF(&winners));
    for (index_t row = 0; row < rows; row++) {
        const int64_t winner = BYTES_OF(&winners)[row * unit->width];
        unit->indices[row] += (first_index + winner - 1 - unit->indices[row]) & -(int64_t)(winner != 0);
    }
}

SLOW_PATH void fold_view_along(typed_unit *unit, const typed_view *view) {
    const bool searches = unit->grid->op == REDUCE_ARG_MAX;
    const bool direct = is_direct(unit, view, view->steps, view->step_stride);
    const index_t fitting = TYPED_BLOCK_BYTES / unit->width;
    /* A search reads its elements twice, so it takes no more than stay in the first cache. */
    const index_t most_steps = direct && !searches ? view->steps : LEAST(view->steps, fitting);
    const index_t most_rows = direct && !searches ? view->rows : fitting / most_steps;
    for (index_t row = 0; row < view->rows; row += most_rows)
        for (index_t step = 0; step < view->steps; step += most_steps) {
            const index_t steps = LEAST(most_steps, view->steps - step);
            typed_lines lines = {view->from + row * view->row_stride + step * view->step_stride,
                                 steps * unit->width, LEAST(most_rows, view->rows - row), view->row_stride};
            if (!direct)
                stage_lines(unit, view, steps, view->step_stride, &lines);
            if (searches)
                search_along(unit, &lines, row, view->first_index + step);
            else
                unit->loops->folds[view->fold][0](&unit->rule, &lines,
                                                  BYTES_OF(&unit->totals) + row * unit->width);
        }
}

SLOW_PATH void fold_view_across(typed_unit *unit, const typed_view *view, typed_block *totals) {
    const bool searches = unit->grid->op == REDUCE_ARG_MAX;
    const bool direct = is_direct(unit, view, view->rows, view->row_stride);
    const index_t bytes = view->rows * unit->width;
    const index_t most =
        LEAST(searches ? SEARCHED_LINES : TYPED_LINES, direct ? SEARCHED_LINES : TYPED_BLOCK_BYTES / bytes);
    for (index_t step = 0; step < view->steps; step += most) {
        typed_lines lines = {view->from + step * view->step_stride, bytes, LEAST(most, view->steps - step),
                             view->step_stride};
        if (!direct)
            stage_lines(unit, view, view->rows, view->row_stride, &lines);
        if (searches)
            search_across(unit, &lines, view->rows, view->first_index + step);
        else
            unit->loops->folds[view->fold][1](&unit->rule, &lines, BYTES_OF(totals));
    }
}

/* Short lines that follow each other, such as pixels, are first folded as fewer and longer ones. */
static inline void regroup_lines(typed_unit *unit, typed_view *view) {
    const index_t group = REGROUPED_BYTES / (view->rows * unit->width);
    if (group < 2 || view->steps < 4 * group || view->row_stride != view->width ||
        view->step_stride != view->rows * view->width || unit->grid->op == REDUCE_ARG_MAX)
        return;
    typed_view longer = *view;
    longer.rows *= group;
    longer.steps /= group;
    longer.step_stride *= group;
    typed_block totals;
    clear_totals(unit, longer.rows, &totals);
    fold_view_across(unit, &longer, &totals);
    fold_view_across(unit,
                     &(typed_view){fold_of_totals(view->fold), BYTES_OF(&totals), unit->width, view->rows,
                                   unit->width, group, view->rows * unit->width, 0},
                     &unit->totals);
    view->from += longer.steps * longer.step_stride;
    view->steps -= longer.steps * group;
}

static inline void gather_typed(const reduce_work *work, const reduce_tile *tile, typed_unit *unit) {
    const reduce_grid *grid = &work->grid;
    for (index_t at = tile->begin; at < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, at);
        typed_view view = {typed_fold_of(grid),
                           PLACE_OF(work, stretch.start, OPERAND_SRC),
                           grid->widths[OPERAND_SRC],
                           tile->rows,
                           grid->row.strides[OPERAND_SRC],
                           stretch.count,
                           grid->line.strides[OPERAND_SRC],
                           at};
        if (grid->mode & MODE_ACROSS) {
            regroup_lines(unit, &view);
            fold_view_across(unit, &view, &unit->totals);
        } else {
            fold_view_along(unit, &view);
        }
        at += stretch.count;
    }
}

static inline void scan_typed(const reduce_work *work, const reduce_tile *tile, typed_unit *unit) {
    const reduce_grid *grid = &work->grid;
    const reduce_stretch stretch = stretch_at(work, tile, tile->begin);
    const index_t width = unit->width;
    const bool has_vectors = grid->row.strides[OPERAND_SRC] == width &&
                             grid->row.strides[OPERAND_DST] == width && tile->rows * width >= LANES_BYTES;
    const index_t rows_at_once = has_vectors ? tile->rows : 1;
    const index_t most = has_vectors ? TYPED_LINES / 2 : grid->mode & MODE_ACROSS ? 64 : stretch.count;
    for (index_t step = 0; step < stretch.count; step += most)
        for (index_t row = 0; row < tile->rows; row += rows_at_once) {
            const reduce_place place =
                place_moved(place_moved(stretch.start, &grid->line, step), &grid->row, row);
            const typed_lines lines = {PLACE_OF(work, place, OPERAND_SRC), rows_at_once * width,
                                       LEAST(most, stretch.count - step), grid->line.strides[OPERAND_SRC]};
            (has_vectors ? unit->loops->scan_across : unit->loops->scan_down)(
                &unit->rule, &lines, BYTES_OF(&unit->totals) + row * width,
                PLACE_OF(work, place, OPERAND_DST), grid->line.strides[OPERAND_DST]);
        }
}

static inline void finish_typed(const reduce_work *work, const reduce_tile *tile, const typed_unit *unit) {
    const reduce_grid *grid = &work->grid;
    const index_t stride = grid->row.strides[OPERAND_DST];
    const index_t width = grid->widths[OPERAND_DST];
    const uint8_t *results =
        grid->op == REDUCE_ARG_MAX ? (const uint8_t *)unit->indices : BYTES_OF(&unit->totals);
    uint8_t *to = PLACE_OF(work, tile->start, OPERAND_DST);
    if (grid->op != REDUCE_MEAN && grid->op != REDUCE_L2) {
        copy_elements(width, results, width, tile->rows, to, stride);
        return;
    }
    for (index_t row = 0; row < tile->rows; row++)
        put_bits(to + row * stride, width,
                 integer_result(grid, (integer_state){bits_at(results + 8 * row, 8), 0}));
}

static inline void reduce_typed(const reduce_work *work, index_t number, typed_unit *unit) {
    const reduce_grid *grid = &work->grid;
    const reduce_tile tile = tile_of(work, number);
    const bool searches = grid->op == REDUCE_ARG_MAX;
    const bool scans = grid->op == REDUCE_CUMSUM && grid->phase != PHASE_GATHER;
    const index_t width = unit->width;
    clear_totals(unit, tile.rows, &unit->totals);
    for (index_t row = 0; searches && row < tile.rows; row++)
        unit->indices[row] = tile.begin;
    if (grid->phase == PHASE_WHOLE ? !scans : grid->phase == PHASE_GATHER)
        gather_typed(work, &tile, unit);

    if (grid->phase != PHASE_WHOLE) {
        uint8_t *totals = work->workspace + tile.first_row * width;
        int64_t *indices = (int64_t *)work->workspace + grid->pieces * grid->rows + tile.first_row;
        if (grid->phase == PHASE_GATHER) {
            memcpy(totals + tile.piece * grid->rows * width, BYTES_OF(&unit->totals),
                   (size_t)(tile.rows * width));
            if (searches)
                memcpy(indices + tile.piece * grid->rows, unit->indices, (size_t)tile.rows * sizeof *indices);
            return;
        }
        fold_view_across(unit,
                         &(typed_view){fold_of_totals(typed_fold_of(grid)), totals, width, tile.rows, width,
                                       scans ? tile.piece : grid->pieces, grid->rows * width, 0},
                         &unit->totals);
        for (index_t row = 0; searches && row < tile.rows; row++)
            unit->indices[row] = indices[unit->indices[row] * grid->rows + row];
    }
    if (scans)
        scan_typed(work, &tile, unit);
    else
        finish_typed(work, &tile, unit);
}

#endif
