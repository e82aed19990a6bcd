/* The map loops for float32 pow, for fmod, and for float64 sines. All need more bits than their type has, and
 * leave the rare elements past their reach to the C library. */
#ifndef DLPRIM_BACKEND_CPU_MAP_POWERS_H
#define DLPRIM_BACKEND_CPU_MAP_POWERS_H

#include "backend/cpu/map_lanes.h"
#include "base/os/sine.h"

#include <float.h>

#define POWER_RUN 256

#ifdef HAS_FUSED_MULTIPLY_ADD
typedef union float_bits {
    float real;
    uint32_t bits;
    int32_t whole;
} float_bits;

#define LEAST_BASE FLT_MIN

/* A fused multiply-add gives the error of a product exactly, so the logarithm is a high and a low float. */
typedef float power_part;

/* log2(x), for a normal x above 0. */
LANE_FUNCTION float power_log(float x, float *low) {
    /* x is 2^n * (1 + f), with 1 + f between the roots of 1/2 and 2. */
    const int32_t exponent = (float_bits){.bits = (float_bits){x}.bits - 0x3f3504f3}.whole >> 23;
    const float f = (float_bits){.bits = (float_bits){x}.bits - ((uint32_t)exponent << 23)}.real - 1;
    const float n = (float)exponent;
    /* log2(1 + f) is an odd series in t = 2 * f / (2 + f), whose first factor is log2(e). */
    const float inverse = 2 / (2 + f);
    const float t = f * inverse;
    const float t_low = fmaf(-0.5F * t, f, f - t) * inverse;
    const float s = t * t;
    const float series =
        fmaf(fmaf(fmaf(0.00336645101F, s, 0.0180236381F), s, 0.120224781F), s, 0x1.4ae0cp-26F);
    const float high = fmaf(t, 0x1.715476p0F, n);
    *low = fmaf(t, series, fmaf(t_low, 0x1.715476p0F, fmaf(t, 0x1.715476p0F, n - high)));
    return high;
}

/* 2^(y * (high + low)), as 2^k * 2^r. Two factors reach the denormals and infinity. */
LANE_FUNCTION float power_exp(float high, float low, float y) {
    const float_bits product = {y * (high + low)};
    const int32_t size = product.whole & INT32_MAX;
    const int32_t reach = (float_bits){160}.whole;
    const float_bits bounded = {.whole = (size < reach ? size : reach) | (product.whole & INT32_MIN)};
    const float_bits shifted = {bounded.real + (0x1.8p23F + 254)};
    const float_bits rest = {fmaf(y, low, fmaf(y, high, (0x1.8p23F + 254) - shifted.real))};
    const float r = (float_bits){.whole = rest.whole & (size - reach) >> 31}.real;
    float sum = fmaf(fmaf(0.000153264613F, r, 0.00133908063F), r, 0.00961850584F);
    sum = fmaf(fmaf(fmaf(sum, r, 0.0555035993F), r, 0.240226477F), r, 0.693147182F);
    const uint32_t half = shifted.bits >> 1;
    return fmaf(sum, r, 1) * (float_bits){.bits = half << 23}.real *
           (float_bits){.bits = (shifted.bits - half) << 23}.real;
}
#else
#define LEAST_BASE FLT_TRUE_MIN

typedef double power_part;

/* log2(x), for a finite x above 0. */
LANE_FUNCTION double power_log(float x, double *low) {
    const double_bits whole = {x};
    /* x is 2^n * m, with m between the roots of 1/2 and 2. */
    const uint64_t biased = (whole.bits + UINT64_C(0x00095f619980c433)) >> 52;
    const double_bits m = {.bits = whole.bits - ((biased - 1023) << 52)};
    const double_bits n = {.bits = biased | (double_bits){0x1p52}.bits};
    const double t = (m.real - 1) / (m.real + 1);
    const double s = t * t;
    const double atanh =
        t + t * s * (1.0 / 3 + s * (1.0 / 5 + s * (1.0 / 7 + s * (1.0 / 9 + s * (1.0 / 11)))));
    *low = atanh * 0x1.71547652b82fep1;
    return n.real - (0x1p52 + 1023);
}

LANE_FUNCTION float power_exp(double whole, double low, float y) {
    const double product = y * (whole + low);
    const double raised = product > -200 ? product : -200;
    const double exponent = raised < 200 ? raised : 200;
    const double_bits shifted = {exponent + DOUBLE_ROUNDING_SHIFT};
    const double r = (exponent - (shifted.real - DOUBLE_ROUNDING_SHIFT)) * 0x1.62e42fefa39efp-1;
    const double high = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320)));
    double_bits power = {1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * high))))};
    power.bits += shifted.bits << 52;
    return (float)power.real;
}
#endif

static inline bool is_whole(float x) {
    return x + 0x1.8p23F - 0x1.8p23F == x;
}

LANE_FUNCTION float signed_power(float x, float y) {
    power_part low = 0;
    const power_part high = power_log(fabsf(x), &low);
    const float size = power_exp(high, low, y);
    const bool is_odd = is_whole(y) > is_whole(y / 2);
    return copysignf(x == 0 ? 0 : size, is_odd ? x : 1);
}

static inline bool power_reaches(float x, float y) {
    return (fabsf(x) < INFINITY) & (fabsf(y) < 0x1p22F) &
           ((x >= LEAST_BASE) | ((x <= -LEAST_BASE) & is_whole(y)) | ((x == 0) & (y > 0)));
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

/* NOLINTBEGIN(bugprone-macro-parentheses): types */
/* `usual` is the result where `reaches` holds, and `rare` elsewhere. All three are made of a and b. */
#define GUARDED_LOOP(name, type, reaches, usual, rare)                                                       \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        (void)cs;                                                                                            \
        for (ptrdiff_t at = 0; at < count; at += MAP_GRANULE) {                                              \
            type results[MAP_GRANULE];                                                                       \
            int32_t missed[MAP_GRANULE];                                                                     \
            EACH_OF_GRANULE {                                                                                \
                const type a = ((const type *)as)[at + i];                                                   \
                const type b = ((const type *)bs)[at + i];                                                   \
                (void)b;                                                                                     \
                results[i] = usual;                                                                          \
                missed[i] = !(reaches);                                                                      \
            }                                                                                                \
            const bool any_missed = any_of_granule(missed);                                                  \
            for (ptrdiff_t i = 0; any_missed && i < MAP_GRANULE; i++) {                                      \
                const type a = ((const type *)as)[at + i];                                                   \
                const type b = ((const type *)bs)[at + i];                                                   \
                (void)b;                                                                                     \
                results[i] = missed[i] ? (rare) : results[i];                                                \
            }                                                                                                \
            for (size_t i = 0; i < sizeof results; i += sizeof(ints))                                        \
                ints_store((uint8_t *)((type *)to + at) + i, ints_load((const uint8_t *)results + i));       \
        }                                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool any_of_granule(const int32_t *flags) {
    int32_t any = 0;
#pragma omp simd reduction(| : any)
    for (ptrdiff_t i = 0; i < MAP_GRANULE; i++)
        any |= flags[i];
    return any != 0;
}

/* Its third operand is the phase. */
#define PHASE (*(const double *)cs)
GUARDED_LOOP(sine_f64, double, fabs(a) < DOUBLE_SINE_REACH, double_sine(a, PHASE),
             PHASE == 0 ? dlpi_os_sin(a) : dlpi_os_cos(a))

static void sin_f64(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {
    (void)c;
    sine_f64(to, from, b, &(double){0}, count);
}

static void cos_f64(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {
    (void)c;
    sine_f64(to, from, b, &(double){0.5}, count);
}

#ifdef HAS_FUSED_MULTIPLY_ADD
LANE_FUNCTION double fused_remainder(double x, double y) {
    const double rest = fma(-(fabs(x / y) + 0x1p52 - 0x1p52), fabs(y), fabs(x));
    return copysign(rest + (rest < 0 ? fabs(y) : 0), x);
}

GUARDED_LOOP(fmod_f64, double, (fabs(a) * 0x1p-50 < fabs(b)) & (fabs(b) < INFINITY), fused_remainder(a, b),
             fmod(a, b))
#else
SAME_LOOP(fmod_f64, double, fmod(a, b))
#endif

GUARDED_LOOP(fmod_f32, float, remainder_reaches(a, b), short_remainder(a, b), fmodf(a, b))
GUARDED_LOOP(any_power_f32, float, power_reaches(a, b),
             b == 2   ? a * a
             : b == 3 ? a * a * a
                      : signed_power(a, b),
             powf(a, b))
SAME_LOOP(small_power_f32, float, b == 2 ? a * a : a * a * a)

/* The sign bit is clear if the base is +0 or normal and positive, and the exponent is above 0 and below 2^22,
 * but not 2 or 3. */
static inline uint32_t plain_power_faults(uint32_t x, uint32_t y) {
    const uint32_t denormal = (x - 0x800000) & -x;
    return x | (0x7f7fffff - x) | denormal | y | (y - 1) | (0x4a7fffff - y) |
           (((y & ~UINT32_C(0x400000)) ^ 0x40000000) - 1);
}

/* In two passes, because one chain of steps would be longer than a processor looks ahead. */
static void plain_power_f32(void *to, const void *bases, const void *exponents, const void *unused,
                            ptrdiff_t count) {
    (void)unused;
    power_part highs[POWER_RUN];
    power_part lows[POWER_RUN];
    for (ptrdiff_t done = 0; done < count; done += POWER_RUN) {
        const float *xs = (const float *)bases + done;
        const float *ys = (const float *)exponents + done;
        const ptrdiff_t run = count - done < POWER_RUN ? count - done : POWER_RUN;
        for (ptrdiff_t at = 0; at < run; at += MAP_GRANULE) {
            EACH_OF_GRANULE {
                highs[at + i] = power_log(xs[at + i], &lows[at + i]);
            }
        }
        for (ptrdiff_t at = 0; at < run; at += MAP_GRANULE) {
            EACH_OF_GRANULE {
                const float power = power_exp(highs[at + i], lows[at + i], ys[at + i]);
                ((float *)to)[done + at + i] = xs[at + i] == 0 ? 0 : power;
            }
        }
    }
}

SHORTCUT_LOOP(other_power_f32, uint32_t, uint32_t, plain_power_faults(a, b) >> 31, plain_power_f32,
              any_power_f32)

SHORTCUT_LOOP(mixed_power_f32, float, int32_t, (b != 2) & (b != 3), small_power_f32, other_power_f32)

/* Networks mostly square and cube. The first exponent often shows that a block does not. */
static void pow_f32(void *to, const void *bases, const void *exponents, const void *unused, ptrdiff_t count) {
    const float first = *(const float *)exponents;
    (first == 2 || first == 3 ? mixed_power_f32 : other_power_f32)(to, bases, exponents, unused, count);
}

#endif
