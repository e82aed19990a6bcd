/* floats_exp, _exp_bounded, _log, _tanh, _erf, _sigmoid and _activate, after a level's float wrappers.
 * They are in primitive/math_shared.h, which the kernels share. */
#ifndef DLPRIM_CPU_VECTOR_MATH_H
#define DLPRIM_CPU_VECTOR_MATH_H

#include <dlprim/activation.h>

#include <math.h>

#define MATH_FUNCTION ALWAYS_INLINE

typedef floats m_floats;
typedef ints m_ints;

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

#include "primitive/math_shared.h"

#endif
