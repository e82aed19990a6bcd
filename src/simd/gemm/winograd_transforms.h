/* Winograd's F(4, 3) along one axis: four outputs of a 3-tap filter from six products. Both C and OpenCL C
 * read this file, after the m_ operations have been defined.
 *
 * The polynomials are evaluated at 0, +-NEAR, +-FAR and infinity. These points lose about half as much
 * accuracy as 1 and 2 would. The divisors that belong to the filter are folded into the last step, because
 * filters are transformed on every run. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_TRANSFORMS_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_TRANSFORMS_H

#include "schedule/gemm/format.h"
#include "simd/common/math.h"

#define NEAR_POINT 0.625F
#define FAR_POINT 1.5F
#define NEAR_SQUARE (NEAR_POINT * NEAR_POINT)
#define FAR_SQUARE (FAR_POINT * FAR_POINT)
#define ZERO_SCALE (1 / (NEAR_SQUARE * FAR_SQUARE))
#define NEAR_SCALE (1 / (2 * NEAR_SQUARE * (NEAR_SQUARE - FAR_SQUARE)))
#define FAR_SCALE (1 / (2 * FAR_SQUARE * (FAR_SQUARE - NEAR_SQUARE)))

/* Each output gets rounding errors in proportion to the patch's largest. One that is under this share of that
 * is drowned by them. That happens by chance in one column of forty, but in most only if the input's range is
 * extreme. */
#define DROWNED_SHARE 0x1p-10F

MATH_FUNCTION m_floats add_times(m_floats sum, float factor, m_floats x) {
    return m_fma(x, m_splat(factor), sum);
}

/* Six inputs to six points. Neighbours in `from` lie `step` apart. */
MATH_FUNCTION void spread_inputs(const m_floats *from, ptrdiff_t step, m_floats *to) {
    const m_floats d1 = from[step];
    const m_floats d2 = from[2 * step];
    const m_floats d3 = from[3 * step];
    const m_floats *rest = from + 4 * step;
    const m_floats near_even = add_times(rest[0], -FAR_SQUARE, d2);
    const m_floats near_odd = add_times(d3, -FAR_SQUARE, d1);
    const m_floats far_even = add_times(rest[0], -NEAR_SQUARE, d2);
    const m_floats far_odd = add_times(d3, -NEAR_SQUARE, d1);
    to[0] = add_times(near_even, -NEAR_SQUARE, add_times(d2, -FAR_SQUARE, from[0]));
    to[1] = add_times(near_even, NEAR_POINT, near_odd);
    to[2] = add_times(near_even, -NEAR_POINT, near_odd);
    to[3] = add_times(far_even, FAR_POINT, far_odd);
    to[4] = add_times(far_even, -FAR_POINT, far_odd);
    to[5] = add_times(add_times(rest[step], -FAR_SQUARE, d3), -NEAR_SQUARE, near_odd);
}

/* Three taps to six points. */
MATH_FUNCTION void spread_taps(const m_floats *from, ptrdiff_t step, m_floats *to) {
    const m_floats near_even = add_times(from[0], NEAR_SQUARE, from[2 * step]);
    const m_floats far_even = add_times(from[0], FAR_SQUARE, from[2 * step]);
    to[0] = from[0];
    to[1] = add_times(near_even, NEAR_POINT, from[step]);
    to[2] = add_times(near_even, -NEAR_POINT, from[step]);
    to[3] = add_times(far_even, FAR_POINT, from[step]);
    to[4] = add_times(far_even, -FAR_POINT, from[step]);
    to[5] = from[2 * step];
}

/* Six points to four outputs. */
MATH_FUNCTION void gather_outputs(const m_floats *from, ptrdiff_t step, m_floats *to) {
    const m_floats *inner = from + step;
    const m_floats *outer = from + 3 * step;
    const m_floats near_sum = m_mul(m_add(inner[0], inner[step]), m_splat(NEAR_SCALE));
    const m_floats near_difference = m_mul(m_sub(inner[0], inner[step]), m_splat(NEAR_SCALE * NEAR_POINT));
    const m_floats far_sum = m_add(outer[0], outer[step]);
    const m_floats far_difference = m_sub(outer[0], outer[step]);
    to[0] = add_times(add_times(near_sum, FAR_SCALE, far_sum), ZERO_SCALE, from[0]);
    to[1] = add_times(near_difference, FAR_SCALE * FAR_POINT, far_difference);
    to[2] = add_times(m_mul(near_sum, m_splat(NEAR_SQUARE)), FAR_SCALE * FAR_SQUARE, far_sum);
    to[3] = add_times(add_times(outer[2 * step], NEAR_SQUARE, near_difference),
                      FAR_SCALE * FAR_SQUARE * FAR_POINT, far_difference);
}

#endif
