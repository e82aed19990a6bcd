/* Small steps on vectors, for both C and OpenCL C. A kernel includes kernels/common/lanes.cl first. */
#ifndef DLPRIM_SIMD_COMMON_LANES_H
#define DLPRIM_SIMD_COMMON_LANES_H

#ifndef __OPENCL_VERSION__
#include "simd/c/lanes.h"
#endif

enum {
    FOUR_VECTORS = 4 * FLOAT_LANES
};

/* The lanes that `left` elements fill. */
#define LANES_OF(left) ((int32_t)LEAST(left, FLOAT_LANES))

ALWAYS_INLINE m_ints lanes_are_nan(m_floats x) {
    return ~m_equal(x, x);
}

/* NaN if either is. */
ALWAYS_INLINE m_floats lanes_max(m_floats so_far, m_floats x) {
#ifdef FLOATS_MAX_KEEPS_NAN
    return m_max(x, so_far);
#else
    return m_from_bits(m_bits(m_max(x, so_far)) | lanes_are_nan(x));
#endif
}

/* Each lane moves up `by` places, and zeros come in. */
ALWAYS_INLINE m_floats lanes_shift(m_floats x, int32_t by) {
    return lanes_pick(m_splat(0.0F), x, lane_numbers() + (FLOAT_LANES - by));
}

/* Lane i is the sum of lanes 0 to i. */
ALWAYS_INLINE m_floats lanes_running_sums(m_floats x) {
    x = m_add(x, lanes_shift(x, 1));
    x = m_add(x, lanes_shift(x, 2));
#if FLOAT_LANES > 4
    x = m_add(x, lanes_shift(x, 4));
#endif
#if FLOAT_LANES > 8
    x = m_add(x, lanes_shift(x, 8));
#endif
    return x;
}

#endif
