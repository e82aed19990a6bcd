/* The steps of src/schedule/map/program.h, on vectors of LANES elements. T is the operands' type. */
#include "kernels/common/division.cl"

#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
/* A compiler for the host's own processor, where built-in functions can be real calls. */
#define ON_HOST 1
#define CONVERT(T, a) __builtin_convertvector(a, V(T))
#else
#define ON_HOST 0
#define CONVERT(T, a) JOIN3(convert_, T, LANES)(a)
#endif

#define V(T) JOIN(T, LANES)
#define AS(T, a) JOIN3(as_, T, LANES)(a)

/* The signed integer of the same size, which a vector's condition must be. */
#define MASK(T) MASK_##T
#define MASK_char char
#define MASK_uchar char
#define MASK_short short
#define MASK_ushort short
#define MASK_int int
#define MASK_uint int
#define MASK_float int
#define MASK_long long
#define MASK_ulong long
#define MASK_double long
#define UNSIGNED(T, a) AS(JOIN(u, MASK(T)), a)

#define any_equal(T, a, b) CONVERT(uchar, -(a == b))
#define any_not_equal(T, a, b) CONVERT(uchar, -(a != b))
#define any_less(T, a, b) CONVERT(uchar, -(a < b))
#define any_less_equal(T, a, b) CONVERT(uchar, -(a <= b))
#define any_select(T, a, b, c) (CONVERT(MASK(T), a) != (MASK(T))0 ? b : c)
#define any_min(T, a, b) ((a < b) | (a != a) ? a : b)
#define any_max(T, a, b) ((a > b) | (a != a) ? a : b)
#define any_cast(T, to, a) CONVERT(to, a)

/* Unsigned arithmetic wraps around. A divisor of 0 would trap, and so can -1. */
#define integer_add(T, a, b) AS(T, UNSIGNED(T, a) + UNSIGNED(T, b))
#define integer_sub(T, a, b) AS(T, UNSIGNED(T, a) - UNSIGNED(T, b))
#define integer_mul(T, a, b) AS(T, UNSIGNED(T, a) * UNSIGNED(T, b))
#define integer_and(T, a, b) (a & b)
#define integer_or(T, a, b) (a | b)
#define integer_xor(T, a, b) (a ^ b)
#define IS_SIGNED(T) ((T)-1 < (T)1)
#define NEGATES(T, b) ((b == (T)-1) & (MASK(T)) - IS_SIGNED(T))
#define SAFE_DIVISOR(T, b) (NEGATES(T, b) | (b == (T)0) ? (V(T))((T)1) : b)
#define integer_div(T, a, b)                                                                                 \
    ((NEGATES(T, b) ? AS(T, -UNSIGNED(T, a)) : a / SAFE_DIVISOR(T, b)) & AS(T, b != (T)0))
#define integer_fmod(T, a, b) (a % SAFE_DIVISOR(T, b))

#if INTEGER_POWERS
#define integer_pow(T, a, b) whole_power(a, b)

INLINE V(ulong) whole_power(V(ulong) base, V(ulong) exponent) {
    V(ulong) power = 1;
    for (; any(exponent != 0); exponent >>= 1, base *= base)
        power = (exponent & 1) != 0 ? power * base : power;
    return power;
}
#endif

#define float_add(T, a, b) (a + b)
#define float_sub(T, a, b) (a - b)
#define float_mul(T, a, b) (a * b)
#define float_neg(T, a) (-a)
#define float_fmod(T, a, b) fmod(a, b)

/* The others differ by type. */
#define float_div(T, a, b) T##_quotient_of(a, b)
#define float_sqrt(T, a) T##_root_of(a)
#define float_abs(T, a) T##_abs_of(a)
#define float_exp(T, a) T##_exp_of(a)
#define float_log(T, a) T##_log_of(a)
#define float_sin(T, a) T##_sin_of(a)
#define float_cos(T, a) T##_cos_of(a)
#define float_erf(T, a) T##_erf_of(a)
#define float_floor(T, a) T##_floor_of(a)
#define float_ceil(T, a) T##_ceil_of(a)
#define float_round(T, a) T##_round_of(a)
#define float_pow(T, a, b) T##_pow_of(a, b)
#define float_activate(T, kind, a, b, c) T##_activation_of(kind, a, b, c)

#define float_quotient_of rounded_quotient
#define float_root_of rounded_root
#define float_abs_of m_abs
#define float_exp_of floats_exp
#define float_log_of floats_log
#define float_erf_of floats_erf
#define float_floor_of floats_floor
#define float_ceil_of floats_ceil
#define float_round_of floats_nearest
#define float_activation_of floats_activate

#if ON_HOST
#define float_sin_of(a) any_sine(a, 0.0F)
#define float_cos_of(a) any_sine(a, 0.5F)

/* PoCL's vector sin and cos are slow, and go wrong when large and small lanes meet. */
INLINE V(float) any_sine(V(float) x, float phase) {
    V(float) result = m_sine(x, phase);
    if (any(m_abs(x) >= SINE_REACH)) {
#pragma unroll 1
        for (int lane = 0; lane < LANES; lane++)
            if (fabs(x[lane]) >= SINE_REACH)
                result[lane] = phase == 0.0F ? sin(x[lane]) : cos(x[lane]);
    }
    return result;
}
#else
#define float_sin_of sin
#define float_cos_of cos
#endif

/* Networks mostly square and cube. */
INLINE V(float) float_pow_of(V(float) x, V(float) y) {
    const V(int) is_small = (y == 2.0F) | (y == 3.0F);
    const V(float) small = y == 2.0F ? x * x : x * x * x;
    if (all(is_small))
        return small;
    return is_small ? small : pow(x, y);
}

/* Towards 0, saturating, and with 0 for NaN. Converting anything out of range is undefined. */
#define MOST(T) ((T)((JOIN(u, MASK(T))) - 1 >> IS_SIGNED(T)))
#define LOWEST(T) ((T)(IS_SIGNED(T) ? ~MOST(T) : 0))
#define END(T, to) ((T)(MOST(to) / 2 + 1) * 2)
#define RAISED(T, to, a) (a > (T)LOWEST(to) ? a : (V(T))((T)LOWEST(to)))
#define saturating_cast(T, to, a)                                                                            \
    (CONVERT(MASK(to), a >= END(T, to)) ? (V(to))(MOST(to))                                                  \
                                        : CONVERT(to, a < END(T, to) ? RAISED(T, to, a) : (V(T))((T)0)))

#define from_bfloat16(T, to, a) AS(float, CONVERT(uint, a) << 16)
#define to_bfloat16(T, to, a)                                                                                \
    CONVERT(ushort, (a != a ? (V(uint))(0x7fc00000U) : AS(uint, a) + 0x7fff + (AS(uint, a) >> 16 & 1)) >> 16)

#define from_float16(T, to, a) widen_halves(a)
#define to_float16(T, to, a) narrow_to_halves(a)

#if ON_HOST && defined(__F16C__) && LANES >= 8
#define WIDEN_8(a) __builtin_ia32_vcvtph2ps256(as_short8(a))
#define NARROW_8(a) as_ushort8(__builtin_ia32_vcvtps2ph256(a, 0))
#if LANES == 8
#define widen_halves WIDEN_8
#define narrow_to_halves NARROW_8
#else
#define widen_halves(a) (float16)(WIDEN_8(a.lo), WIDEN_8(a.hi))
#define narrow_to_halves(a) (ushort16)(NARROW_8(a.lo), NARROW_8(a.hi))
#endif
#else
#define widen_halves JOIN(widen_, LANES)
#define narrow_to_halves JOIN(narrow_, LANES)
#endif

#if DOUBLES
#define double_quotient_of(a, b) (a / b)
#define double_root_of sqrt
#define double_abs_of fabs
#define double_exp_of exp
#define double_log_of log
#define double_sin_of sin
#define double_cos_of cos
#define double_erf_of erf
#define double_floor_of floor
#define double_ceil_of ceil
#define double_round_of rint
#define double_pow_of pow

INLINE V(double) double_clip(V(double) x, V(double) low, V(double) high) {
    const V(double) raised = x < low ? low : x;
    return raised > high ? high : raised;
}

INLINE V(double) double_sigmoid(V(double) x) {
    return 1.0 / (1.0 + exp(-x));
}

INLINE V(double) double_softplus(V(double) x) {
    return double_clip(x, 0.0, INFINITY) + log1p(exp(-fabs(x)));
}

INLINE V(double)
    double_activation_of(dlp_activation_kind kind, V(double) x, V(double) alpha, V(double) beta) {
    switch (kind) {
    case DLP_RELU:
        return double_clip(x, 0.0, INFINITY);
    case DLP_CLIP:
        return double_clip(x, alpha, beta);
    case DLP_LEAKY_RELU:
        return x < 0.0 ? alpha * x : x;
    case DLP_ELU:
        return x < 0.0 ? alpha * expm1(x) : x;
    case DLP_SELU:
        return beta * (x < 0.0 ? alpha * expm1(x) : x);
    case DLP_SIGMOID:
        return double_sigmoid(x);
    case DLP_HARD_SIGMOID:
        return double_clip(alpha * x + beta, 0.0, 1.0);
    case DLP_SILU:
        return x * double_sigmoid(x);
    case DLP_HARD_SWISH:
        return x * double_clip((x + 3.0) / 6.0, 0.0, 1.0);
    case DLP_TANH:
        return tanh(x);
    case DLP_SOFTPLUS:
        return double_softplus(x);
    case DLP_MISH:
        return x * tanh(double_softplus(x));
    case DLP_GELU:
        return x * (erfc(-x * M_SQRT1_2) / 2.0);
    default:
        return x * double_sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x));
    }
}
#endif
