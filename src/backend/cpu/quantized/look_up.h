/* Replaces bytes by their entries in a table of 256. This comes after a level's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_LOOK_UP_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_LOOK_UP_H

#include "simd/c/gemm.h"

/* It goes on to the next multiple of this. */
#define LOOK_UP_RUN 64

#if defined(__AVX2__) && VECTOR_BYTES >= 32
typedef int8_t signed_bytes __attribute__((vector_size(VECTOR_BYTES)));

/* A shuffle reads 16 entries, or gives 0 for a negative index. So each row of a half of the table is added to
 * every byte that reaches it, as its difference from the row before. */
NEVER_INLINE void look_up_bytes(const uint8_t *table, uint8_t *bytes, ptrdiff_t count) {
    ints differences[16];
    for (ptrdiff_t i = 0; i < 16; i++)
        differences[i] = (ints)vector_load_spaced(table + 16 * i, 0) ^
                         (i % 8 ? (ints)vector_load_spaced(table + 16 * i - 16, 0) : ints_splat(0));
    for (uint8_t *end = bytes + count; bytes < end; bytes += VECTOR_BYTES) {
        const signed_bytes indices = (signed_bytes)vector_load(bytes);
        signed_bytes rest = indices & INT8_MAX;
        ints low = ints_splat(0);
        ints high = low;
        UNROLLED
        for (ptrdiff_t i = 0; i < 8; i++) {
            low ^= (ints)vector_shuffle((vector)differences[i], (vector)rest);
            high ^= (ints)vector_shuffle((vector)differences[8 + i], (vector)rest);
            rest -= 16;
            keep_in_register(rest);
        }
        ints_store(bytes, low ^ ((low ^ high) & (ints)(indices < 0)));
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
