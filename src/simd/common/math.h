/* Transcendental functions and activations on vectors of floats. Both C and OpenCL C read this file, after
 * simd/c/math.h or kernels/common/activation.cl has defined the m_ operations.
 *
 * No lane depends on another, and a NaN stays a NaN. The errors in docs/operators.md hold with and without
 * fused multiply-add. tools/fit_polynomials.py makes the coefficients. */
#ifndef DLPRIM_SIMD_COMMON_MATH_H
#define DLPRIM_SIMD_COMMON_MATH_H

#ifndef __OPENCL_VERSION__
#include "simd/c/math.h"
#endif

/* Adding this rounds a float to an integer, and leaves that in the low bits. */
#define ROUNDING_SHIFT 0x1.8p23F
/* The high part is short, so that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F
/* From here on, erf and GELU's gate round to 1. */
#define ERF_REACH 4.0F
#define GELU_REACH 5.75F

MATH_FUNCTION m_floats m_horner(m_floats sum, m_floats x, float coefficient) {
    return m_fma(sum, x, m_splat(coefficient));
}

MATH_FUNCTION m_floats m_abs(m_floats x) {
    return m_from_bits(m_bits(x) & 0x7fffffff);
}

/* The largest finite magnitude so far in each lane, for floats_overflow_fp16. */
MATH_FUNCTION m_floats floats_raise_peaks(m_floats peaks, m_floats x) {
    return m_max(peaks, m_select(m_less(m_abs(x), m_splat(INFINITY)), m_abs(x), m_splat(0.0F)));
}

MATH_FUNCTION m_floats m_minus_abs(m_floats x) {
    return m_from_bits(m_bits(x) | ~0x7fffffff);
}

MATH_FUNCTION m_floats m_copy_sign(m_floats size, m_floats sign) {
    return m_from_bits((m_bits(size) & 0x7fffffff) | (m_bits(sign) & ~0x7fffffff));
}

MATH_FUNCTION m_floats m_clamp(m_floats x, float low, float high) {
    return m_min(m_splat(high), m_max(m_splat(low), x));
}

/* The float whose biased exponent is in the low 9 bits: 0 for 0, and infinity for 255. */
MATH_FUNCTION m_floats m_from_exponent(m_ints biased) {
    return m_from_bits(m_shift_left(biased, 23));
}

/* x less the nearest multiple n of log(2), as finely as `shift` rounds n. */
MATH_FUNCTION m_floats m_exp_reduce(m_floats x, float shift, m_floats *shifted) {
    *shifted = m_horner(x, m_splat(0x1.715476p0F), shift);
    const m_floats n = m_sub(*shifted, m_splat(shift));
    return m_fma(n, m_splat(-LN2_LOW), m_fma(n, m_splat(-LN2_HIGH), x));
}

/* Where an exponential may be off by an ulp or two, it is a power of 2 times a series. `shifted` is the
 * biased exponent plus POWER_SHIFT, and the series are those of exp(sign * r) and of -2^r. A processor that
 * can look up eighths of the exponent in one step needs only half as many terms. */
#ifdef HAS_LOOK_UP
#define POWER_SHIFT (ROUNDING_SHIFT / 8)

MATH_FUNCTION m_floats m_power_of_two(m_floats shifted) {
    /* The fractions of 2^(i / 8), less the i / 8 that the shift leaves in their place. */
    static const int32_t eighths[8] = {0, -289342, -509968, -655657, -719629, -694486, -572163, -343865};
    return m_from_bits(m_shift_left(m_bits(shifted), 20) + ints_look_up(eighths, m_bits(shifted)));
}

MATH_FUNCTION m_floats m_exp_series(m_floats r, float sign) {
    return m_horner(m_horner(m_horner(m_splat(sign * 0.16666843F), r, 0.500064492F), r, sign * 1.0F), r,
                    1.0F);
}

MATH_FUNCTION m_floats m_minus_exp2_series(m_floats r) {
    return m_horner(m_horner(m_horner(m_splat(-0.0554890037F), r, -0.240257517F), r, -0.693147242F), r,
                    -1.0F);
}
#else
#define POWER_SHIFT ROUNDING_SHIFT

MATH_FUNCTION m_floats m_power_of_two(m_floats shifted) {
    return m_from_exponent(m_bits(shifted));
}

MATH_FUNCTION m_floats m_exp_series(m_floats r, float sign) {
    m_floats sum = m_horner(m_horner(m_splat(0.00138706458F), r, sign * 0.00836625881F), r, 0.0416674353F);
    sum = m_horner(m_horner(sum, r, sign * 0.166665465F), r, 0.49999997F);
    return m_horner(m_horner(sum, r, sign), r, 1.0F);
}

MATH_FUNCTION m_floats m_minus_exp2_series(m_floats r) {
    const m_floats sum = m_horner(m_horner(m_splat(-0.00132694072F), r, -0.00967129413F), r, -0.0555071123F);
    return m_horner(m_horner(m_horner(sum, r, -0.240222469F), r, -0.693147004F), r, -1.0F);
}
#endif

/* exp(x) is 2^n * (1 + the result). The low bits of `exponent` are n + bias. */
MATH_FUNCTION m_floats m_exp_parts(m_floats x, float bias, m_ints *exponent) {
    m_floats shifted;
    const m_floats r = m_exp_reduce(x, ROUNDING_SHIFT + bias, &shifted);
    *exponent = m_bits(shifted);
    m_floats sum = m_horner(m_splat(0.00138706458F), r, 0.00836625881F);
    sum = m_horner(m_horner(m_horner(sum, r, 0.0416674353F), r, 0.166665465F), r, 0.49999997F);
    return m_fma(sum, m_mul(r, r), r);
}

/* exp(x) for x up to 88, and 0 below about -87.7. */
MATH_FUNCTION m_floats m_exp_normal(m_floats x) {
    m_ints exponent;
    const m_floats rest = m_exp_parts(m_max(m_splat(-88.0F), x), 127.0F, &exponent);
    return m_fma(rest, m_from_exponent(exponent), m_from_exponent(exponent));
}

/* The same to 3 ulp, which is enough for a softmax. */
MATH_FUNCTION m_floats floats_exp_bounded(m_floats x) {
    m_floats shifted;
    const m_floats r = m_exp_reduce(m_max(m_splat(-88.0F), x), POWER_SHIFT + 127, &shifted);
    return m_mul(m_exp_series(r, 1.0F), m_power_of_two(shifted));
}

MATH_FUNCTION m_floats floats_exp(m_floats x) {
    m_ints both;
    const m_floats rest = m_exp_parts(m_clamp(x, -104.0F, 89.0F), 254.0F, &both);
#ifdef HAS_SCALE
    return floats_scale(m_add(rest, m_splat(1.0F)), m_sub(m_from_bits(both), m_splat(ROUNDING_SHIFT + 254)));
#else
    /* Two factors reach the denormals and infinity. */
    const m_floats first = m_from_exponent(both >> 1);
    return m_mul(m_fma(rest, first, first), m_from_exponent(both - (both >> 1)));
#endif
}

/* exp(x) - 1, for x from -87 to 0. */
MATH_FUNCTION m_floats m_expm1(m_floats x) {
    m_ints exponent;
    const m_floats rest = m_exp_parts(x, 127.0F, &exponent);
    return m_fma(m_from_exponent(exponent), rest, m_sub(m_from_exponent(exponent), m_splat(1.0F)));
}

/* log(x * 2^-k) for a positive, normal x, where `shift` is ROUNDING_SHIFT + k. */
MATH_FUNCTION m_floats m_log_normal(m_floats x, m_floats shift) {
    /* x is 2^n * (1 + f), with 1 + f between the roots of 1/2 and 2. */
    const m_ints exponent = (m_bits(x) - 0x3f3504f3) >> 23;
    const m_floats f = m_sub(m_from_bits(m_bits(x) - m_shift_left(exponent, 23)), m_splat(1.0F));
    const m_floats n = m_sub(m_from_bits(exponent + m_bits(m_splat(ROUNDING_SHIFT))), shift);
    m_floats sum = m_horner(m_horner(m_splat(-0.0762317032F), f, 0.129147291F), f, -0.132475004F);
    sum = m_horner(m_horner(m_horner(sum, f, 0.141805962F), f, -0.166084304F), f, 0.200020134F);
    sum = m_horner(m_horner(m_horner(sum, f, -0.250016093F), f, 0.333333254F), f, -0.499999881F);
    return m_fma(n, m_splat(LN2_HIGH), m_add(m_fma(sum, m_mul(f, f), m_mul(n, m_splat(LN2_LOW))), f));
}

MATH_FUNCTION m_floats floats_log(m_floats x) {
    /* A denormal's bits count units of 2^-149, which makes it a normal float with no denormal arithmetic. */
    const m_ints size = m_bits(m_abs(x));
    const m_floats units = m_sub(m_from_bits(size | m_bits(m_splat(0x1p23F))), m_splat(0x1p23F));
    const m_floats finite =
        m_log_normal(m_select(size < 0x800000, units, m_abs(x)),
                     m_select(size < 0x800000, m_splat(ROUNDING_SHIFT + 149), m_splat(ROUNDING_SHIFT)));
    const m_floats usual = m_select(size < 0x7f800000, finite, x);
    return m_select(size == 0, m_splat(-INFINITY), m_select(m_bits(x) < 0, m_splat(NAN), usual));
}

/* log(1 + x), for x from 0 to 1. */
MATH_FUNCTION m_floats m_log1p(m_floats x) {
    m_floats sum = m_horner(m_horner(m_splat(-0.00329046859F), x, 0.0200862419F), x, -0.057457231F);
    sum = m_horner(m_horner(m_horner(sum, x, 0.106611282F), x, -0.153448805F), x, 0.196921021F);
    sum = m_horner(m_horner(m_horner(sum, x, -0.24958019F), x, 0.333304644F), x, -0.499999315F);
    return m_fma(sum, m_mul(x, x), x);
}

/* log(erfc(x)), for x from 0 to ERF_REACH. It is smooth enough for one polynomial. */
MATH_FUNCTION m_floats m_log_erfc(m_floats x) {
    m_floats sum = m_horner(m_horner(m_splat(-3.48196372e-05F), x, 0.00034351385F), x, -0.00116145413F);
    sum = m_horner(m_horner(m_horner(sum, x, -0.000309220457F), x, 0.0193799324F), x, -0.10282924F);
    return m_mul(m_horner(m_horner(sum, x, -0.636615157F), x, -1.12837923F), x);
}

MATH_FUNCTION m_floats floats_erf(m_floats x) {
    return m_copy_sign(m_expm1(m_log_erfc(m_min(m_splat(ERF_REACH), m_abs(x)))), x);
}

MATH_FUNCTION m_floats floats_tanh(m_floats x) {
    const m_floats size = m_max(m_splat(-10.0F), m_minus_abs(x));
    const m_floats less_one = m_expm1(m_add(size, size));
    return m_copy_sign(m_div(less_one, m_add(less_one, m_splat(2.0F))), x);
}

/* 1 + exp(-x), which is infinite below -88.7 at the latest. Sigmoids end most layers, so this saves every
 * step it can: the sign goes into the constants, and the exponent's bias into the shift. */
MATH_FUNCTION m_floats m_sigmoid_divisor(m_floats x) {
    const m_floats bounded = m_clamp(x, -88.72F, 80.0F);
    const m_floats shifted = m_horner(bounded, m_splat(-0x1.715476p0F), POWER_SHIFT + 127);
    const m_floats n = m_sub(shifted, m_splat(POWER_SHIFT + 127));
    const m_floats r = m_fma(n, m_splat(LN2_LOW), m_fma(n, m_splat(LN2_HIGH), bounded));
    return m_horner(m_exp_series(r, -1.0F), m_power_of_two(shifted), 1.0F);
}

MATH_FUNCTION m_floats floats_sigmoid(m_floats x) {
    return m_div(m_splat(1.0F), m_sigmoid_divisor(x));
}

/* The gate is the normal distribution's tail below 0, and 1 less the tail above. The tail is 2^(p - 1), for a
 * polynomial p of |x|. In base 2, the whole part of p comes off exactly and with no product. */
MATH_FUNCTION m_floats m_gelu(m_floats x) {
    const m_floats size = m_min(m_splat(GELU_REACH), m_abs(x));
    m_floats p = m_horner(m_horner(m_splat(4.54493693e-06F), size, -1.57097165e-05F), size, -0.000563417736F);
    p = m_horner(m_horner(m_horner(p, size, 0.00764490385F), size, -0.0529207699F), size, -0.459058225F);
    p = m_mul(m_horner(p, size, -1.15112424F), size);
    const m_floats shifted = m_add(p, m_splat(POWER_SHIFT + 126));
    const m_floats sum = m_minus_exp2_series(m_sub(p, m_sub(shifted, m_splat(POWER_SHIFT + 126))));
    const m_floats scale =
        m_select(m_less(size, m_splat(GELU_REACH)), m_power_of_two(shifted), m_splat(0.0F));
    const m_floats step = m_from_bits(~(m_bits(x) >> 31) & m_bits(m_splat(1.0F)));
    return m_mul(x, m_abs(m_fma(sum, scale, step)));
}

/* (1 + tanh(u)) / 2 is sigmoid(2 * u). */
MATH_FUNCTION m_floats m_gelu_tanh(m_floats x) {
    return m_div(x, m_sigmoid_divisor(m_mul(x, m_horner(m_mul(x, x), m_splat(0.0713548163F), 1.59576912F))));
}

/* tanh(log(1 + e)) is n / (n + 2), for n = e * (e + 2). */
MATH_FUNCTION m_floats m_mish(m_floats x) {
    const m_floats e = m_exp_normal(m_min(m_splat(20.0F), x));
    const m_floats n = m_mul(e, m_add(e, m_splat(2.0F)));
    return m_mul(x, m_div(n, m_add(n, m_splat(2.0F))));
}

MATH_FUNCTION m_floats m_elu(m_floats x, m_floats alpha) {
    return m_select(m_less(x, m_splat(0.0F)), m_mul(alpha, m_expm1(m_max(m_splat(-20.0F), m_minus_abs(x)))),
                    x);
}

/* A dlp_activation. With a constant `kind`, only its own code is left. */
MATH_FUNCTION m_floats floats_activate(dlp_activation_kind kind, m_floats x, m_floats alpha, m_floats beta) {
    switch (kind) {
    case DLP_RELU:
        return m_max(m_splat(0.0F), x);
    case DLP_CLIP:
        return m_min(beta, m_max(alpha, x));
    case DLP_LEAKY_RELU:
        return m_select(m_less(x, m_splat(0.0F)), m_mul(alpha, x), x);
    case DLP_ELU:
        return m_elu(x, alpha);
    case DLP_SELU:
        return m_mul(beta, m_elu(x, alpha));
    case DLP_SIGMOID:
        return floats_sigmoid(x);
    case DLP_HARD_SIGMOID:
        return m_clamp(m_fma(alpha, x, beta), 0.0F, 1.0F);
    case DLP_SILU:
        return m_div(x, m_sigmoid_divisor(x));
    case DLP_HARD_SWISH:
        return m_mul(x, m_clamp(m_mul(m_add(x, m_splat(3.0F)), m_splat(0x1.555556p-3F)), 0.0F, 1.0F));
    case DLP_TANH:
        return floats_tanh(x);
    case DLP_SOFTPLUS:
        return m_add(m_max(m_splat(0.0F), x), m_log1p(m_exp_normal(m_minus_abs(x))));
    case DLP_MISH:
        return m_mish(x);
    case DLP_GELU:
        return m_gelu(x);
    case DLP_GELU_TANH:
        return m_gelu_tanh(x);
    default:
        return x;
    }
}

/* Below this, multiples of pi have few enough bits for m_sine. */
#define SINE_REACH 8192.0F

/* sin(x + phase * pi), for a phase of 0 or 1/2. The parts of pi are short, so their products are exact. */
MATH_FUNCTION m_floats m_sine(m_floats x, float phase) {
    const m_floats shifted = m_add(m_horner(x, m_splat(0x1.45f306p-2F), phase), m_splat(ROUNDING_SHIFT));
    const m_floats turns = m_sub(m_sub(shifted, m_splat(ROUNDING_SHIFT)), m_splat(phase));
    m_floats r = m_fma(turns, m_splat(-0x1.fb4p-11F), m_fma(turns, m_splat(-0x1.92p1F), x));
    r = m_fma(turns, m_splat(-0x1.68cp-38F), m_fma(turns, m_splat(-0x1.444p-23F), r));
    r = m_fma(turns, m_splat(-0x1.1a6264p-53F), r);
    const m_floats square = m_mul(r, r);
    m_floats sum = m_horner(m_splat(2.6057769e-06F), square, -0.000198096648F);
    sum = m_horner(m_horner(sum, square, 0.00833306834F), square, -0.166666597F);
    return m_from_bits(m_bits(m_fma(m_mul(sum, square), r, r)) ^ m_shift_left(m_bits(shifted), 31));
}

/* Ties go to even. Adding 2^23 pushes the fraction out; a larger float has none. */
MATH_FUNCTION m_floats floats_nearest(m_floats x) {
    const m_floats whole = m_sub(m_add(m_abs(x), m_splat(0x1p23F)), m_splat(0x1p23F));
    return m_select(m_less(m_abs(x), m_splat(0x1p23F)), m_copy_sign(whole, x), x);
}

MATH_FUNCTION m_floats floats_floor(m_floats x) {
    const m_floats whole = floats_nearest(x);
    return m_select(m_less(x, whole), m_sub(whole, m_splat(1.0F)), whole);
}

MATH_FUNCTION m_floats floats_ceil(m_floats x) {
    const m_floats whole = floats_nearest(x);
    return m_select(m_less(whole, x), m_copy_sign(m_add(whole, m_splat(1.0F)), x), whole);
}

#endif
