/* The wrappers of simd/c/floats.h for any processor, in the compiler's own vectors. */
#ifndef DLPRIM_SIMD_C_PORTABLE_FLOATS_H
#define DLPRIM_SIMD_C_PORTABLE_FLOATS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LEVEL_NAME "portable"
#define FLOAT_LANES 4
#define FLOAT_REGISTERS 16

typedef float floats __attribute__((vector_size(16)));
typedef int32_t ints __attribute__((vector_size(16)));

#include "simd/c/float_operators.h"

static inline floats floats_splat(float value) {
    return (floats){value, value, value, value};
}

static inline floats floats_sqrt(floats a) {
    return (floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

static inline floats floats_fma(floats a, floats b, floats c) {
    return a * b + c;
}

static inline floats floats_min(floats a, floats b) {
    return (floats)(((a < b) & (ints)a) | (~(a < b) & (ints)b));
}

static inline floats floats_max(floats a, floats b) {
    return (floats)(((a > b) & (ints)a) | (~(a > b) & (ints)b));
}

/* Adding 2^23 of the same sign pushes the fraction out; a larger float has none. */
static inline ints floats_round(floats value) {
    const ints has_fraction = ((ints)value & INT32_MAX) < (ints)floats_splat(0x1p23F);
    const floats shift = (floats)((((ints)value & INT32_MIN) | (ints)floats_splat(0x1p23F)) & has_fraction);
    return __builtin_convertvector(value + shift - shift, ints);
}

static inline ints ints_load_u8(const uint8_t *from) {
    return (ints){from[0], from[1], from[2], from[3]};
}

static inline void ints_store_u8(uint8_t *to, const ints *vectors, uint8_t flip) {
    for (int32_t v = 0; v < 4; v++, to += FLOAT_LANES) {
        const ints clamped = (vectors[v] & (vectors[v] > 0)) | (vectors[v] > UINT8_MAX);
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            to[i] = (uint8_t)(clamped[i] ^ flip);
    }
}

static inline void floats_store_u8(uint8_t *to, floats value) {
    const ints whole = floats_round(floats_min(floats_max(value, floats_splat(0)), floats_splat(UINT8_MAX)));
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        to[i] = (uint8_t)whole[i];
}

static inline void floats_store_triples(float *to, floats a, floats b, floats c) {
    for (ptrdiff_t i = 0; i < FLOAT_LANES; i++) {
        to[3 * i] = a[i];
        to[3 * i + 1] = b[i];
        to[3 * i + 2] = c[i];
    }
}

static inline floats floats_permute(floats value, ints which) {
    return (floats){value[which[0]], value[which[1]], value[which[2]], value[which[3]]};
}

/* Sixteen byte moves, which would swell every loop that they were inlined in. */
static __attribute__((noinline, unused)) ints ints_pick(const uint8_t *base, const int64_t *offsets,
                                                        const uint8_t *control) {
    uint8_t window[0x80 + 1];
    memcpy(window, base + offsets[0], 16);
    window[0x80] = 0;
    ints words = {0};
#pragma GCC unroll 4
    for (int32_t lane = 0; lane < FLOAT_LANES; lane++, control += 4)
        words[lane] = (int32_t)(window[control[0]] | (uint32_t)window[control[1]] << 8 |
                                (uint32_t)window[control[2]] << 16 | (uint32_t)window[control[3]] << 24);
    return words;
}

#include "simd/c/soft_fp16.h"

#endif
