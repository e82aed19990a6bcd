/* The float64 transcendental functions and activations, as statements that a compiler can turn into vectors.
 * They follow simd/common/math.h. A polynomial is Taylor's series, or for erf comes from
 * tools/fit_polynomials.py. */
#ifndef DLPRIM_BACKEND_CPU_MAP_DOUBLES_H
#define DLPRIM_BACKEND_CPU_MAP_DOUBLES_H

#include <dlprim/activation.h>

#include <float.h>
#include <math.h>
#include <stdint.h>

/* A compiler vectorises no loop that still has a call. */
#define LANE_FUNCTION static inline __attribute__((always_inline))

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FUSED_MULTIPLY_ADD
#endif

/* The high part is short, so that its product with an exponent is exact. */
#define DOUBLE_LN2_HIGH 0x1.62e42feep-1
#define DOUBLE_LN2_LOW 0x1.a39ef35793c76p-33
/* Adding this rounds a double to an integer, and leaves that in the low bits. */
#define DOUBLE_ROUNDING_SHIFT 0x1.8p52

typedef union double_bits {
    double real;
    uint64_t bits;
} double_bits;

LANE_FUNCTION double double_fma(double a, double b, double c) {
#ifdef HAS_FUSED_MULTIPLY_ADD
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

/* The highest power comes first. */
LANE_FUNCTION double double_horner(const double *coefficients, int32_t count, double x) {
    double sum = coefficients[0];
#pragma GCC unroll 24
    for (int32_t i = 1; i < count; i++)
        sum = double_fma(sum, x, coefficients[i]);
    return sum;
}

#define POLYNOMIAL(coefficients, x) double_horner(coefficients, sizeof(coefficients) / sizeof(double), x)

LANE_FUNCTION double double_from_exponent(uint64_t biased) {
    return (double_bits){.bits = biased << 52}.real;
}

/* exp(x) is 2^n * (1 + the result). The low bits of `exponent` are n + bias. */
LANE_FUNCTION double double_exp_parts(double x, double bias, uint64_t *exponent) {
    const double_bits shifted = {double_fma(x, 0x1.71547652b82fep0, DOUBLE_ROUNDING_SHIFT + bias)};
    const double n = shifted.real - (DOUBLE_ROUNDING_SHIFT + bias);
    const double r = double_fma(n, -DOUBLE_LN2_LOW, double_fma(n, -DOUBLE_LN2_HIGH, x));
    static const double series[] = {1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
                                    1.0 / 362880,     1.0 / 40320,     1.0 / 5040,     1.0 / 720,
                                    1.0 / 120,        1.0 / 24,        1.0 / 6,        1.0 / 2};
    *exponent = shifted.bits;
    return double_fma(POLYNOMIAL(series, r), r * r, r);
}

LANE_FUNCTION double double_exp(double x) {
    const double raised = x < -746 ? -746 : x;
    /* Two factors reach the denormals and infinity. */
    uint64_t both = 0;
    const double rest = double_exp_parts(raised > 710 ? 710 : raised, 2046, &both);
    return (1 + rest) * double_from_exponent(both >> 1) * double_from_exponent(both - (both >> 1));
}

/* exp(x) - 1, for x up to 0. */
LANE_FUNCTION double double_expm1(double x) {
    uint64_t exponent = 0;
    const double rest = double_exp_parts(x < -40 ? -40 : x, 1023, &exponent);
    return double_fma(double_from_exponent(exponent), rest, double_from_exponent(exponent) - 1);
}

/* log(x * 2^-k) + small, for a positive, normal x. */
LANE_FUNCTION double double_log_normal(double x, double k, double small) {
    /* x is 2^n * (1 + f), with 1 + f between the roots of 1/2 and 2. */
    const double_bits whole = {x};
    const uint64_t biased = (whole.bits + UINT64_C(0x00095f619980c433)) >> 52;
    const double f = (double_bits){.bits = whole.bits - ((biased - 1023) << 52)}.real - 1;
    const double n = (double_bits){.bits = biased | (double_bits){0x1p52}.bits}.real - (0x1p52 + 1023 + k);
    /* log(1 + f) is 2 * atanh(t), whose first term is f - f * t. */
    const double t = f / (2 + f);
    static const double series[] = {2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13,
                                    2.0 / 11, 2.0 / 9,  2.0 / 7,  2.0 / 5,  2.0 / 3};
    const double rest =
        double_fma(t, double_fma(POLYNOMIAL(series, t * t), t * t, -f), double_fma(n, DOUBLE_LN2_LOW, small));
    return double_fma(n, DOUBLE_LN2_HIGH, f + rest);
}

LANE_FUNCTION double double_log(double x) {
    const double finite = double_log_normal(x * (x < DBL_MIN ? 0x1p54 : 1), x < DBL_MIN ? 54 : 0, 0);
    const double usual = x < INFINITY ? finite : x;
    const double unusual = x == 0 ? -INFINITY : NAN;
    return x > 0 ? usual : unusual;
}

/* Below this, multiples of pi have few enough bits for double_sine. */
#define DOUBLE_SINE_REACH 0x1p20

/* sin(x + phase * pi), for a phase of 0 or 1/2. The first parts of pi are short, so their products are exact.
 */
LANE_FUNCTION double double_sine(double x, double phase) {
    const double_bits shifted = {double_fma(x, 0x1.45f306dc9c883p-2, phase) + DOUBLE_ROUNDING_SHIFT};
    const double turns = shifted.real - DOUBLE_ROUNDING_SHIFT - phase;
    double r = double_fma(turns, -0x1.0b4611a6p-33, double_fma(turns, -0x1.921fb544p1, x));
    r = double_fma(turns, -0x1.b839a252049c1p-103, double_fma(turns, -0x1.3198a2ep-68, r));
    static const double series[] = {1 / 51090942171709440000.0,
                                    -1 / 121645100408832000.0,
                                    1.0 / 355687428096000,
                                    -1.0 / 1307674368000,
                                    1.0 / 6227020800,
                                    -1.0 / 39916800,
                                    1.0 / 362880,
                                    -1.0 / 5040,
                                    1.0 / 120,
                                    -1.0 / 6};
    const double_bits sine = {copysign(double_fma(POLYNOMIAL(series, r * r) * (r * r), r, r), r)};
    return (double_bits){.bits = sine.bits ^ shifted.bits << 63}.real;
}

/* erfc(|x|). Times exp(x^2) * (1 + 2 * |x|), it is smooth enough for one polynomial. */
LANE_FUNCTION double double_tail(double x) {
    static const double fitted[] = {
        -1.8206098680308687e-09, -1.3670989863347383e-08, -7.71541861441783e-09,  1.1534943745754158e-07,
        6.270727157198311e-08,   -8.351619688696847e-07,  3.0135049944875397e-07, 5.7178872846321855e-06,
        -1.1224789135154701e-05, -2.4403169244974074e-05, 0.000150622243948303,   -0.00019925550755614952,
        -0.00075777334141333,    0.005031969755895426,    -0.016197734059115006,  0.03716751556249286,
        -0.06633036581152939,    0.09373283499679412,     -0.10103906603635213,   0.06809705425473732,
        0.01537965210262074,     -0.1396211168405629,     1.2329951186255526};
    const double size = fabs(x) > 28 ? 28 : fabs(x);
    /* The exponential would magnify what rounding takes from the square. */
    const double high = (double_bits){.bits = (double_bits){size}.bits & ~UINT64_C(0) << 27}.real;
    const double lost = double_fma(size - high, size + high, high * high - size * size);
    const double scaled = POLYNOMIAL(fitted, (size - 4) / (size + 4)) / (1 + 2 * size);
    return double_fma(-lost, scaled, scaled) * double_exp(-size * size);
}

LANE_FUNCTION double double_erf(double x) {
    static const double fitted[] = {-7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                                    1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                                    -0.0008548325975389692, 0.0052239776071164225,  -0.02686617064323777,
                                    0.11283791670945006,    -0.37612638903183543,   0.12837916709551256};
    const double near = double_fma(POLYNOMIAL(fitted, x * x), x, x);
    const double far = copysign(1 - double_tail(fabs(x) > 6 ? 6 : x), x);
    return fabs(x) < 1 ? near : far;
}

LANE_FUNCTION double double_clip(double x, double low, double high) {
    const double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/* With a constant `kind`, only its own code is left. */
LANE_FUNCTION double double_activate(dlp_activation_kind kind, double x, double alpha, double beta) {
    switch (kind) {
    case DLP_RELU:
        return x < 0 ? 0 : x;
    case DLP_CLIP:
        return double_clip(x, alpha, beta);
    case DLP_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case DLP_ELU:
    case DLP_SELU: {
        const double below = alpha * double_expm1(-fabs(x));
        return (kind == DLP_SELU ? beta : 1) * (x < 0 ? below : x);
    }
    case DLP_HARD_SIGMOID:
        return double_clip(alpha * x + beta, 0, 1);
    case DLP_HARD_SWISH:
        return x * double_clip((x + 3) / 6, 0, 1);
    case DLP_SIGMOID:
    case DLP_SILU:
        return (kind == DLP_SILU ? x : 1) / (1 + double_exp(-x));
    case DLP_TANH: {
        const double less_one = double_expm1(-2 * fabs(x));
        return copysign(less_one / (less_one + 2), x);
    }
    case DLP_SOFTPLUS: {
        const double e = double_exp(-fabs(x));
        const double sum = 1 + e;
        return (x < 0 ? 0 : x) + double_log_normal(sum, 0, (e - (sum - 1)) / sum);
    }
    case DLP_MISH: {
        const double e = double_exp(x > 40 ? 40 : x);
        const double n = e * (e + 2);
        return x * (n / (n + 2));
    }
    case DLP_GELU: {
        const double half = double_tail(x * 0x1.6a09e667f3bcdp-1) / 2;
        return x * (x < 0 ? half : 1 - half);
    }
    case DLP_GELU_TANH:
        return x / (1 + double_exp(-0x1.9884533d43651p0 * (x + 0.044715 * x * x * x)));
    default:
        return x;
    }
}

#endif
