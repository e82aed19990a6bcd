/* A work-group takes one direction of one item through the steps from `first` up to `end`, with its state in
 * local memory. QUADS says that every four columns of the weights are whole and aligned. With RESETS_FIRST, c
 * holds g * h, and the last gate's products are taken again from that. */
#include "kernels/common/activation.cl"
#include "kernels/common/elements.cl"
#include "primitive/dense_types.h"
#include "simd/dense/cell.h"

#define FLOATS(name) ((__global float *)(name + name##_offset))
#define EACH_OWN(j, count, stride)                                                                           \
    for (int j = (int)get_local_id(0) * stride; j < count; j += (int)get_local_size(0) * stride)
#define READ_GATES(gates, read)                                                                              \
    gates.first = read(0);                                                                                   \
    gates.second = read(GATES > 1 ? hidden : 0);                                                             \
    gates.third = read(GATES > 1 ? 2 * hidden : 0);                                                          \
    gates.fourth = read(GATES > 3 ? 3 * hidden : 0)
#define INPUT_AT(gate) READ(float, input, input_offset + 4 * (row * columns + j + (gate)))
#define SUM_AT(gate)                                                                                         \
    (((__local float *)sums)[j + (gate)] +                                                                   \
     READ(float, bias, bias_offset + 4 * (direction * columns + j + (gate))))

__kernel void recurrence(ARGUMENTS) {
    __local float h[MOST_HIDDEN], c[MOST_HIDDEN];
    __local float4 sums[GATES * MOST_HIDDEN / 4];
    const index_t sequence = GROUP_NUMBER;
    const index_t direction = sequence >= shape.batch;
    const index_t item = sequence - direction * shape.batch;
    const int hidden = (int)shape.hidden;
    const int columns = GATES * hidden;
    const index_t cells = GATES == 4 ? shape.directions * shape.batch * hidden : 0;
    const index_t length = shape.has_lengths ? READ(int, lengths, lengths_offset + 4 * item) : shape.steps;
    EACH_OWN(j, hidden, 1) {
        const index_t at = sequence * hidden + j;
        h[j] = first > 0 ? FLOATS(final)[at] : READ(float, state, state_offset + 4 * at);
        c[j] = first > 0 ? FLOATS(final)[at + cells] : READ(float, state, state_offset + 4 * (at + cells));
    }
    for (index_t step = first; step < end; step++) {
        const index_t t = direction == 1 || shape.reverses ? shape.steps - 1 - step : step;
        const index_t row = (direction * shape.steps + t) * shape.batch + item;
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OWN(j, columns, 4) {
            index_t from = weights_offset + 4 * (direction * hidden * columns + j);
            float4 sum = 0;
            _Pragma("unroll 4") for (int k = 0; k < hidden; k++, from += 4 * columns) sum +=
                h[k] * (QUADS ? read_aligned(weights, from) : read_elements(weights, from, 4, columns - j));
            sums[j / 4] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#if RESETS_FIRST
        EACH_OWN(j, hidden, 1) c[j] = reset_state(INPUT_AT(hidden), SUM_AT(hidden), h[j]);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OWN(j, hidden, 1) {
            index_t from = weights_offset + 4 * (direction * hidden * columns + 2 * hidden + j);
            float sum = 0;
            for (int k = 0; k < hidden; k++, from += 4 * columns)
                sum += c[k] * READ(float, weights, from);
            ((__local float *)sums)[2 * hidden + j] = sum;
        }
#endif
        EACH_OWN(j, hidden, 1) {
            cell_gates x, r;
            cell_state next;
            READ_GATES(x, INPUT_AT);
            READ_GATES(r, SUM_AT);
            next.h = h[j];
            next.c = c[j];
            if (t < length)
                next = step_cell(GATES, RESETS_FIRST, x, r, next);
            h[j] = next.h;
            if (GATES == 4)
                c[j] = next.c;
            FLOATS(output)[row * hidden + j] = t < length ? next.h : 0;
        }
    }
    EACH_OWN(j, hidden, 1) {
        FLOATS(final)[sequence * hidden + j + cells] = c[j];
        FLOATS(final)[sequence * hidden + j] = h[j];
    }
}
