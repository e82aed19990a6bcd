/* One step of a recurrent cell, for C and OpenCL C. `x` and `r` hold each of the gates, as in
 * include/dlprim/recurrent.h. */
#ifndef DLPRIM_SIMD_DENSE_CELL_H
#define DLPRIM_SIMD_DENSE_CELL_H

#include "primitive/shared.h"
#include "simd/common/math.h"

typedef struct cell_state {
    m_floats h, c;
} cell_state;

typedef struct cell_gates {
    m_floats first, second, third, fourth;
} cell_gates;

/* What a GRU that resets first multiplies by its last weights. */
MATH_FUNCTION m_floats reset_state(m_floats x, m_floats r, m_floats h) {
    return m_mul(floats_sigmoid(m_add(x, r)), h);
}

MATH_FUNCTION cell_state step_cell(index_t gates, index_t resets_first, cell_gates x, cell_gates r,
                                   cell_state state) {
    const m_floats first = m_add(x.first, r.first);
    if (gates == 1) {
        state.h = floats_tanh(first);
        return state;
    }
    const m_floats first_gate = floats_sigmoid(first);
    const m_floats second_gate = floats_sigmoid(m_add(x.second, r.second));
    if (gates == 3) {
        const m_floats news =
            floats_tanh(resets_first ? m_add(x.third, r.third) : m_fma(second_gate, r.third, x.third));
        state.h = m_fma(first_gate, m_sub(state.h, news), news);
        return state;
    }
    state.c = m_fma(floats_sigmoid(m_add(x.third, r.third)), state.c,
                    m_mul(first_gate, floats_tanh(m_add(x.fourth, r.fourth))));
    state.h = m_mul(second_gate, floats_tanh(state.c));
    return state;
}

#endif
