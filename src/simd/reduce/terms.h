/* The arithmetic of float reductions, a vector at a time. This file is both C and OpenCL C.
 *
 * Every operation is one or two folds over a row, and then perhaps a pass that writes the row. The first fold
 * of two gives the pivot of the second: the maximum, or a rough mean. */
#ifndef DLPRIM_SIMD_REDUCE_TERMS_H
#define DLPRIM_SIMD_REDUCE_TERMS_H

#include "simd/common/lanes.h"
#include "simd/reduce/walk.h"

#if ON_PROCESSOR
#define TILE_VECTORS (REDUCE_TILE_ROWS / FLOAT_LANES)
#define VECTORS_OF(tile) (((tile)->rows + FLOAT_LANES - 1) / FLOAT_LANES)
#define EACH_VECTOR(tile) ROLLED for (index_t v = 0; v < VECTORS_OF(tile); v++)
#else
#define TILE_VECTORS 1
/* `v` is a constant even to a compiler that unrolls nothing, so the state stays in registers. */
#define EACH_VECTOR(tile) for (index_t v = 0, is_first = 1; is_first; is_first = 0)
#endif

#define SIGN_BIT (~0x7fffffff)

typedef enum reduce_term {
    TERM_SUM,
    TERM_SQUARE,
    TERM_PRODUCT,
    TERM_MAX,
    TERM_PEAK,    /* a quicker maximum, which may miss a NaN */
    TERM_FIND,    /* the best position of the pivot */
    TERM_EXP,     /* the sum of exp(x - pivot) */
    TERM_MOMENTS, /* the sums of x - pivot, and of its square */
} reduce_term;

/* Only TERM_MOMENTS uses the second. */
typedef struct fold_pair {
    m_floats first, second;
} fold_pair;

/* A lane for each row of a tile. */
typedef struct tile_state {
    m_floats pivots[TILE_VECTORS];
    fold_pair totals[TILE_VECTORS];
} tile_state;

/* What a row's elements become: (x - pivot - offset) * factor, or exp(x - pivot) * factor. */
typedef struct row_terms {
    m_floats pivot, offset, factor;
} row_terms;

/* A run of vectors in the operands that have an element for each of the input's. It holds copies, so that a
 * store cannot make the compiler read the grid again. */
typedef struct vector_run {
    GLOBAL uint8_t *at[OPERAND_BIAS + 1];
    index_t strides[OPERAND_BIAS + 1];
    int32_t formats[OPERAND_BIAS + 1];
    int32_t kept_bits, flipped_bits; /* these make a sum L1, and a maximum a minimum */
    float direction;                 /* positions are negated for the first to win */
    bool reuses_dst;
} vector_run;

ALWAYS_INLINE vector_run run_from(const reduce_work *work, int32_t mode, reduce_place start) {
    const reduce_grid *grid = &work->grid;
    vector_run run;
    UNROLL
    for (int32_t slot = 0; slot <= OPERAND_BIAS; slot++) {
        run.at[slot] = PLACE_OF(work, start, slot);
        run.strides[slot] = mode & MODE_ACROSS ? grid->row.strides[slot] : grid->line.strides[slot];
        run.formats[slot] = (int32_t)grid->widths[slot];
    }
    run.kept_bits = grid->op == REDUCE_L1 ? ~SIGN_BIT : -1;
    run.flipped_bits = grid->smallest ? SIGN_BIT : 0;
    run.direction = grid->last_wins ? 1.0F : -1.0F;
    run.reuses_dst = (mode & MODE_PLAIN) && grid->reuses_dst;
    return run;
}

ALWAYS_INLINE vector_run run_moved(vector_run run, const reduce_axis *axis, index_t steps) {
    UNROLL
    for (int32_t slot = 0; slot <= OPERAND_BIAS; slot++)
        run.at[slot] += steps * axis->strides[slot];
    return run;
}

ALWAYS_INLINE m_floats run_load(const vector_run *run, int32_t mode, int32_t slot, index_t index,
                                int32_t count) {
#ifdef WHOLE_QUADS
    if (WHOLE_QUADS)
        return whole_load(run->at[slot], run->formats[slot]);
#endif
    if (slot >= OPERAND_SCALE && run->strides[slot] == 0 && ((mode & MODE_PLAIN) || run->formats[slot] == 4))
        return m_splat(*(GLOBAL const float *)run->at[slot]);
#ifndef __OPENCL_VERSION__
    if (slot >= OPERAND_SCALE && run->strides[slot] == 0)
        return floats_from_halves(ints_splat(*(const uint16_t *)run->at[slot]));
#endif
    if (mode & MODE_PLAIN)
        return plain_load(run->at[slot] + 4 * index, count);
    return lanes_load(run->at[slot] + index * run->strides[slot], run->strides[slot], count,
                      run->formats[slot]);
}

ALWAYS_INLINE void run_store(const vector_run *run, int32_t mode, index_t index, int32_t count,
                             m_floats value) {
    const index_t stride = run->strides[OPERAND_DST];
#ifdef WHOLE_QUADS
    if (WHOLE_QUADS) {
        whole_store(run->at[OPERAND_DST], run->formats[OPERAND_DST], value);
        return;
    }
#endif
    if (mode & MODE_PLAIN)
        plain_store(run->at[OPERAND_DST] + 4 * index, count, value);
    else
        lanes_store(run->at[OPERAND_DST] + index * stride, stride, count, run->formats[OPERAND_DST], value);
}

ALWAYS_INLINE bool is_maximum(reduce_term term) {
    return term == TERM_MAX || term == TERM_PEAK || term == TERM_FIND;
}

ALWAYS_INLINE fold_pair empty_fold(reduce_term term) {
    const float neutral = is_maximum(term) ? -INFINITY : term == TERM_PRODUCT ? 1.0F : 0.0F;
    const fold_pair empty = {m_splat(neutral), m_splat(0.0F)};
    return empty;
}

ALWAYS_INLINE fold_pair folds_joined(reduce_term term, fold_pair a, fold_pair b) {
    if (term == TERM_PEAK || term == TERM_FIND)
        a.first = m_max(b.first, a.first);
    else if (term == TERM_MAX)
        a.first = lanes_max(a.first, b.first);
    else
        a.first = term == TERM_PRODUCT ? m_mul(a.first, b.first) : m_add(a.first, b.first);
    if (term == TERM_MOMENTS)
        a.second = m_add(a.second, b.second);
    return a;
}

/* Kahan's sum. The error is dropped once it is not finite, or an infinite sum would turn into NaN. */
ALWAYS_INLINE m_floats add_carefully(m_floats total, m_floats *error, m_floats part) {
    const m_floats corrected = m_sub(part, *error);
    const m_floats sum = m_add(total, corrected);
    const m_floats lost = m_sub(m_sub(sum, total), corrected);
    *error = m_from_bits(m_bits(lost) & m_less(m_abs(lost), m_splat(INFINITY)));
    return sum;
}

/* Short blocks are summed plainly and joined with this, so the error does not grow with a row's length. */
ALWAYS_INLINE fold_pair block_joined(reduce_term term, fold_pair total, fold_pair *error, fold_pair block) {
    if (is_maximum(term) || term == TERM_PRODUCT)
        return folds_joined(term, total, block);
    total.first = add_carefully(total.first, &error->first, block.first);
    if (term == TERM_MOMENTS)
        total.second = add_carefully(total.second, &error->second, block.second);
    return total;
}

ALWAYS_INLINE m_floats position_if_found(m_floats x, m_floats pivot, m_floats position, float direction) {
    return m_select(m_equal(x, pivot) | lanes_are_nan(x), m_mul(position, m_splat(direction)),
                    m_splat(-INFINITY));
}

/* Adds the vector at `index` of a run to a fold. `position` counts from the start of the piece. */
ALWAYS_INLINE fold_pair fold_vector(reduce_term term, int32_t mode, const vector_run *run, index_t index,
                                    int32_t count, m_floats pivot, index_t position, fold_pair fold) {
    m_floats x = run_load(run, mode, OPERAND_SRC, index, count);
    if (term == TERM_SUM)
        x = m_from_bits(m_bits(x) & run->kept_bits);
    if (term == TERM_MAX || term == TERM_FIND)
        x = m_from_bits(m_bits(x) ^ run->flipped_bits);
    if (term == TERM_FIND) {
        const m_ints positions =
            (mode & MODE_ACROSS ? lane_numbers() * 0 : lane_numbers()) + (int32_t)position;
        x = position_if_found(x, pivot, m_from_ints(positions), run->direction);
    }
    if (term == TERM_EXP || term == TERM_MOMENTS)
        x = m_sub(x, pivot);
    if (term == TERM_EXP)
        x = floats_exp_bounded(x);
    if (term == TERM_EXP && run->reuses_dst)
        run_store(run, mode, index, count, x);
    if (count < FLOAT_LANES)
        x = m_select(lane_numbers() < count, x, empty_fold(term).first);

    if (term == TERM_SQUARE) {
        fold.first = m_fma(x, x, fold.first);
    } else if (term == TERM_MOMENTS) {
        fold.first = m_add(fold.first, x);
        fold.second = m_fma(x, x, fold.second);
    } else {
        const fold_pair one = {x, x};
        fold = folds_joined(term, fold, one);
    }
    return fold;
}

typedef enum write_kind {
    WRITE_AFFINE,
    WRITE_EXP,
    WRITE_RESCALED,
} write_kind;

ALWAYS_INLINE m_floats vector_to_write(write_kind kind, int32_t mode, const vector_run *run, index_t index,
                                       int32_t count, row_terms terms) {
    m_floats x = kind == WRITE_RESCALED ? run_load(run, mode, OPERAND_DST, index, count)
                                        : m_sub(run_load(run, mode, OPERAND_SRC, index, count), terms.pivot);
    if (kind != WRITE_RESCALED)
        x = kind == WRITE_EXP ? floats_exp_bounded(x) : m_sub(x, terms.offset);
    x = m_mul(x, terms.factor);
    if (kind == WRITE_AFFINE && run->formats[OPERAND_SCALE] != 0)
        x = m_mul(x, run_load(run, mode, OPERAND_SCALE, index, count));
    if (kind == WRITE_AFFINE && run->formats[OPERAND_BIAS] != 0)
        x = m_add(x, run_load(run, mode, OPERAND_BIAS, index, count));
    return x;
}

ALWAYS_INLINE void write_vector(write_kind kind, int32_t mode, const vector_run *run, index_t index,
                                int32_t count, row_terms terms) {
    run_store(run, mode, index, count, vector_to_write(kind, mode, run, index, count, terms));
}

#endif
