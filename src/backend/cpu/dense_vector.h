/* The vector loops of gather-sum and recurrence, from the float wrappers that the including file has chosen.
 */
#ifndef DLPRIM_BACKEND_CPU_DENSE_VECTOR_H
#define DLPRIM_BACKEND_CPU_DENSE_VECTOR_H

#include "backend/cpu/gemm_loops.h"
#include "base/integer.h"
#include "simd/dense/cell.h"

enum {
    SUM_VECTORS = 4,
    SUM_WIDTH = SUM_VECTORS * FLOAT_LANES,
    STEP_VECTORS = 8,
    STEP_WIDTH = STEP_VECTORS * FLOAT_LANES,
    SHARED_VECTORS = 3,
    SHARED_WIDTH = SHARED_VECTORS * FLOAT_LANES,
};

/* `count` vectors of one output row, from a channel on, of which the last may overlap the others. The
 * operands are those of its batch and row. */
ALWAYS_INLINE void sum_vectors(gather_sum_shape shape, const float *table, const int32_t *indices,
                               const float *weights, int64_t channel, int32_t count, float *output) {
    floats sums[SUM_VECTORS] = {0};
    int64_t starts[SUM_VECTORS];
    UNROLLED
    for (int64_t i = 0; i < count; i++)
        starts[i] = min_i64(channel + i * FLOAT_LANES, shape.channels - FLOAT_LANES);
    for (int64_t term = 0; term < shape.terms * shape.rows; term += shape.rows) {
        if (indices[term] < 0 || indices[term] >= shape.table_rows)
            continue;
        const float *row = table + indices[term] * shape.channels;
        UNROLLED
        for (int64_t i = 0; i < count; i++)
            sums[i] = floats_fma(floats_splat(weights[term]), floats_load(row + starts[i]), sums[i]);
    }
    UNROLLED
    for (int64_t i = 0; i < count; i++)
        floats_store(output + starts[i], sums[i]);
}

typedef float channel_quad __attribute__((vector_size(4 * sizeof(float))));
typedef int32_t quad_bits __attribute__((vector_size(sizeof(channel_quad))));

/* The same for up to four channels, where there are fewer than a vector has lanes. */
ALWAYS_INLINE void sum_quad(gather_sum_shape shape, const float *table, const int32_t *indices,
                            const float *weights, int32_t count, float *output) {
    channel_quad sum = {0};
    for (int64_t term = 0; term < shape.terms * shape.rows; term += shape.rows) {
        /* Samples fall off a picture too unpredictably for a branch, so those read the first row, and add
         * zeros. */
        const int32_t inside = -(int32_t)((uint64_t)(int64_t)indices[term] < (uint64_t)shape.table_rows);
        const float *row = table + (indices[term] & inside) * shape.channels;
        const channel_quad terms =
            weights[term] *
            (channel_quad){row[0], count > 1 ? row[1] : 0, count > 2 ? row[2] : 0, count > 3 ? row[3] : 0};
        sum += (channel_quad)((quad_bits)terms & inside);
    }
    UNROLLED
    for (int32_t i = 0; i < count; i++)
        output[i] = sum[i];
}

ALWAYS_INLINE void sum_row(gather_sum_shape shape, const float *table, const int32_t *indices,
                           const float *weights, float *output) {
    if (shape.channels == 1) {
        sum_quad(shape, table, indices, weights, 1, output);
    } else if (shape.channels == 2) {
        sum_quad(shape, table, indices, weights, 2, output);
    } else if (shape.channels == 3) {
        sum_quad(shape, table, indices, weights, 3, output);
    } else if (shape.channels < FLOAT_LANES) {
        for (int64_t channel = 0; channel < shape.channels; channel += 4) {
            const int64_t start = min_i64(channel, shape.channels - 4);
            sum_quad(shape, table + start, indices, weights, 4, output + start);
        }
    } else {
        for (int64_t channel = 0; channel < shape.channels; channel += SUM_WIDTH) {
            if (shape.channels - channel > SUM_WIDTH / 2)
                sum_vectors(shape, table, indices, weights, channel, SUM_VECTORS, output);
            else
                sum_vectors(shape, table, indices, weights, channel, SUM_VECTORS / 2, output);
        }
    }
}

static void sum_rows(const dense_work *work, int64_t first, int64_t end) {
    gather_sum_shape shape = work->job.sum;
    shape.terms = shape.table_rows > 0 ? shape.terms : 0;
    for (int64_t batch = first / shape.rows; batch * shape.rows < end; batch++) {
        const int64_t top = batch * shape.rows;
        const float *table =
            (const float *)work->operands[SUM_TABLE] + batch * shape.table_rows * shape.channels;
        const int32_t *indices = (const int32_t *)work->operands[SUM_INDICES] + top * shape.terms;
        const float *weights = (const float *)work->operands[SUM_WEIGHTS] + top * shape.terms;
        float *output = (float *)work->operands[SUM_OUTPUT] + top * shape.channels;
        const int64_t last = min_i64(end - top, shape.rows);
        for (int64_t row = max_i64(first - top, 0); row < last; row++)
            sum_row(shape, table, indices + row, weights + row, output + row * shape.channels);
    }
}

/* The room after each array lets a last vector run past its end. */
typedef struct sequence_scratch {
    float h[MOST_HIDDEN + FLOAT_LANES], c[MOST_HIDDEN + FLOAT_LANES];
    float x[4 * MOST_HIDDEN + FLOAT_LANES], r[4 * MOST_HIDDEN + FLOAT_LANES];
} sequence_scratch;

/* One direction of a few items. */
typedef struct sequences {
    sequence_scratch *own;
    int64_t count, hidden, columns;
    const float *weights, *bias;
} sequences;

/* The product takes c in place of h if it `is_reset`. */
ALWAYS_INLINE void multiply_columns(const sequences *s, sequence_scratch *own, bool is_reset, int64_t column,
                                    int32_t items, int32_t count) {
    floats sums[MOST_TASK_ITEMS][STEP_VECTORS];
    const float *states[MOST_TASK_ITEMS];
    UNROLLED
    for (int64_t item = 0; item < items; item++) {
        states[item] = is_reset ? own[item].c : own[item].h;
        UNROLLED
        for (int64_t i = 0; i < count; i++) {
            sums[item][i] = floats_load(s->bias + column + i * FLOAT_LANES);
            keep_apart(sums[item][i]);
        }
    }
    for (int64_t k = 0; k < s->hidden; k++) {
        const float *weights = s->weights + k * s->columns + column;
        floats row[STEP_VECTORS];
        UNROLLED
        for (int64_t i = 0; i < count; i++)
            row[i] = floats_load(weights + i * FLOAT_LANES);
        UNROLLED
        for (int64_t item = 0; item < items; item++) {
            UNROLLED
            for (int64_t i = 0; i < count; i++)
                sums[item][i] = floats_fma(floats_splat(states[item][k]), row[i], sums[item][i]);
        }
    }
    UNROLLED
    for (int64_t item = 0; item < items; item++) {
        UNROLLED
        for (int64_t i = 0; i < count; i++)
            floats_store(own[item].r + column + i * FLOAT_LANES, sums[item][i]);
    }
}

/* The columns of r from `first` up to `end`. The last block overlaps the one before it. */
static void multiply_one(const sequences *s, sequence_scratch *own, bool is_reset, int64_t first,
                         int64_t end) {
    const int64_t width = end - first >= STEP_WIDTH     ? STEP_WIDTH
                          : end - first >= SHARED_WIDTH ? SHARED_WIDTH
                          : end - first >= FLOAT_LANES  ? FLOAT_LANES
                                                        : 1;
    for (int64_t column = first; column < end; column += width) {
        const int64_t at = min_i64(column, end - width);
        if (width == STEP_WIDTH && end - column > SHARED_WIDTH) {
            multiply_columns(s, own, is_reset, at, 1, STEP_VECTORS);
        } else if (width >= SHARED_WIDTH) {
            multiply_columns(s, own, is_reset, min_i64(column, end - SHARED_WIDTH), 1, SHARED_VECTORS);
        } else if (width > 1) {
            multiply_columns(s, own, is_reset, at, 1, 1);
        } else {
            own->r[at] = s->bias[at];
            for (int64_t k = 0; k < s->hidden; k++)
                own->r[at] += (is_reset ? own->c : own->h)[k] * s->weights[k * s->columns + at];
        }
    }
}

static void multiply_states(const sequences *s, bool is_reset, int64_t first, int64_t end) {
    if (s->count > 1 && end - first >= SHARED_WIDTH) {
        for (int64_t column = first; column < end; column += SHARED_WIDTH)
            multiply_columns(s, s->own, is_reset, min_i64(column, end - SHARED_WIDTH), MOST_TASK_ITEMS,
                             SHARED_VECTORS);
        return;
    }
    for (int64_t item = 0; item < s->count; item++)
        multiply_one(s, s->own + item, is_reset, first, end);
}

/* A GRU has no c, so that holds g * h. */
static void multiply_after_reset(const sequences *s) {
    multiply_states(s, false, 0, 2 * s->hidden);
    for (sequence_scratch *own = s->own; own < s->own + s->count; own++)
        for (int64_t j = 0; j < s->hidden; j += FLOAT_LANES)
            floats_store(own->c + j,
                         reset_state(floats_load(own->x + s->hidden + j), floats_load(own->r + s->hidden + j),
                                     floats_load(own->h + j)));
    multiply_states(s, true, 2 * s->hidden, s->columns);
}

ALWAYS_INLINE cell_gates load_gates(const float *first, int64_t hidden) {
    return (cell_gates){floats_load(first), floats_load(first + hidden), floats_load(first + 2 * hidden),
                        floats_load(first + 3 * hidden)};
}

static void step_cells(const recurrence_shape *shape, sequence_scratch *own) {
    const int64_t hidden = shape->hidden;
    for (int64_t j = 0; j < hidden; j += FLOAT_LANES) {
        const cell_state next = step_cell(shape->gates, shape->resets_first, load_gates(own->x + j, hidden),
                                          load_gates(own->r + j, hidden),
                                          (cell_state){floats_load(own->h + j), floats_load(own->c + j)});
        floats_store(own->h + j, next.h);
        floats_store(own->c + j, next.c);
    }
}

static int64_t longest_of(const int32_t *lengths, int64_t count) {
    int64_t longest = 0;
    for (int64_t item = 0; item < count; item++)
        longest = max_i64(longest, lengths[item]);
    return longest;
}

static void run_sequence(const dense_work *work, int64_t task, void *scratch) {
    const recurrence_shape shape = work->job.recurrence;
    const int64_t hidden = shape.hidden;
    const int64_t columns = shape.gates * hidden;
    const int64_t direction = task % shape.directions;
    const int64_t first = task / shape.directions * work->job.task_items;
    const sequences s = {scratch,
                         min_i64(work->job.task_items, shape.batch - first),
                         hidden,
                         columns,
                         (const float *)work->operands[RECUR_WEIGHTS] + direction * hidden * columns,
                         (const float *)work->operands[RECUR_BIAS] + direction * columns};
    const int32_t *lengths =
        shape.has_lengths ? (const int32_t *)work->operands[RECUR_LENGTHS] + first : NULL;
    const int64_t longest = lengths ? longest_of(lengths, s.count) : shape.steps;
    const int64_t start = (direction * shape.batch + first) * hidden;
    const int64_t cells = shape.gates == 4 ? shape.directions * shape.batch * hidden : 0;
    const size_t bytes = (size_t)hidden * sizeof(float);
    memset(s.own, 0, (s.count > 1 ? MOST_TASK_ITEMS : 1) * sizeof *s.own);
    for (int64_t item = 0; item < s.count; item++) {
        const float *state = (const float *)work->operands[RECUR_STATE] + start + item * hidden;
        memcpy(s.own[item].h, state, bytes);
        memcpy(s.own[item].c, state + cells, bytes);
    }
    for (int64_t step = 0; step < shape.steps; step++) {
        const int64_t t = direction == 1 || shape.reverses ? shape.steps - 1 - step : step;
        const int64_t row = (direction * shape.steps + t) * shape.batch + first;
        for (int64_t item = 0; item < s.count; item++)
            memcpy(s.own[item].x, (const float *)work->operands[RECUR_INPUT] + (row + item) * columns,
                   (size_t)shape.gates * bytes);
        if (t < longest && shape.resets_first)
            multiply_after_reset(&s);
        else if (t < longest)
            multiply_states(&s, false, 0, columns);
        for (int64_t item = 0; item < s.count; item++) {
            float *output = (float *)work->operands[RECUR_OUTPUT] + (row + item) * hidden;
            if (lengths && t >= lengths[item]) {
                memset(output, 0, bytes);
                continue;
            }
            step_cells(&shape, &s.own[item]);
            memcpy(output, s.own[item].h, bytes);
        }
    }
    for (int64_t item = 0; item < s.count; item++) {
        float *final = (float *)work->operands[RECUR_FINAL] + start + item * hidden;
        memcpy(final + cells, s.own[item].c, bytes);
        memcpy(final, s.own[item].h, bytes);
    }
}

#endif
