/* Replaces bytes by their entries in a table of 256. This comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_LOOK_UP_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_LOOK_UP_H

#include "simd/c/gemm.h"

/* It goes on to the next multiple of this. */
#define LOOK_UP_RUN 64

#if defined(__AVX2__)
#include <immintrin.h>

/* A shuffle reads 16 entries, or gives 0 for a negative index. So each row of a half of the table is added to
 * every byte that reaches it, as its difference from the row before. */
NEVER_INLINE void look_up_bytes(const uint8_t *table, uint8_t *bytes, ptrdiff_t count) {
    __m256i differences[16];
    for (ptrdiff_t i = 0; i < 16; i++) {
        const __m128i before =
            i % 8 ? _mm_loadu_si128((const void *)(table + 16 * i - 16)) : _mm_setzero_si128();
        differences[i] =
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 16 * i)) ^ before);
    }
    for (uint8_t *end = bytes + count; bytes < end; bytes += sizeof(__m256i)) {
        const __m256i indices = _mm256_loadu_si256((const void *)bytes);
        __m256i rest = indices & _mm256_set1_epi8(INT8_MAX);
        __m256i low = _mm256_setzero_si256();
        __m256i high = low;
        UNROLLED
        for (ptrdiff_t i = 0; i < 8; i++) {
            low ^= _mm256_shuffle_epi8(differences[i], rest);
            high ^= _mm256_shuffle_epi8(differences[8 + i], rest);
            rest = _mm256_sub_epi8(rest, _mm256_set1_epi8(16));
            __asm__("" : "+x"(rest));
        }
        _mm256_storeu_si256((void *)bytes, _mm256_blendv_epi8(low, high, indices));
    }
}
#elif defined(__aarch64__)
#include <arm_neon.h>

NEVER_INLINE void look_up_bytes(const uint8_t *table, uint8_t *bytes, ptrdiff_t count) {
    const uint8x16x4_t first = vld1q_u8_x4(table);
    const uint8x16x4_t second = vld1q_u8_x4(table + 64);
    const uint8x16x4_t third = vld1q_u8_x4(table + 128);
    const uint8x16x4_t fourth = vld1q_u8_x4(table + 192);
    for (uint8_t *end = bytes + count; bytes < end; bytes += sizeof(uint8x16_t)) {
        const uint8x16_t indices = vld1q_u8(bytes);
        vst1q_u8(bytes, vqtbl4q_u8(first, indices) | vqtbl4q_u8(second, indices ^ 64) |
                            vqtbl4q_u8(third, indices ^ 128) | vqtbl4q_u8(fourth, indices ^ 192));
    }
}
#else
NEVER_INLINE void look_up_bytes(const uint8_t *table, uint8_t *bytes, ptrdiff_t count) {
    UNROLLED
    for (ptrdiff_t i = 0; i < count; i++)
        bytes[i] = table[bytes[i]];
}
#endif

#endif
