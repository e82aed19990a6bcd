/* The wrappers of simd/c/floats.h for NEON, on AArch64 and on ARMv7 without VFPv4. */
#ifndef DLPRIM_BACKEND_CPU_NEON_FLOATS_H
#define DLPRIM_BACKEND_CPU_NEON_FLOATS_H

#include "backend/cpu/neon/vector.h"

#include <math.h>
#include <string.h>

#define LEVEL_NAME "neon"
#define FLOAT_LANES 4

typedef float32x4_t floats;
typedef int32x4_t ints;

static inline floats floats_splat(float value) {
    return vdupq_n_f32(value);
}

static inline floats floats_add(floats a, floats b) {
    return vaddq_f32(a, b);
}

static inline floats floats_sub(floats a, floats b) {
    return vsubq_f32(a, b);
}

static inline floats floats_mul(floats a, floats b) {
    return vmulq_f32(a, b);
}

static inline ints floats_less(floats a, floats b) {
    return (ints)vcltq_f32(a, b);
}

static inline ints floats_less_equal(floats a, floats b) {
    return (ints)vcleq_f32(a, b);
}

static inline ints floats_equal(floats a, floats b) {
    return (ints)vceqq_f32(a, b);
}

static inline floats floats_min(floats a, floats b) {
    return vminq_f32(a, b);
}

static inline floats floats_max(floats a, floats b) {
    return vmaxq_f32(a, b);
}

static inline floats floats_from_ints(ints value) {
    return vcvtq_f32_s32(value);
}

#ifdef __aarch64__
#define FLOAT_REGISTERS 32

static inline floats floats_div(floats a, floats b) {
    return vdivq_f32(a, b);
}

static inline floats floats_sqrt(floats a) {
    return vsqrtq_f32(a);
}

static inline floats floats_fma(floats a, floats b, floats c) {
    return vfmaq_f32(c, a, b);
}

static inline ints floats_round(floats value) {
    return vcvtnq_s32_f32(value);
}

static inline floats floats_from_halves(ints halves) {
    return vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(halves)));
}

static inline floats floats_load_f16(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

static inline void floats_store_f16(uint16_t *to, floats value) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(value)));
}
#else
#define FLOAT_REGISTERS 16

/* NEON has only estimates of these two, so they go lane by lane. */
static inline floats floats_div(floats a, floats b) {
    return a / b;
}

static inline floats floats_sqrt(floats a) {
    return (floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

static inline floats floats_fma(floats a, floats b, floats c) {
    return vmlaq_f32(c, a, b);
}

/* Adding 2^23 of the same sign pushes the fraction out; a larger float has none. */
static inline ints floats_round(floats value) {
    const floats limit = vdupq_n_f32(0x1p23F);
    const floats shift = (floats)((((ints)value & INT32_MIN) | (ints)limit) & (ints)vcaltq_f32(value, limit));
    return vcvtq_s32_f32(vsubq_f32(vaddq_f32(value, shift), shift));
}
#endif

static inline ints ints_load_u8(const uint8_t *from) {
    uint32_t bytes = 0;
    memcpy(&bytes, from, sizeof bytes);
    return (ints)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(bytes)))));
}

static inline void ints_store_u8(uint8_t *to, const ints *vectors, uint8_t flip) {
    const int16x8_t low = vcombine_s16(vqmovn_s32(vectors[0]), vqmovn_s32(vectors[1]));
    const int16x8_t high = vcombine_s16(vqmovn_s32(vectors[2]), vqmovn_s32(vectors[3]));
    vst1q_u8(to, veorq_u8(vcombine_u8(vqmovun_s16(low), vqmovun_s16(high)), vdupq_n_u8(flip)));
}

static inline void floats_store_u8(uint8_t *to, floats value) {
    const uint16x4_t words = vqmovun_s32(floats_round(value));
    const uint32_t bytes = vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(words, words))), 0);
    memcpy(to, &bytes, sizeof bytes);
}

static inline void floats_store_triples(float *to, floats a, floats b, floats c) {
    float32x4x3_t triples; /* GCC would build an initialiser on the stack */
    triples.val[0] = a;
    triples.val[1] = b;
    triples.val[2] = c;
    vst3q_f32(to, triples);
}

static inline floats floats_permute(floats value, ints which) {
    return (floats)vector_shuffle((vector)value, (vector)(which * 0x04040404 + 0x03020100));
}

static inline ints ints_pick(const uint8_t *base, const int64_t *offsets, const uint8_t *control) {
    return (ints)vector_shuffle(vector_load_lanes(base, offsets), vector_load(control));
}

#include "simd/c/floats.h"
#ifndef __aarch64__
#include "simd/c/soft_fp16.h"
#endif

#endif
