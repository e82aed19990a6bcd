/* The m_ operations of simd/common/math.h, in C. */
#ifndef DLPRIM_SIMD_C_MATH_H
#define DLPRIM_SIMD_C_MATH_H

#include "primitive/overflow.h"
#include "simd/c/floats.h"

#include <dlprim/activation.h>

#include <math.h>

#define MATH_FUNCTION ALWAYS_INLINE

typedef floats m_floats;
typedef ints m_ints;

static inline bool floats_overflow_fp16(floats peaks) {
    return floats_sum(floats_select(floats_less(peaks, floats_splat(FP16_OVERFLOW_LIMIT)), floats_splat(0.0F),
                                    peaks)) > 0;
}

#define m_splat floats_splat
#define m_add floats_add
#define m_sub floats_sub
#define m_mul floats_mul
#define m_div floats_div
#define m_fma floats_fma
#define m_less floats_less
#define m_select floats_select
/* At every level, these give NaN if their second operand is one. */
#define m_min floats_min
#define m_max floats_max
#define m_bits(x) ((ints)(x))
#define m_from_bits(x) ((floats)(x))
#define m_shift_left(x, count) ((ints)((uints)(x) << (count)))

#endif
