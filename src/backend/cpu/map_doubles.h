/* The map loops for float32 pow and fmod. These work in vectors of doubles, whose spare bits make
 * the hard part of each easy, and leave the rare elements past their reach to the C library. */
#ifndef DLPRIM_BACKEND_CPU_MAP_DOUBLES_H
#define DLPRIM_BACKEND_CPU_MAP_DOUBLES_H

#include "backend/cpu/map_lanes.h"

/* Adding this rounds a double to an integer, and leaves that in the low bits. */
#define DOUBLE_ROUNDING_SHIFT 0x1.8p52

typedef union double_bits {
    double real;
    uint64_t bits;
} double_bits;

/* 2^(y * log2(x)), for a finite x above 0. */
static inline float positive_power(float x, float y) {
    const double_bits whole = {x};
    /* x is 2^n * m, with m between the roots of 1/2 and 2. */
    const uint64_t biased = (whole.bits + UINT64_C(0x00095f619980c433)) >> 52;
    const double_bits m = {.bits = whole.bits - ((biased - 1023) << 52)};
    const double_bits n = {.bits = biased | (double_bits){0x1p52}.bits};
    const double t = (m.real - 1) / (m.real + 1);
    const double s = t * t;
    const double atanh =
        t + t * s * (1.0 / 3 + s * (1.0 / 5 + s * (1.0 / 7 + s * (1.0 / 9 + s * (1.0 / 11)))));
    const double product = y * (n.real - (0x1p52 + 1023) + atanh * 0x1.71547652b82fep1);
    const double raised = product > -200 ? product : -200;
    const double exponent = raised < 200 ? raised : 200;
    const double_bits shifted = {exponent + DOUBLE_ROUNDING_SHIFT};
    const double r = (exponent - (shifted.real - DOUBLE_ROUNDING_SHIFT)) * 0x1.62e42fefa39efp-1;
    const double high = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320)));
    double_bits power = {1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * high))))};
    power.bits += shifted.bits << 52;
    return (float)power.real;
}

static inline bool is_whole(float x) {
    return x + 0x1.8p23F - 0x1.8p23F == x;
}

static inline float signed_power(float x, float y) {
    const float size = positive_power(fabsf(x), y);
    const bool is_odd = is_whole(y) > is_whole(y / 2);
    return copysignf(x == 0 ? 0 : size, is_odd ? x : 1);
}

static inline bool power_reaches(float x, float y) {
    return (fabsf(x) < INFINITY) & (fabsf(y) < 0x1p22F) &
           ((x > 0) | ((x < 0) & is_whole(y)) | ((x == 0) & (y > 0)));
}

/* The quotient's whole part has few enough bits that its product with y is exact. */
static inline float short_remainder(float x, float y) {
    const double ratio = fabs((double)x / y);
    const double nearest = ratio + DOUBLE_ROUNDING_SHIFT - DOUBLE_ROUNDING_SHIFT;
    const double rest = fabsf(x) - nearest * fabsf(y);
    return copysignf((float)(rest + (rest < 0 ? fabsf(y) : 0)), x);
}

static inline bool remainder_reaches(float x, float y) {
    return (fabsf(x) < fabsf(y) * 0x1p27F) & (fabsf(y) < INFINITY);
}

/* `usual` is the result where `reaches` holds, and `rare` elsewhere. All three are made of a and b. */
#define GUARDED_LOOP(name, reaches, usual, rare)                                                             \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        (void)cs;                                                                                            \
        for (ptrdiff_t at = 0; at < count; at += MAP_GRANULE) {                                              \
            float results[MAP_GRANULE];                                                                      \
            int32_t missed[MAP_GRANULE];                                                                     \
            EACH_OF_GRANULE {                                                                                \
                const float a = ((const float *)as)[at + i];                                                 \
                const float b = ((const float *)bs)[at + i];                                                 \
                (void)b;                                                                                     \
                results[i] = usual;                                                                          \
                missed[i] = !(reaches);                                                                      \
            }                                                                                                \
            const bool any_missed = any_of_granule(missed);                                                  \
            for (ptrdiff_t i = 0; any_missed && i < MAP_GRANULE; i++) {                                      \
                const float a = ((const float *)as)[at + i];                                                 \
                const float b = ((const float *)bs)[at + i];                                                 \
                (void)b;                                                                                     \
                results[i] = missed[i] ? (rare) : results[i];                                                \
            }                                                                                                \
            for (ptrdiff_t i = 0; i < MAP_GRANULE; i += FLOAT_LANES)                                         \
                floats_store((float *)to + at + i, floats_load(results + i));                                \
        }                                                                                                    \
    }

static inline bool any_of_granule(const int32_t *flags) {
    int32_t any = 0;
#pragma omp simd reduction(| : any)
    for (ptrdiff_t i = 0; i < MAP_GRANULE; i++)
        any |= flags[i];
    return any != 0;
}

GUARDED_LOOP(fmod_f32, remainder_reaches(a, b), short_remainder(a, b), fmodf(a, b))
GUARDED_LOOP(any_power_f32, power_reaches(a, b),
             b == 2   ? a * a
             : b == 3 ? a * a * a
                      : signed_power(a, b),
             powf(a, b))
SAME_LOOP(small_power_f32, float, b == 2 ? a * a : a * a * a)

/* Networks mostly square and cube. */
static void pow_f32(void *to, const void *bases, const void *exponents, const void *unused, ptrdiff_t count) {
    int32_t others = 0;
#pragma omp simd reduction(| : others)
    for (ptrdiff_t i = 0; i < count; i++)
        others |= (((const float *)exponents)[i] != 2) & (((const float *)exponents)[i] != 3);
    (others ? any_power_f32 : small_power_f32)(to, bases, exponents, unused, count);
}

#endif
