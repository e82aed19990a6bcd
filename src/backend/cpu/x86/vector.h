/* Vector wrappers for x86, at the VECTOR_BYTES that the including file sets. */
#ifndef DLPRIM_BACKEND_CPU_X86_VECTOR_H
#define DLPRIM_BACKEND_CPU_X86_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if VECTOR_BYTES == 64 && defined(DLPRIM_EMULATE_AVX512)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

#if VECTOR_BYTES == 16
typedef __m128i vector;
#define INTRINSIC(name) _mm_##name
#define WHOLE_INTRINSIC(name) _mm_##name##_si128
#elif VECTOR_BYTES == 32
typedef __m256i vector;
#define INTRINSIC(name) _mm256_##name
#define WHOLE_INTRINSIC(name) _mm256_##name##_si256
#else
typedef __m512i vector;
#define INTRINSIC(name) _mm512_##name
#define WHOLE_INTRINSIC(name) _mm512_##name##_si512
#endif

static inline vector vector_load(const uint8_t *from) {
    return WHOLE_INTRINSIC(loadu)((const void *)from);
}

static inline void vector_store(uint8_t *to, vector value) {
    WHOLE_INTRINSIC(storeu)((void *)to, value);
}

#if VECTOR_BYTES < 64 || !defined(DLPRIM_EMULATE_AVX512)
#define CAN_STREAM true
/* An aligned store that bypasses the caches. */
static inline void vector_stream(uint8_t *to, vector value) {
    WHOLE_INTRINSIC(stream)((void *)to, value);
}
#endif

#if VECTOR_BYTES == 64 && !defined(DLPRIM_EMULATE_AVX512)
#define HAS_STRING_COPY
/* The string instruction does not fetch the cache lines that it overwrites. It is slow to start, and crawls
 * on some processors unless both sides are aligned alike. */
static inline bool try_string_copy(void *to, const void *from, ptrdiff_t bytes) {
    if (bytes < 8 << 10 || ((uintptr_t)to ^ (uintptr_t)from) % 32 != 0)
        return false;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    return true;
}
#endif

static inline __m128i lane_load(const uint8_t *from) {
    return _mm_loadu_si128((const void *)from);
}

/* Lane i comes from base + offsets[i]. */
static inline vector vector_load_lanes(const uint8_t *base, const int64_t *offsets) {
#if VECTOR_BYTES == 16
    return lane_load(base + offsets[0]);
#elif VECTOR_BYTES == 32
    return _mm256_inserti128_si256(_mm256_castsi128_si256(lane_load(base + offsets[0])),
                                   lane_load(base + offsets[1]), 1);
#else
    vector result = _mm512_castsi128_si512(lane_load(base + offsets[0]));
    result = _mm512_inserti32x4(result, lane_load(base + offsets[1]), 1);
    result = _mm512_inserti32x4(result, lane_load(base + offsets[2]), 2);
    return _mm512_inserti32x4(result, lane_load(base + offsets[3]), 3);
#endif
}

/* Lane i comes from base + i * spacing. */
static inline vector vector_load_spaced(const uint8_t *base, ptrdiff_t spacing) {
    return vector_load_lanes(base, (const int64_t[]){0, spacing, 2 * spacing, 3 * spacing});
}

static inline void lane_store(uint8_t *to, __m128i lane) {
    _mm_storeu_si128((void *)to, lane);
}

/* `lane` is a constant. */
static inline __m128i vector_lane(vector value, int32_t lane) {
#if VECTOR_BYTES == 16
    (void)lane;
    return value;
#elif VECTOR_BYTES == 32
    return lane == 0 ? _mm256_castsi256_si128(value) : _mm256_extracti128_si256(value, 1);
#else
    return lane == 0   ? _mm512_castsi512_si128(value)
           : lane == 1 ? _mm512_extracti32x4_epi32(value, 1)
           : lane == 2 ? _mm512_extracti32x4_epi32(value, 2)
                       : _mm512_extracti32x4_epi32(value, 3);
#endif
}

static inline void vector_store_spaced(uint8_t *base, ptrdiff_t spacing, vector value) {
    _Pragma("GCC unroll 4") for (int32_t lane = 0; lane < VECTOR_BYTES / 16; lane++)
        lane_store(base + lane * spacing, vector_lane(value, lane));
}

/* The first 12 bytes of each lane, side by side. */
static inline void vector_store_three_quarters(uint8_t *to, vector value) {
#if VECTOR_BYTES == 16
    const int32_t last = _mm_extract_epi32(value, 2);
    _mm_storel_epi64((void *)to, value);
    memcpy(to + 8, &last, sizeof last);
#elif VECTOR_BYTES == 32
    value = _mm256_permutevar8x32_epi32(value, _mm256_setr_epi32(0, 1, 2, 4, 2, 4, 5, 6));
    vector_store_spaced(to, 8, value);
#else
    value = _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0),
                                     value);
    _mm256_storeu_si256((void *)to, _mm512_castsi512_si256(value));
    lane_store(to + 32, _mm512_extracti32x4_epi32(value, 2));
#endif
}

/* A control byte of 0x80 gives 0. */
static inline vector vector_shuffle(vector bytes, vector control) {
    return INTRINSIC(shuffle_epi8)(bytes, control);
}

#if VECTOR_BYTES > 16
/* Across lanes. Only a control word's low bits count. */
static inline vector vector_permute_words(vector words, vector control) {
#if VECTOR_BYTES == 32
    return _mm256_permutevar8x32_epi32(words, control);
#else
    return _mm512_permutexvar_epi32(control, words);
#endif
}

/* The first word of each lane, then the second of each, and so on. */
static inline vector vector_transpose_words(vector words) {
#if VECTOR_BYTES == 32
    return vector_permute_words(words, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#else
    return vector_permute_words(words,
                                _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
#endif
}

static inline vector vector_transpose_words_back(vector words) {
#if VECTOR_BYTES == 32
    return vector_permute_words(words, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
#else
    return vector_transpose_words(words);
#endif
}

/* A part is one lane, two or all, and `bytes` is a constant. What a load leaves out is undefined. */
static inline vector vector_load_part(const uint8_t *from, ptrdiff_t bytes) {
#if VECTOR_BYTES == 32
    return bytes == 16 ? _mm256_castsi128_si256(lane_load(from)) : vector_load(from);
#else
    return bytes == 16   ? _mm512_castsi128_si512(lane_load(from))
           : bytes == 32 ? _mm512_castsi256_si512(_mm256_loadu_si256((const void *)from))
                         : vector_load(from);
#endif
}

static inline void vector_store_part(uint8_t *to, vector value, ptrdiff_t part, ptrdiff_t bytes) {
    if (bytes == VECTOR_BYTES)
        vector_store(to, value);
#if VECTOR_BYTES == 64
    else if (bytes == 32)
        _mm256_storeu_si256((void *)to,
                            part == 0 ? _mm512_castsi512_si256(value) : _mm512_extracti64x4_epi64(value, 1));
#endif
    else
        lane_store(to, vector_lane(value, (int32_t)part));
}
#endif

/* Each 16 bits are the sum of two bytes' products, for weights that add up to 127 or less. */
static inline vector vector_multiply_pairs(vector bytes, vector weights) {
    return INTRINSIC(maddubs_epi16)(bytes, weights);
}

static inline vector vector_or(vector a, vector b) {
    return WHOLE_INTRINSIC(or)(a, b);
}

static inline vector vector_zip_low(vector a, vector b, int32_t width) {
    switch (width) {
    case 1:
        return INTRINSIC(unpacklo_epi8)(a, b);
    case 2:
        return INTRINSIC(unpacklo_epi16)(a, b);
    case 4:
        return INTRINSIC(unpacklo_epi32)(a, b);
    default:
        return INTRINSIC(unpacklo_epi64)(a, b);
    }
}

static inline vector vector_zip_high(vector a, vector b, int32_t width) {
    switch (width) {
    case 1:
        return INTRINSIC(unpackhi_epi8)(a, b);
    case 2:
        return INTRINSIC(unpackhi_epi16)(a, b);
    case 4:
        return INTRINSIC(unpackhi_epi32)(a, b);
    default:
        return INTRINSIC(unpackhi_epi64)(a, b);
    }
}

#endif
