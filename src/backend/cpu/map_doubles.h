/* The float64 exponential, and the activations that come of it, as statements that a compiler can turn into
 * vectors. They follow simd/common/math.h, with Taylor's series for a polynomial. */
#ifndef DLPRIM_BACKEND_CPU_MAP_DOUBLES_H
#define DLPRIM_BACKEND_CPU_MAP_DOUBLES_H

#include "base/activation.h"

#include <math.h>
#include <stdint.h>

/* A compiler vectorises no loop that still has a call. */
#define LANE_FUNCTION static inline __attribute__((always_inline))

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FUSED_MULTIPLY_ADD
#endif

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

LANE_FUNCTION double double_from_exponent(uint64_t biased) {
    return (double_bits){.bits = biased << 52}.real;
}

/* exp(x) is 2^n * (1 + the result). The low bits of `exponent` are n + bias. */
LANE_FUNCTION double double_exp_parts(double x, double bias, uint64_t *exponent) {
    const double_bits shifted = {double_fma(x, 0x1.71547652b82fep0, DOUBLE_ROUNDING_SHIFT + bias)};
    const double n = shifted.real - (DOUBLE_ROUNDING_SHIFT + bias);
    const double r = double_fma(n, -0x1.a39ef35793c76p-33, double_fma(n, -0x1.62e42feep-1, x));
    double sum = double_fma(double_fma(1.0 / 6227020800, r, 1.0 / 479001600), r, 1.0 / 39916800);
    sum = double_fma(double_fma(double_fma(sum, r, 1.0 / 3628800), r, 1.0 / 362880), r, 1.0 / 40320);
    sum = double_fma(double_fma(double_fma(sum, r, 1.0 / 5040), r, 1.0 / 720), r, 1.0 / 120);
    sum = double_fma(double_fma(double_fma(sum, r, 1.0 / 24), r, 1.0 / 6), r, 1.0 / 2);
    *exponent = shifted.bits;
    return double_fma(sum, r * r, r);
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
    default:
        return dlpi_activate((dlp_activation){kind, (float)alpha, (float)beta}, x);
    }
}

#endif
