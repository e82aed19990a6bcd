/* The wrappers of cpu/floats.h for AVX2 and AVX-512, at the VECTOR_BYTES that the including file sets. */
#ifndef DLPRIM_CPU_X86_FLOATS_H
#define DLPRIM_CPU_X86_FLOATS_H

#include "cpu/x86/vector.h"

#include <string.h>

#if VECTOR_BYTES == 32
#define LEVEL_NAME "avx2"
#define FLOAT_LANES 8
#define FLOAT_REGISTERS 16
#else
#define LEVEL_NAME "avx512"
#define FLOAT_LANES 16
#define FLOAT_REGISTERS 32
#endif

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));

#include "cpu/float_operators.h"

static inline floats floats_splat(float value) {
    return INTRINSIC(set1_ps)(value);
}

static inline floats floats_sqrt(floats a) {
    return INTRINSIC(sqrt_ps)(a);
}

static inline floats floats_fma(floats a, floats b, floats c) {
    return INTRINSIC(fmadd_ps)(a, b, c);
}

static inline floats floats_min(floats a, floats b) {
    return INTRINSIC(min_ps)(a, b);
}

static inline floats floats_max(floats a, floats b) {
    return INTRINSIC(max_ps)(a, b);
}

#if VECTOR_BYTES == 32

static inline ints ints_pick(const uint8_t *base, const int64_t *offsets, const uint8_t *control) {
    return (ints)vector_shuffle(vector_load_lanes(base, offsets), vector_load(control));
}

static inline ints floats_round(floats value) {
    return (ints)_mm256_cvtps_epi32(value);
}

static inline floats floats_load_u8(const uint8_t *from) {
    return floats_from_ints((ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)));
}

static inline void floats_store_u8(uint8_t *to, floats value) {
    const __m256i whole = _mm256_cvtps_epi32(value);
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storel_epi64((void *)to, _mm_packus_epi16(words, words));
}

static inline floats floats_from_halves(ints halves) {
    const __m256i low = (__m256i)(halves & UINT16_MAX);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

static inline floats floats_load_f16(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

static inline void floats_store_f16(uint16_t *to, floats value) {
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

/* With 8 lanes, a[i], b[i] and c[i] land in different lanes, so one permutation of each and blends do. */
static inline void floats_store_triples(float *to, floats a, floats b, floats c) {
    a = _mm256_permutevar8x32_ps(a, _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5));
    b = _mm256_permutevar8x32_ps(b, _mm256_setr_epi32(5, 0, 3, 6, 1, 4, 7, 2));
    c = _mm256_permutevar8x32_ps(c, _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7));
    _mm256_storeu_ps(to, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x92), c, 0x24));
    _mm256_storeu_ps(to + 8, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x24), c, 0x49));
    _mm256_storeu_ps(to + 16, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x49), c, 0x92));
}

#else

/* Only products use this width, so it has only their wrappers. */
typedef uint16_t lane_halves __attribute__((vector_size(2 * FLOAT_LANES)));

/* SIMDe lacks the 512-bit conversions, so the emulation does them in two halves. */
#ifdef DLPRIM_EMULATE_AVX512
typedef union split_floats {
    floats whole;
    __m256 half[2];
} split_floats;

static inline floats floats_load_f16(const uint16_t *from) {
    return (split_floats){.half = {_mm256_cvtph_ps(_mm_loadu_si128((const void *)from)),
                                   _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + 8)))}}
        .whole;
}

static inline void floats_store_f16(uint16_t *to, floats value) {
    const split_floats split = {value};
    for (ptrdiff_t i = 0; i < 2; i++)
        _mm_storeu_si128((void *)(to + 8 * i), _mm256_cvtps_ph(split.half[i], _MM_FROUND_TO_NEAREST_INT));
}
#else
static inline floats floats_load_f16(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

static inline void floats_store_f16(uint16_t *to, floats value) {
    _mm256_storeu_si256((void *)to, _mm512_maskz_cvtps_ph(UINT16_MAX, value, _MM_FROUND_TO_NEAREST_INT));
}
#endif

static inline floats floats_from_halves(ints halves) {
    const lane_halves narrow = __builtin_convertvector(halves, lane_halves);
    uint16_t packed[FLOAT_LANES];
    memcpy(packed, &narrow, sizeof packed);
    return floats_load_f16(packed);
}

#endif

#include "cpu/floats.h"

#endif
