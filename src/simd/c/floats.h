/* Vectors of floats, for loops that are written once and compiled at every level.
 *
 * An instruction set defines these wrappers before it includes this file, as backend/cpu/x86/floats.h does.
 * Without one they come from portable_floats.h.
 *
 *   LEVEL_NAME, FLOAT_LANES, FLOAT_REGISTERS     "avx2", 8 and 16, say
 *   floats, ints                                 FLOAT_LANES of float and of int32_t; v[i] is a lane
 *   floats_splat, _add, _sub, _mul, _div, _sqrt
 *   floats_fma(a, b, c)                          a * b + c, rounded once or twice
 *   floats_min, _max                             NaN if b is; if only a is, one of the two
 *   floats_less, _less_equal, _equal             ints of -1 or 0, for floats_select
 *   floats_round, floats_from_ints               to the nearest int32_t, ties to even, and back
 *   floats_from_halves                           from the float16 in the low bits of each lane
 *   floats_store_u8                              it rounds and saturates
 *   ints_load_u8                                 a byte into each lane
 *   ints_store_u8(to, vectors, flip)             16 lanes, saturated to bytes, each XORed with `flip`
 *   floats_load_f16, _store_f16
 *   floats_store_triples(to, a, b, c)            a[0], b[0], c[0], a[1] and so on
 *   floats_permute(value, which)                 value[which[i]], where `which` is known only at run time
 *   ints_pick(base, offsets, control)            bytes out of 16 at base + offsets[i], for each four lanes i;
 *                                                a control byte of 0x80 gives 0
 *
 * Use C's operators on ints, but these functions on floats: for ARMv7, compilers turn the operators into
 * scalar code, because NEON there flushes denormals. No pointer needs more than its element's alignment. */
#ifndef DLPRIM_SIMD_C_FLOATS_H
#define DLPRIM_SIMD_C_FLOATS_H

#ifndef FLOAT_LANES
#include "simd/c/portable_floats.h"
#endif

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* With a sanitizer's checks in every copy, a file of specialised loops would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ALWAYS_INLINE static inline
#else
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#endif

typedef uint32_t uints __attribute__((vector_size(sizeof(ints))));

static inline ints ints_splat(int32_t value) {
    return (ints){0} + value;
}

static inline ints ints_load(const void *from) {
    ints value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void ints_store(void *to, ints value) {
    memcpy(to, &value, sizeof value);
}

static inline floats floats_load(const float *from) {
    floats value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline floats floats_load_u8(const uint8_t *from) {
    return floats_from_ints(ints_load_u8(from));
}

static inline void floats_store(float *to, floats value) {
    memcpy(to, &value, sizeof value);
}

static inline floats floats_select(ints mask, floats chosen, floats otherwise) {
    return (floats)((mask & (ints)chosen) | (~mask & (ints)otherwise));
}

static inline floats floats_abs(floats value) {
    return (floats)((ints)value & INT32_MAX);
}

static inline floats floats_negate(floats value) {
    return (floats)((ints)value ^ INT32_MIN);
}

static inline floats floats_clamp(floats value, float low, float high) {
    return floats_min(floats_max(value, floats_splat(low)), floats_splat(high));
}

/* The lanes added pairwise. */
static inline float floats_sum(floats value) {
#pragma GCC unroll 4
    for (int32_t half = FLOAT_LANES / 2; half > 0; half /= 2)
#pragma GCC unroll 8
        for (int32_t i = 0; i < half; i++)
            value[i] += value[i + half];
    return value[0];
}

#endif
