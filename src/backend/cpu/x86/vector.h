/* Vector wrappers for x86, at the VECTOR_BYTES that the including file sets. */
#ifndef DLPRIM_BACKEND_CPU_X86_VECTOR_H
#define DLPRIM_BACKEND_CPU_X86_VECTOR_H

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

static inline __m128i lane_load_twelve(const uint8_t *from) {
    int32_t last = 0;
    memcpy(&last, from + 8, sizeof last);
    return _mm_insert_epi32(_mm_loadl_epi64((const void *)from), last, 2);
}

static inline void lane_store_twelve(uint8_t *to, __m128i lane) {
    const int32_t last = _mm_extract_epi32(lane, 2);
    _mm_storel_epi64((void *)to, lane);
    memcpy(to + 8, &last, sizeof last);
}

static inline void vector_store_spaced(uint8_t *base, ptrdiff_t spacing, vector value) {
#if VECTOR_BYTES == 16
    (void)spacing;
    lane_store(base, value);
#elif VECTOR_BYTES == 32
    lane_store(base, _mm256_castsi256_si128(value));
    lane_store(base + spacing, _mm256_extracti128_si256(value, 1));
#else
    lane_store(base, _mm512_castsi512_si128(value));
    lane_store(base + spacing, _mm512_extracti32x4_epi32(value, 1));
    lane_store(base + 2 * spacing, _mm512_extracti32x4_epi32(value, 2));
    lane_store(base + 3 * spacing, _mm512_extracti32x4_epi32(value, 3));
#endif
}

/* A control byte of 0x80 gives 0. */
static inline vector vector_shuffle(vector bytes, vector control) {
    return INTRINSIC(shuffle_epi8)(bytes, control);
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
