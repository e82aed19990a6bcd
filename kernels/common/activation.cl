/* Gives floats_exp, _exp_bounded, _log, _tanh, _erf,
 * _sigmoid and _activate on m_floats. That is a float vector of MATH_LANES, which the program defines: 1, 2,
 * 4, 8 or 16. Nothing here calls a built-in function, which on a processor can be a slow, real call. */

#if MATH_LANES == 1
#define M_VECTOR(type) type
#else
#define M_VECTOR(type) JOIN(type, MATH_LANES)
#endif

#define MATH_FUNCTION INLINE

typedef M_VECTOR(float) m_floats;
typedef M_VECTOR(int) m_ints;

#define m_splat(x) ((m_floats)(x))
#define m_add(a, b) ((a) + (b))
#define m_sub(a, b) ((a) - (b))
#define m_mul(a, b) ((a) * (b))
#define m_div(a, b) ((a) / (b))
#define m_less(a, b) ((a) < (b))
#define m_select(mask, a, b) ((mask) ? (a) : (b))
#define m_bits M_VECTOR(as_int)
#define m_from_bits M_VECTOR(as_float)
#define m_shift_left(x, count) m_bits(M_VECTOR(as_uint)(x) << (count))

/* The compiler fuses this where the device can; fma() would be emulated where it cannot. */
INLINE m_floats m_fma(m_floats a, m_floats b, m_floats c) {
    return a * b + c;
}

/* Both give `b` if it is NaN. */
INLINE m_floats m_min(m_floats a, m_floats b) {
    return a < b ? a : b;
}

INLINE m_floats m_max(m_floats a, m_floats b) {
    return a > b ? a : b;
}

/* As in include/dlprim/activation.h. */
typedef int dlp_activation_kind;
enum {
    DLP_IDENTITY,
    DLP_RELU,
    DLP_CLIP,
    DLP_LEAKY_RELU,
    DLP_ELU,
    DLP_SELU,
    DLP_SIGMOID,
    DLP_HARD_SIGMOID,
    DLP_SILU,
    DLP_HARD_SWISH,
    DLP_TANH,
    DLP_SOFTPLUS,
    DLP_MISH,
    DLP_GELU,
    DLP_GELU_TANH,
};

#include "primitive/overflow_types.h"
#include "simd/common/math.h"

/* For more than one lane. */
#define floats_overflow_fp16(peaks) any((peaks) >= FP16_OVERFLOW_LIMIT)
