/* The map loops for integers, float64 and casts. Each is a statement on one element, which the compiler turns
 * into vectors of the level's width. */
#ifndef DLPRIM_BACKEND_CPU_MAP_LANES_H
#define DLPRIM_BACKEND_CPU_MAP_LANES_H

#include "backend/cpu/map_doubles.h"
#include "backend/cpu/map_loops.h"
#include "simd/c/floats.h"

#include <math.h>
#include <string.h>

/* A statement that calls libm or loops stays scalar, as it must, and clang would warn of each. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define EACH_OF_GRANULE _Pragma("omp simd") for (ptrdiff_t i = 0; i < MAP_GRANULE; i++)

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-signed-char-misuse, cert-str34-c): types and int8_t */

/* `result` is made of a, b and c. Those that it does not name are not read. */
#define LANE_RUNS(run, to_type, a_type, type, result)                                                        \
    for (; at + (run) <= count; at += (run)) {                                                               \
        _Pragma("omp simd") for (ptrdiff_t i = 0; i < (run); i++) {                                          \
            const a_type a = ((const a_type *)as)[at + i];                                                   \
            const type b = ((const type *)bs)[at + i];                                                       \
            const type c = ((const type *)cs)[at + i];                                                       \
            (void)b, (void)c;                                                                                \
            ((to_type *)to)[at + i] = (to_type)(result);                                                     \
        }                                                                                                    \
    }

/* It starts with runs of `run`, if those are longer than a granule. */
#define RUN_LOOP(name, run, to_type, a_type, type, result)                                                   \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        ptrdiff_t at = 0;                                                                                    \
        if ((run) > MAP_GRANULE)                                                                             \
            LANE_RUNS(run, to_type, a_type, type, result)                                                    \
        LANE_RUNS(MAP_GRANULE, to_type, a_type, type, result)                                                \
    }
/* A granule of bytes may be less than a vector. */
#define LANE_LOOP(name, to_type, a_type, type, result)                                                       \
    RUN_LOOP(name, sizeof(to_type) + sizeof(type) == 2 ? (ptrdiff_t)sizeof(ints) : 1, to_type, a_type, type, \
             result)
#define SAME_LOOP(name, type, result) LANE_LOOP(name, type, type, type, result)
#define TEST_LOOP(name, type, result) LANE_LOOP(name, uint8_t, type, type, result)
#define CAST_LOOP(name, to_type, type, result) LANE_LOOP(name, to_type, type, type, result)

/* Takes the loop `shortcut` if `excess`, which is made of a and b, is 0 for all the elements, and `general`
 * if not. The two must agree wherever the shortcut holds. */
#define SHORTCUT_LOOP(name, type, excess_type, excess, shortcut, general)                                    \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        excess_type any = 0;                                                                                 \
        _Pragma("omp simd reduction(| : any)") for (ptrdiff_t i = 0; i < (count & -MAP_GRANULE); i++) {      \
            const type a = ((const type *)as)[i];                                                            \
            const type b = ((const type *)bs)[i];                                                            \
            (void)a, (void)b;                                                                                \
            any |= (excess_type)(excess);                                                                    \
        }                                                                                                    \
        (any ? general : shortcut)(to, as, bs, cs, count);                                                   \
    }

/* Signs make no difference to these. `wide` keeps C from promoting a product to a signed int. */
#define WIDTH_LOOPS(bits, type, wide)                                                                        \
    SAME_LOOP(add_##bits, type, a + b)                                                                       \
    SAME_LOOP(sub_##bits, type, a - b)                                                                       \
    SAME_LOOP(mul_##bits, type, (wide)a *b)                                                                  \
    SAME_LOOP(and_##bits, type, a &b)                                                                        \
    SAME_LOOP(or_##bits, type, a | b)                                                                        \
    SAME_LOOP(xor_##bits, type, a ^ b)

/* These have masks of bytes. The other widths are in map_masks.h. */
#define MASK_LOOPS(bits, type)                                                                               \
    TEST_LOOP(equal_##bits, type, a == b)                                                                    \
    TEST_LOOP(not_equal_##bits, type, a != b)

WIDTH_LOOPS(8, uint8_t, uint32_t)
WIDTH_LOOPS(16, uint16_t, uint32_t)
WIDTH_LOOPS(32, uint32_t, uint32_t)
WIDTH_LOOPS(64, uint64_t, uint64_t)
MASK_LOOPS(8, uint8_t)
MASK_LOOPS(16, uint16_t)
MASK_LOOPS(64, uint64_t)
LANE_LOOP(select_8, uint8_t, uint8_t, uint8_t, a ? b : c)
LANE_LOOP(select_16, uint16_t, uint8_t, uint16_t, a ? b : c)

#define SHIFT_LOOPS(bits, type, wide)                                                                        \
    SAME_LOOP(shift_left_##bits, type, (wide)(b < (bits) ? a : 0) << (b & ((bits)-1)))                       \
    SAME_LOOP(shift_right_##bits, type, (wide)(b < (bits) ? a : 0) >> (b & ((bits)-1)))

SHIFT_LOOPS(16, uint16_t, uint32_t)
SHIFT_LOOPS(32, uint32_t, uint32_t)
SHIFT_LOOPS(64, uint64_t, uint64_t)

/* x86 has no shift of bytes by a vector of counts, so this takes a count bit by bit. */
LANE_FUNCTION uint8_t shifted_byte(uint8_t a, uint8_t count, bool goes_left) {
    const uint8_t ones = (uint8_t)(count & 1 ? (uint8_t)(goes_left ? a << 1 : a >> 1) : a);
    const uint8_t twos = (uint8_t)(count & 2 ? (uint8_t)(goes_left ? ones << 2 : ones >> 2) : ones);
    const uint8_t fours = (uint8_t)(count & 4 ? (uint8_t)(goes_left ? twos << 4 : twos >> 4) : twos);
    return count < 8 ? fours : 0;
}

SAME_LOOP(shift_left_8, uint8_t, shifted_byte(a, b, true))
SAME_LOOP(shift_right_8, uint8_t, shifted_byte(a, b, false))

/* No vector divides integers, but the quotient of `exact`, a wider float, has the right whole part.
 * Dividing by -1 is set apart because it can overflow. */
#define DIVISION_LOOPS(name, type, bits, exact, is_signed)                                                   \
    static inline type quotient_##name(type a, type b) {                                                     \
        const bool negates = (is_signed) & (b == (type)-1);                                                  \
        const type divisor = (negates | (b == 0)) ? 1 : b;                                                   \
        const type quotient = (type)((exact)a / (exact)divisor);                                             \
        return b == 0 ? 0 : negates ? (type)(0 - (uint##bits##_t)a) : quotient;                              \
    }                                                                                                        \
    RUN_LOOP(div_##name, 1, type, type, type, quotient_##name(a, b))                                         \
    RUN_LOOP(fmod_##name, 1, type, type, type,                                                               \
             (type)((uint##bits##_t)a - 1U * (uint##bits##_t)quotient_##name(a, b) * (uint##bits##_t)b) &    \
                 (type) - (b != 0))

DIVISION_LOOPS(i8, int8_t, 8, float, true)
DIVISION_LOOPS(i16, int16_t, 16, float, true)
DIVISION_LOOPS(i32, int32_t, 32, double, true)
DIVISION_LOOPS(long, int64_t, 64, int64_t, true)
DIVISION_LOOPS(u8, uint8_t, 8, float, false)
DIVISION_LOOPS(u16, uint16_t, 16, float, false)
DIVISION_LOOPS(u32, uint32_t, 32, double, false)
DIVISION_LOOPS(u64, uint64_t, 64, uint64_t, false)

/* Most int64 elements are sizes and indices. Those from -2^30 to below 2^30 give 0 here, and can take the
 * vector instructions that only int32 has. */
static inline uint64_t excess_bits(int64_t a) {
    return ((uint64_t)a + (UINT64_C(1) << 30)) >> 31;
}

SAME_LOOP(div_short, int64_t, quotient_i32((int32_t)a, (int32_t)b))
SAME_LOOP(fmod_short, int64_t,
          ((int32_t)a - quotient_i32((int32_t)a, (int32_t)b) * (int32_t)b) & -((int32_t)b != 0))
SHORTCUT_LOOP(div_i64, int64_t, uint64_t, excess_bits(a) | excess_bits(b), div_short, div_long)
SHORTCUT_LOOP(fmod_i64, int64_t, uint64_t, excess_bits(a) | excess_bits(b), fmod_short, fmod_long)

/* `result` is made of a, b and their quotient. The reciprocal is a little too large, which lifts an exact
 * quotient above its whole part, and no other to the next. */
#define RECIPROCAL_LOOP(name, type, result, general)                                                         \
    static void name(void *to, const void *as, const void *bs, const void *cs, ptrdiff_t count) {            \
        const type divisor = *(const type *)bs;                                                              \
        if (divisor == 0 || divisor == -1 || excess_bits(divisor)) {                                         \
            general(to, as, bs, cs, count);                                                                  \
            return;                                                                                          \
        }                                                                                                    \
        const int32_t b = (int32_t)divisor;                                                                  \
        const double reciprocal = (1 + 0x1p-40) / b;                                                         \
        for (ptrdiff_t at = 0; at < count; at += MAP_GRANULE) {                                              \
            EACH_OF_GRANULE {                                                                                \
                const int32_t a = (int32_t)((const type *)as)[at + i];                                       \
                const int32_t quotient = (int32_t)(a * reciprocal);                                          \
                ((type *)to)[at + i] = (result);                                                             \
            }                                                                                                \
        }                                                                                                    \
    }

RECIPROCAL_LOOP(div_i32_by_one, int32_t, quotient, div_i32)
RECIPROCAL_LOOP(fmod_i32_by_one, int32_t, a - quotient * b, fmod_i32)
RECIPROCAL_LOOP(div_short_by_one, int64_t, quotient, div_long)
RECIPROCAL_LOOP(fmod_short_by_one, int64_t, a - quotient * b, fmod_long)
SHORTCUT_LOOP(div_i64_by_one, int64_t, uint64_t, excess_bits(a), div_short_by_one, div_long)
SHORTCUT_LOOP(fmod_i64_by_one, int64_t, uint64_t, excess_bits(a), fmod_short_by_one, fmod_long)

#define EXTREME_LOOPS(name, type)                                                                            \
    SAME_LOOP(minimum_##name, type, a < b ? a : b)                                                           \
    SAME_LOOP(maximum_##name, type, a > b ? a : b)
#define ORDER_LOOPS(name, type)                                                                              \
    EXTREME_LOOPS(name, type)                                                                                \
    TEST_LOOP(less_##name, type, a < b)                                                                      \
    TEST_LOOP(less_equal_##name, type, a <= b)

ORDER_LOOPS(i8, int8_t)
ORDER_LOOPS(i16, int16_t)
EXTREME_LOOPS(i32, int32_t)
ORDER_LOOPS(i64, int64_t)
ORDER_LOOPS(u8, uint8_t)
ORDER_LOOPS(u16, uint16_t)
EXTREME_LOOPS(u32, uint32_t)
ORDER_LOOPS(u64, uint64_t)

static inline uint64_t whole_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (; exponent > 0; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

SAME_LOOP(any_power_u64, uint64_t, whole_power(a, b))
SAME_LOOP(power_of_two_u64, uint64_t, (uint64_t)(b < 64 ? a / 2 : 0) << (b & 63))
SHORTCUT_LOOP(pow_u64, uint64_t, uint64_t, a ^ 2, power_of_two_u64, any_power_u64)

SAME_LOOP(add_f64, double, a + b)
SAME_LOOP(sub_f64, double, a - b)
SAME_LOOP(mul_f64, double, a *b)
SAME_LOOP(div_f64, double, a / b)
SAME_LOOP(pow_f64, double, pow(a, b))
SAME_LOOP(minimum_f64, double, ((a < b) | (a != a)) ? a : b)
SAME_LOOP(maximum_f64, double, ((a > b) | (a != a)) ? a : b)
SAME_LOOP(neg_f64, double, -a)
SAME_LOOP(abs_f64, double, fabs(a))
SAME_LOOP(sqrt_f64, double, sqrt(a))
SAME_LOOP(exp_f64, double, double_exp(a))
SAME_LOOP(log_f64, double, double_log(a))
SAME_LOOP(erf_f64, double, double_erf(a))
SAME_LOOP(floor_f64, double, floor(a))
SAME_LOOP(ceil_f64, double, ceil(a))
SAME_LOOP(round_f64, double, nearbyint(a))
TEST_LOOP(equal_f64, double, a == b)
TEST_LOOP(not_equal_f64, double, a != b)
TEST_LOOP(less_f64, double, a < b)
TEST_LOOP(less_equal_f64, double, a <= b)

/* Casts from one integer type, of which only the result's width matters. */
#define INTEGER_CASTS(name, type)                                                                            \
    CAST_LOOP(name##_to_8, uint8_t, type, a)                                                                 \
    CAST_LOOP(name##_to_16, uint16_t, type, a)                                                               \
    CAST_LOOP(name##_to_32, uint32_t, type, a)                                                               \
    CAST_LOOP(name##_to_64, uint64_t, type, a)

/* The test comes before the conversion, which C leaves undefined out of range. */
#define SATURATING_CAST(name, type, real, least, most, end)                                                  \
    static inline type saturate_##name(real a) {                                                             \
        const real raised = a > (real)(least) ? a : (real)(least);                                           \
        const type inside = (type)(a < (end) ? raised : 0);                                                  \
        return a >= (end) ? (most) : inside;                                                                 \
    }                                                                                                        \
    CAST_LOOP(name, type, real, saturate_##name(a))

#define CASTS(name, type, least, most, end)                                                                  \
    CAST_LOOP(name##_to_f32, float, type, a)                                                                 \
    CAST_LOOP(name##_to_f64, double, type, a)                                                                \
    SATURATING_CAST(f32_to_##name, type, float, least, most, end)                                            \
    SATURATING_CAST(f64_to_##name, type, double, least, most, end)

INTEGER_CASTS(i8, int8_t)
INTEGER_CASTS(i16, int16_t)
INTEGER_CASTS(i32, int32_t)
INTEGER_CASTS(i64, int64_t)
INTEGER_CASTS(u8, uint8_t)
INTEGER_CASTS(u16, uint16_t)
INTEGER_CASTS(u32, uint32_t)
INTEGER_CASTS(u64, uint64_t)
CASTS(i16, int16_t, INT16_MIN, INT16_MAX, 0x1p15F)
CASTS(i32, int32_t, INT32_MIN, INT32_MAX, 0x1p31F)
CASTS(long, int64_t, INT64_MIN, INT64_MAX, 0x1p63F)
CASTS(u16, uint16_t, 0, UINT16_MAX, 0x1p16F)
CASTS(u32, uint32_t, 0, UINT32_MAX, 0x1p32F)
CASTS(u64, uint64_t, 0, UINT64_MAX, 0x1p64F)

/* Between bytes and float32, map_vector.h has the casts. */
CAST_LOOP(i8_to_f64, double, int8_t, a)
CAST_LOOP(u8_to_f64, double, uint8_t, a)
SATURATING_CAST(f64_to_i8, int8_t, double, INT8_MIN, INT8_MAX, 0x1p7F)
SATURATING_CAST(f64_to_u8, uint8_t, double, 0, UINT8_MAX, 0x1p8F)

CAST_LOOP(short_to_f64, double, int64_t, (int32_t)a)
CAST_LOOP(f32_to_short, int64_t, float, (int32_t)a)
CAST_LOOP(f64_to_short, int64_t, double, (int32_t)a)
SHORTCUT_LOOP(i64_to_f64, int64_t, uint64_t, excess_bits(a), short_to_f64, long_to_f64)
/* These read the bits, and add enough to carry into the sign from a size of 2^31 on. */
SHORTCUT_LOOP(f32_to_i64, uint32_t, uint32_t, ((a & INT32_MAX) + 0x31000000) >> 31, f32_to_short, f32_to_long)
SHORTCUT_LOOP(f64_to_i64, uint64_t, uint64_t, ((a & INT64_MAX) + (UINT64_C(0x3e2) << 52)) >> 63, f64_to_short,
              f64_to_long)

/* The result cannot be the same array, so this can convert first and check on the way. */
static void i64_to_f32(void *to, const void *from, const void *b, const void *c, ptrdiff_t count) {
    uint64_t excess = 0;
#pragma omp simd reduction(| : excess)
    for (ptrdiff_t i = 0; i < (count & -MAP_GRANULE); i++) {
        const int64_t a = ((const int64_t *)from)[i];
        excess |= excess_bits(a);
        ((float *)to)[i] = (float)(int32_t)a;
    }
    if (excess)
        long_to_f32(to, from, b, c, count);
}

CAST_LOOP(f32_to_f64, double, float, a)
CAST_LOOP(f64_to_f32, float, double, a)
CAST_LOOP(bf16_to_f32, uint32_t, uint16_t, (uint32_t)a << 16)
CAST_LOOP(f32_to_bf16, uint16_t, uint32_t,
          ((int32_t)(a & INT32_MAX) > 0x7f800000 ? 0x7fc00000 : a + 0x7fff + (a >> 16 & 1)) >> 16)

/* NOLINTEND(bugprone-macro-parentheses, bugprone-signed-char-misuse, cert-str34-c) */

#endif
