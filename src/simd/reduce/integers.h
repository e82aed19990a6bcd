/* Reductions of integers and doubles, in 64 bits. This file is both C and OpenCL C.
 *
 * A processor widens a block of elements at a time, so that each loop is one that its compiler turns into
 * vectors. On a GPU a block is one element, and the work-items are the lanes. The CPU back end has
 * loops of its own, and shares only the rules. */
#ifndef DLPRIM_SIMD_REDUCE_INTEGERS_H
#define DLPRIM_SIMD_REDUCE_INTEGERS_H

#include "simd/reduce/walk.h"

#define INTEGER_LANES (ON_PROCESSOR ? REDUCE_INTEGER_TILE_ROWS : 1)

/* Comparisons hold keys, which are ordered as signed numbers with the best last. */
typedef struct integer_state {
    uint64_t value;
    int64_t index;
} integer_state;

typedef struct integer_lanes {
    uint64_t values[INTEGER_LANES];
    int64_t indices[INTEGER_LANES];
} integer_lanes;

#ifdef __OPENCL_VERSION__
#define IS_DOUBLE(grid) DOUBLES
#else
#define IS_DOUBLE(grid) ((grid)->is_double)
#endif

#if !defined(__OPENCL_VERSION__) || DOUBLES
typedef union double_bits {
    uint64_t bits;
    double real;
} double_bits;

ALWAYS_INLINE double real_of(uint64_t bits) {
    const double_bits both = {bits};
    return both.real;
}

ALWAYS_INLINE uint64_t bits_of(double real) {
    double_bits both;
    both.real = real;
    return both.bits;
}

#define IF_DOUBLE(grid, real, whole) (IS_DOUBLE(grid) ? bits_of(real) : (whole))
#else
#define IF_DOUBLE(grid, real, whole) (whole)
#endif

ALWAYS_INLINE uint64_t bits_added(const reduce_grid *grid, uint64_t a, uint64_t b) {
    (void)grid;
    return IF_DOUBLE(grid, real_of(a) + real_of(b), a + b);
}

ALWAYS_INLINE uint64_t bits_multiplied(const reduce_grid *grid, uint64_t a, uint64_t b) {
    (void)grid;
    return IF_DOUBLE(grid, real_of(a) * real_of(b), a * b);
}

ALWAYS_INLINE bool compares(const reduce_grid *grid) {
    return grid->op == REDUCE_MAX || grid->op == REDUCE_MIN || grid->op == REDUCE_ARG_MAX;
}

/* Makes values compare as signed numbers, and undoes that. */
ALWAYS_INLINE uint64_t ordered(const reduce_grid *grid, uint64_t bits) {
    if (IS_DOUBLE(grid))
        return bits & TOP_BIT ? bits ^ ~TOP_BIT : bits;
    return grid->is_signed ? bits : bits ^ TOP_BIT;
}

ALWAYS_INLINE uint64_t best_last(const reduce_grid *grid, uint64_t bits) {
    return grid->smallest ? ~bits : bits;
}

/* A NaN is the best, and for an arg-max the zeros are equal. */
ALWAYS_INLINE uint64_t key_of(const reduce_grid *grid, uint64_t bits) {
    if (IS_DOUBLE(grid) && (bits & ~TOP_BIT) > DOUBLE_INFINITY)
        return ~TOP_BIT;
    return best_last(
        grid, ordered(grid, IS_DOUBLE(grid) && grid->op == REDUCE_ARG_MAX && bits == TOP_BIT ? 0 : bits));
}

/* The result for no elements, before a mean's division. */
ALWAYS_INLINE uint64_t neutral_bits(const reduce_grid *grid) {
    const uint64_t highest = IS_DOUBLE(grid) ? DOUBLE_INFINITY : ~(uint64_t)0 >> (64 - grid->value_bits);
    const uint64_t lowest = IS_DOUBLE(grid) ? TOP_BIT | highest : grid->is_signed ? ~highest : 0;
    if (compares(grid))
        return grid->smallest ? highest : lowest;
    return grid->op == REDUCE_PRODUCT ? IF_DOUBLE(grid, 1, 1) : 0;
}

ALWAYS_INLINE integer_state empty_integers(const reduce_grid *grid, index_t first_index) {
    const integer_state empty = {compares(grid) ? key_of(grid, neutral_bits(grid)) : neutral_bits(grid),
                                 first_index};
    return empty;
}

ALWAYS_INLINE integer_state integers_joined(const reduce_grid *grid, integer_state a, integer_state b) {
    if (!compares(grid))
        a.value = grid->op == REDUCE_PRODUCT ? bits_multiplied(grid, a.value, b.value)
                                             : bits_added(grid, a.value, b.value);
    else if (a.value == b.value ? (b.index > a.index) == (grid->last_wins != 0)
                                : (int64_t)b.value > (int64_t)a.value)
        a = b;
    return a;
}

ALWAYS_INLINE void widen_at_width(const reduce_grid *grid, index_t width, GLOBAL const uint8_t *from,
                                  index_t stride, int32_t count, uint64_t *block) {
    const uint64_t sign = (uint64_t)grid->is_signed << (8 * width - 1);
    if (ON_PROCESSOR && stride == width)
        for (int32_t i = 0; i < count; i++)
            block[i] = (bits_at(from + i * width, width) ^ sign) - sign;
    else
        for (int32_t i = 0; i < count; i++)
            block[i] = (bits_at(from + i * stride, width) ^ sign) - sign;
}

SLOW_PATH void widen(const reduce_grid *grid, GLOBAL const uint8_t *from, index_t stride, int32_t count,
                     uint64_t *block) {
    if (grid->widths[OPERAND_SRC] == 1)
        widen_at_width(grid, 1, from, stride, count, block);
    else if (grid->widths[OPERAND_SRC] == 2)
        widen_at_width(grid, 2, from, stride, count, block);
    else if (grid->widths[OPERAND_SRC] == 4)
        widen_at_width(grid, 4, from, stride, count, block);
    else
        widen_at_width(grid, 8, from, stride, count, block);
}

/* Element i of the block has index `index` + i * `step`. */
SLOW_PATH void fold_integers(const reduce_grid *grid, const uint64_t *block, int32_t count, int64_t index,
                             int64_t step, integer_lanes *lanes) {
    if (compares(grid)) {
        const reduce_grid rules = *grid;
        const bool last_wins = grid->last_wins;
        for (int32_t i = 0; i < count; i++, index += step) {
            const int64_t key = (int64_t)key_of(&rules, block[i]);
            const int64_t best = (int64_t)lanes->values[i];
            const uint64_t wins = -(uint64_t)((key > best) | (last_wins & (key == best)));
            lanes->values[i] ^= (uint64_t)(key ^ best) & wins;
            lanes->indices[i] ^= (index ^ lanes->indices[i]) & (int64_t)wins;
        }
    } else if (grid->op == REDUCE_PRODUCT) {
        for (int32_t i = 0; i < count; i++)
            lanes->values[i] = bits_multiplied(grid, lanes->values[i], block[i]);
    } else if (grid->op == REDUCE_L2 || grid->op == REDUCE_SUM_SQUARE) {
        for (int32_t i = 0; i < count; i++)
            lanes->values[i] = bits_added(grid, lanes->values[i], bits_multiplied(grid, block[i], block[i]));
    } else if (IS_DOUBLE(grid)) {
        const uint64_t kept = grid->op == REDUCE_L1 ? ~TOP_BIT : ~(uint64_t)0;
        for (int32_t i = 0; i < count; i++)
            lanes->values[i] = bits_added(grid, lanes->values[i], block[i] & kept);
    } else {
        const uint64_t drops_sign = grid->op == REDUCE_L1 && grid->is_signed;
        for (int32_t i = 0; i < count; i++) {
            const uint64_t negative = block[i] >> 63 & drops_sign;
            lanes->values[i] += (block[i] ^ -negative) + negative;
        }
    }
}

ALWAYS_INLINE void set_lane(integer_lanes *lanes, int32_t lane, integer_state state) {
    lanes->values[lane] = state.value;
    lanes->indices[lane] = state.index;
}

ALWAYS_INLINE integer_state get_lane(const integer_lanes *lanes, int32_t lane) {
    const integer_state state = {lanes->values[lane], lanes->indices[lane]};
    return state;
}

/* Leaves a lane for each row, or without MODE_ACROSS the tile's one row in lane 0. */
ALWAYS_INLINE void gather_integers(const reduce_work *work, const reduce_tile *tile, int32_t rows,
                                   integer_lanes *lanes) {
    const reduce_grid *grid = &work->grid;
    const bool along = !(grid->mode & MODE_ACROSS);
    const index_t step = grid->line.strides[OPERAND_SRC];
    uint64_t block[INTEGER_LANES];
    for (int32_t lane = 0; lane < (along ? INTEGER_LANES : rows); lane++)
        set_lane(lanes, lane, empty_integers(grid, tile->begin));
    for (index_t at = tile->begin; at < tile->end;) {
        const reduce_stretch stretch = stretch_at(work, tile, at);
        for (index_t i = 0; i < stretch.count; i += along ? INTEGER_LANES : 1) {
            const int32_t count = along ? (int32_t)LEAST(INTEGER_LANES, stretch.count - i) : rows;
            widen(grid, PLACE_OF(work, stretch.start, OPERAND_SRC) + i * step,
                  along ? step : grid->row.strides[OPERAND_SRC], count, block);
            fold_integers(grid, block, count, at + i, along, lanes);
        }
        at += stretch.count;
    }
    integer_state all = get_lane(lanes, 0);
    for (int32_t lane = 1; along && lane < INTEGER_LANES; lane++)
        all = integers_joined(grid, all, get_lane(lanes, lane));
    set_lane(lanes, 0, all);
}

ALWAYS_INLINE void scan_integers(const reduce_work *work, const reduce_tile *tile, int32_t rows,
                                 integer_lanes *lanes) {
    const reduce_grid *grid = &work->grid;
    const index_t width = grid->widths[OPERAND_SRC];
    const bool exclusive = grid->exclusive;
    const reduce_axis row = grid->row;
    const reduce_axis line = grid->line;
    const reduce_stretch stretch = stretch_at(work, tile, tile->begin);
    /* The output is as narrow as the input, so signs need no extending. */
    for (index_t step = 0; step < stretch.count; step++)
        for (int32_t i = 0; i < rows; i++) {
            const reduce_place place = place_moved(place_moved(stretch.start, &line, step), &row, i);
            const uint64_t before = lanes->values[i];
            lanes->values[i] = bits_added(grid, before, bits_at(PLACE_OF(work, place, OPERAND_SRC), width));
            put_bits(PLACE_OF(work, place, OPERAND_DST), width, exclusive ? before : lanes->values[i]);
        }
}

ALWAYS_INLINE uint64_t integer_result(const reduce_grid *grid, integer_state state) {
    if (compares(grid))
        return grid->op == REDUCE_ARG_MAX ? (uint64_t)state.index
                                          : ordered(grid, best_last(grid, state.value));
    if (IS_DOUBLE(grid) && grid->op == REDUCE_MEAN)
        return IF_DOUBLE(grid, real_of(state.value) / (double)grid->length, 0);
    if (IS_DOUBLE(grid) && grid->op == REDUCE_L2)
        return IF_DOUBLE(grid, sqrt(real_of(state.value)), 0);
    if (grid->op == REDUCE_MEAN && grid->length > 0)
        return grid->is_signed ? (uint64_t)((int64_t)state.value / grid->length)
                               : state.value / (uint64_t)grid->length;
    if (grid->op != REDUCE_L2)
        return state.value;
    uint64_t root = 0;
    for (uint64_t bit = (uint64_t)1 << 31; bit != 0; bit >>= 1)
        root |= (root | bit) * (root | bit) <= state.value ? bit : 0;
    return root;
}

ALWAYS_INLINE void reduce_integers(const reduce_work *work, index_t unit) {
    const reduce_grid *grid = &work->grid;
    const reduce_tile tile = tile_of(work, unit);
    const int32_t rows = (int32_t)tile.rows;
    const bool scans = grid->op == REDUCE_CUMSUM && grid->phase != PHASE_GATHER;
    GLOBAL integer_state *stored = (GLOBAL integer_state *)work->workspace;
    integer_lanes lanes;
    if (scans || grid->phase == PHASE_MERGE)
        for (int32_t i = 0; i < rows; i++) {
            integer_state all = empty_integers(grid, 0);
            for (index_t piece = 0; piece < (scans ? tile.piece : grid->pieces); piece++)
                all = integers_joined(grid, all, stored[piece * grid->rows + tile.first_row + i]);
            set_lane(&lanes, i, all);
        }
    else
        gather_integers(work, &tile, rows, &lanes);

    if (scans)
        scan_integers(work, &tile, rows, &lanes);
    for (int32_t i = 0; !scans && i < rows; i++)
        if (grid->phase == PHASE_GATHER)
            stored[tile.piece * grid->rows + tile.first_row + i] = get_lane(&lanes, i);
        else
            put_bits(PLACE_OF(work, tile.start, OPERAND_DST) + i * grid->row.strides[OPERAND_DST],
                     grid->widths[OPERAND_DST], integer_result(grid, get_lane(&lanes, i)));
}

#endif
