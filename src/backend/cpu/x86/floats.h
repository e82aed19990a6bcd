/* The wrappers of simd/c/floats.h for AVX2 and AVX-512, at the VECTOR_BYTES that the including file sets. */
#ifndef DLPRIM_BACKEND_CPU_X86_FLOATS_H
#define DLPRIM_BACKEND_CPU_X86_FLOATS_H

#include "backend/cpu/x86/vector.h"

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

#include "simd/c/float_operators.h"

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

static inline floats floats_permute(floats value, ints which) {
#if VECTOR_BYTES == 32
    return _mm256_permutevar8x32_ps(value, (__m256i)which);
#else
    return (floats)_mm512_permutexvar_epi32((__m512i)which, (__m512i)value);
#endif
}

/* Each lane is one of eight words, chosen by its low three bits. */
#define HAS_LOOK_UP
static inline ints ints_look_up(const int32_t *table, ints which) {
#if VECTOR_BYTES == 32
    return (ints)_mm256_permutevar8x32_epi32(vector_load((const uint8_t *)table), (__m256i)which);
#else
    const ints twice = {table[0], table[1], table[2], table[3], table[4], table[5], table[6], table[7],
                        table[0], table[1], table[2], table[3], table[4], table[5], table[6], table[7]};
    return (ints)_mm512_permutexvar_epi32((__m512i)which, (__m512i)twice);
#endif
}

#if VECTOR_BYTES == 64 && !defined(DLPRIM_EMULATE_AVX512)
/* a * 2^n, for a whole n. */
#define HAS_SCALE
static inline floats floats_scale(floats a, floats n) {
    return _mm512_scalef_ps(a, n);
}
#endif

static inline ints ints_pick(const uint8_t *base, const int64_t *offsets, const uint8_t *control) {
    return (ints)vector_shuffle(vector_load_lanes(base, offsets), vector_load(control));
}

#if VECTOR_BYTES == 32

static inline ints floats_round(floats value) {
    return (ints)_mm256_cvtps_epi32(value);
}

static inline ints ints_load_u8(const uint8_t *from) {
    return (ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

static inline void ints_store_u8(uint8_t *to, const ints *vectors, uint8_t flip) {
    const __m256i shorts = _mm256_packs_epi32((__m256i)vectors[0], (__m256i)vectors[1]);
    const __m128i bytes =
        _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    _mm_storeu_si128((void *)to, _mm_xor_si128(_mm_shuffle_epi32(bytes, 0xD8), _mm_set1_epi8((char)flip)));
}

static inline void floats_store_u8(uint8_t *to, floats value) {
    const __m256i whole = _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(UINT8_MAX), value));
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

typedef uint8_t lane_bytes __attribute__((vector_size(FLOAT_LANES)));
typedef uint16_t lane_halves __attribute__((vector_size(2 * FLOAT_LANES)));

/* SIMDe lacks the 512-bit conversions, so the emulation does them in two halves. */
#ifdef DLPRIM_EMULATE_AVX512
typedef union split_floats {
    floats whole;
    __m256 half[2];
} split_floats;

static inline ints floats_round(floats value) {
    split_floats split = {value};
    for (int32_t i = 0; i < 2; i++)
        split.half[i] = (__m256)_mm256_cvtps_epi32(split.half[i]);
    return (ints)split.whole;
}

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
static inline ints floats_round(floats value) {
    return (ints)_mm512_cvtps_epi32(value);
}

static inline floats floats_load_f16(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

static inline void floats_store_f16(uint16_t *to, floats value) {
    _mm256_storeu_si256((void *)to, _mm512_maskz_cvtps_ph(UINT16_MAX, value, _MM_FROUND_TO_NEAREST_INT));
}
#endif

static inline ints ints_load_u8(const uint8_t *from) {
#ifdef DLPRIM_EMULATE_AVX512
    lane_bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, ints);
#else
    return (ints)_mm512_cvtepu8_epi32(lane_load(from));
#endif
}

static inline void ints_store_u8(uint8_t *to, const ints *vectors, uint8_t flip) {
    const __m512i clamped = _mm512_min_epi32(_mm512_max_epi32((__m512i)*vectors, _mm512_setzero_si512()),
                                             _mm512_set1_epi32(UINT8_MAX));
    const lane_bytes bytes = __builtin_convertvector((ints)clamped, lane_bytes) ^ flip;
    memcpy(to, &bytes, sizeof bytes);
}

static inline void floats_store_u8(uint8_t *to, floats value) {
    const ints whole = floats_round(floats_min(floats_max(value, floats_splat(0)), floats_splat(UINT8_MAX)));
    const lane_bytes bytes = __builtin_convertvector(whole, lane_bytes);
    memcpy(to, &bytes, sizeof bytes);
}

static inline floats floats_from_halves(ints halves) {
    const lane_halves narrow = __builtin_convertvector(halves, lane_halves);
    uint16_t packed[FLOAT_LANES];
    memcpy(packed, &narrow, sizeof packed);
    return floats_load_f16(packed);
}

#define EACH_LANE(f, n)                                                                                      \
    f(n, 0), f(n, 1), f(n, 2), f(n, 3), f(n, 4), f(n, 5), f(n, 6), f(n, 7), f(n, 8), f(n, 9), f(n, 10),      \
        f(n, 11), f(n, 12), f(n, 13), f(n, 14), f(n, 15)
/* Lane i of vector n of the triples is element n * FLOAT_LANES + i. */
#define TRIPLE_INDEX(n, i) (((n)*FLOAT_LANES + (i)) / 3)
#define FROM_FIRST_TWO(n, i) (TRIPLE_INDEX(n, i) + (((n)*FLOAT_LANES + (i)) % 3 == 1 ? FLOAT_LANES : 0))
#define FROM_THIRD(n, i) (((n)*FLOAT_LANES + (i)) % 3 == 2 ? FLOAT_LANES + TRIPLE_INDEX(n, i) : (i))
#ifdef __clang__
#define SHUFFLE_TWO(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE_TWO(a, b, ...) __builtin_shuffle(a, b, (ints){__VA_ARGS__})
#endif
#define TRIPLES(n, a, b, c)                                                                                  \
    SHUFFLE_TWO(SHUFFLE_TWO(a, b, EACH_LANE(FROM_FIRST_TWO, n)), c, EACH_LANE(FROM_THIRD, n))

static inline void floats_store_triples(float *to, floats a, floats b, floats c) {
    const floats triples[3] = {TRIPLES(0, a, b, c), TRIPLES(1, a, b, c), TRIPLES(2, a, b, c)};
    memcpy(to, triples, sizeof triples);
}

#endif

#include "simd/c/floats.h"

#endif
