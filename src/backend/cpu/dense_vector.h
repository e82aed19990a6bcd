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
};

/* `count` vectors of one output row, from a channel on. The operands are those of its batch and row. */
ALWAYS_INLINE void sum_vectors(gather_sum_shape shape, const float *table, const int32_t *indices,
                               const float *weights, int32_t count, float *output) {
    floats sums[SUM_VECTORS] = {0};
    for (int64_t term = 0; term < shape.terms * shape.rows; term += shape.rows) {
        if (indices[term] < 0 || indices[term] >= shape.table_rows)
            continue;
        const float *row = table + indices[term] * shape.channels;
        UNROLLED
        for (int64_t i = 0; i < count; i++)
            sums[i] = floats_fma(floats_splat(weights[term]), floats_load(row + i * FLOAT_LANES), sums[i]);
    }
    UNROLLED
    for (int64_t i = 0; i < count; i++)
        floats_store(output + i * FLOAT_LANES, sums[i]);
}

/* For fewer channels than a vector has lanes. */
static void sum_few_channels(gather_sum_shape shape, const float *table, const int32_t *indices,
                             const float *weights, float *output) {
    for (int64_t channel = 0; channel < shape.channels; channel++) {
        float sum = 0;
        for (int64_t term = 0; term < shape.terms * shape.rows; term += shape.rows)
            if (indices[term] >= 0 && indices[term] < shape.table_rows)
                sum += weights[term] * table[indices[term] * shape.channels + channel];
        output[channel] = sum;
    }
}

static void sum_rows(const dense_work *work, int64_t first, int64_t end) {
    const gather_sum_shape shape = work->job.sum;
    for (int64_t at = first, batch = first / shape.rows, row = first % shape.rows; at < end; at++) {
        const float *table =
            (const float *)work->operands[SUM_TABLE] + batch * shape.table_rows * shape.channels;
        const int64_t term = batch * shape.terms * shape.rows + row;
        const int32_t *indices = (const int32_t *)work->operands[SUM_INDICES] + term;
        const float *weights = (const float *)work->operands[SUM_WEIGHTS] + term;
        float *output = (float *)work->operands[SUM_OUTPUT] + at * shape.channels;
        batch += ++row == shape.rows;
        row = row == shape.rows ? 0 : row;
        if (shape.channels < FLOAT_LANES) {
            sum_few_channels(shape, table, indices, weights, output);
            continue;
        }
        int64_t channel = 0;
        for (; channel + SUM_WIDTH <= shape.channels; channel += SUM_WIDTH)
            sum_vectors(shape, table + channel, indices, weights, SUM_VECTORS, output + channel);
        for (; channel < shape.channels; channel += FLOAT_LANES) {
            const int64_t start = min_i64(channel, shape.channels - FLOAT_LANES);
            sum_vectors(shape, table + start, indices, weights, 1, output + start);
        }
    }
}

/* The room after each array lets a last vector run past its end. */
typedef struct sequence_scratch {
    float h[MOST_HIDDEN + FLOAT_LANES], c[MOST_HIDDEN + FLOAT_LANES];
    float x[4 * MOST_HIDDEN + FLOAT_LANES], r[4 * MOST_HIDDEN + FLOAT_LANES];
} sequence_scratch;

ALWAYS_INLINE void multiply_columns(const float *h, int64_t hidden, const float *weights, int64_t columns,
                                    const float *bias, int32_t count, float *r) {
    floats sums[STEP_VECTORS];
    UNROLLED
    for (int64_t i = 0; i < count; i++)
        sums[i] = floats_load(bias + i * FLOAT_LANES);
    for (int64_t k = 0; k < hidden; k++, weights += columns) {
        UNROLLED
        for (int64_t i = 0; i < count; i++)
            sums[i] = floats_fma(floats_splat(h[k]), floats_load(weights + i * FLOAT_LANES), sums[i]);
    }
    UNROLLED
    for (int64_t i = 0; i < count; i++)
        floats_store(r + i * FLOAT_LANES, sums[i]);
}

/* The last block overlaps the one before it. */
static void multiply_state(const float *h, int64_t hidden, const float *weights, int64_t columns,
                           const float *bias, float *r) {
    const int64_t width = columns >= STEP_WIDTH ? STEP_WIDTH : columns >= FLOAT_LANES ? FLOAT_LANES : 1;
    for (int64_t column = 0; column < columns; column += width) {
        const int64_t at = min_i64(column, columns - width);
        if (width > FLOAT_LANES) {
            multiply_columns(h, hidden, weights + at, columns, bias + at, STEP_VECTORS, r + at);
        } else if (width > 1) {
            multiply_columns(h, hidden, weights + at, columns, bias + at, 1, r + at);
        } else {
            r[at] = bias[at];
            for (int64_t k = 0; k < hidden; k++)
                r[at] += h[k] * weights[k * columns + at];
        }
    }
}

ALWAYS_INLINE cell_gates load_gates(const float *first, int64_t hidden) {
    return (cell_gates){floats_load(first), floats_load(first + hidden), floats_load(first + 2 * hidden),
                        floats_load(first + 3 * hidden)};
}

static void run_sequence(const dense_work *work, int64_t sequence, void *scratch) {
    const recurrence_shape shape = work->job.recurrence;
    const int64_t hidden = shape.hidden;
    const int64_t columns = shape.gates * hidden;
    const int64_t direction = sequence / shape.batch;
    const int64_t item = sequence % shape.batch;
    const int64_t cells = shape.gates == 4 ? shape.directions * shape.batch * hidden : 0;
    const int64_t length =
        shape.has_lengths ? ((const int32_t *)work->operands[RECUR_LENGTHS])[item] : shape.steps;
    const size_t bytes = (size_t)hidden * sizeof(float);
    const float *state = (const float *)work->operands[RECUR_STATE] + sequence * hidden;
    sequence_scratch *own = memset(scratch, 0, sizeof *own);
    memcpy(own->h, state, bytes);
    memcpy(own->c, state + cells, bytes);
    for (int64_t step = 0; step < shape.steps; step++) {
        const int64_t t = direction == 1 || shape.reverses ? shape.steps - 1 - step : step;
        const int64_t row = (direction * shape.steps + t) * shape.batch + item;
        float *output = (float *)work->operands[RECUR_OUTPUT] + row * hidden;
        if (t >= length) {
            memset(output, 0, bytes);
            continue;
        }
        memcpy(own->x, (const float *)work->operands[RECUR_INPUT] + row * columns,
               (size_t)shape.gates * bytes);
        multiply_state(own->h, hidden,
                       (const float *)work->operands[RECUR_WEIGHTS] + direction * hidden * columns, columns,
                       (const float *)work->operands[RECUR_BIAS] + direction * columns, own->r);
        for (int64_t j = 0; j < hidden; j += FLOAT_LANES) {
            const cell_state next =
                step_cell(shape.gates, load_gates(own->x + j, hidden), load_gates(own->r + j, hidden),
                          (cell_state){floats_load(own->h + j), floats_load(own->c + j)});
            floats_store(own->h + j, next.h);
            floats_store(own->c + j, next.c);
        }
        memcpy(output, own->h, bytes);
    }
    float *final = (float *)work->operands[RECUR_FINAL] + sequence * hidden;
    memcpy(final + cells, own->c, bytes);
    memcpy(final, own->h, bytes);
}

#endif
