/* Masked accesses to the first lanes of a vector, for simd/c/lanes.h, and masks as bits. */
#ifndef DLPRIM_BACKEND_CPU_X86_FIRST_LANES_H
#define DLPRIM_BACKEND_CPU_X86_FIRST_LANES_H

#include "backend/cpu/x86/floats.h"

#if VECTOR_BYTES == 32
#define HAS_FIRST_LANES

static inline floats first_lanes_load(const float *from, int32_t count) {
    return _mm256_maskload_ps(from, (__m256i)((ints){0, 1, 2, 3, 4, 5, 6, 7} < count));
}

static inline uint32_t lanes_mask(ints mask) {
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
}

/* A masked store is microcode on AMD's processors before Zen 4. */
static inline void first_lanes_store(float *to, int32_t count, floats value) {
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(value, 1);
    }
    if (count & 2) {
        memcpy(to + (count & 4), &rest, 2 * sizeof *to);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        to[count - 1] = rest[0];
}
#elif !defined(DLPRIM_EMULATE_AVX512)
#define HAS_FIRST_LANES

static inline floats first_lanes_load(const float *from, int32_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1 << count) - 1), from);
}

static inline uint32_t lanes_mask(ints mask) {
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
}

static inline void first_lanes_store(float *to, int32_t count, floats value) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1 << count) - 1), value);
}
#endif

#endif
