/* Rounds floats to the bytes of a quantised tensor. This comes after an instruction set's float wrappers. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_LEVELS_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_LEVELS_H

#include "backend/cpu/quantized/multiplier.h"
#include "simd/c/bytes.h"
#include "simd/c/gemm.h"

_Static_assert(PANEL_COLUMNS == BYTE_RUN, "a panel's row is a run of bytes");

#define PANEL_VECTORS (PANEL_COLUMNS / FLOAT_LANES)
/* Four vectors of floats narrow to one of bytes, which holds so many panels' rows. */
#define VECTOR_PANELS (4 / PANEL_VECTORS)
/* More than any level, and less than what overflows an int32. */
#define ROUNDING_LIMIT 0x1p30F

/* store_levels takes four vectors, with no NaN and nothing above ROUNDING_LIMIT. They hold rows that are each
 * `panels` panels wide, which is a constant. It stores the first `rows` of those. */
#if defined(__AVX2__) && VECTOR_BYTES >= 32
ALWAYS_INLINE vector narrow_levels(floats low, floats high, int32_t origin) {
    return INTRINSIC(adds_epi16)(
        INTRINSIC(packs_epi32)((vector)floats_round(low), (vector)floats_round(high)),
        INTRINSIC(set1_epi16)((int16_t)origin));
}

ALWAYS_INLINE void store_levels(const floats *values, level_range range, pitched_rows to, ptrdiff_t rows,
                                ptrdiff_t panels) {
    vector bytes = INTRINSIC(packus_epi16)(narrow_levels(values[0], values[1], range.origin),
                                           narrow_levels(values[2], values[3], range.origin));
    bytes = INTRINSIC(max_epu8)(bytes, INTRINSIC(set1_epi8)((char)range.least));
    bytes = INTRINSIC(min_epu8)(bytes, INTRINSIC(set1_epi8)((char)range.most));
    bytes = vector_transpose_words(WHOLE_INTRINSIC(xor)(bytes, INTRINSIC(set1_epi8)((char)range.flip)));
    UNROLLED
    for (ptrdiff_t r = 0, end = VECTOR_PANELS / panels; r < end; r++)
        if (r == 0 || r < rows)
            vector_store_part(to.first + r * to.pitch, bytes, r, panels * PANEL_COLUMNS);
}
#elif defined(__ARM_NEON) && defined(VECTOR_BYTES)
ALWAYS_INLINE uint8x8_t narrow_levels(floats low, floats high, int32_t origin) {
    const int16x8_t whole = vcombine_s16(vqmovn_s32(floats_round(low)), vqmovn_s32(floats_round(high)));
    return vqmovun_s16(vqaddq_s16(whole, vdupq_n_s16((int16_t)origin)));
}

ALWAYS_INLINE void store_levels(const floats *values, level_range range, pitched_rows to, ptrdiff_t rows,
                                ptrdiff_t panels) {
    (void)rows, (void)panels;
    const uint8x16_t bytes = vcombine_u8(narrow_levels(values[0], values[1], range.origin),
                                         narrow_levels(values[2], values[3], range.origin));
    vst1q_u8(to.first, vminq_u8(vmaxq_u8(bytes, vdupq_n_u8(range.least)), vdupq_n_u8(range.most)) ^
                           vdupq_n_u8(range.flip));
}
#else
ALWAYS_INLINE void store_levels(const floats *values, level_range range, pitched_rows to, ptrdiff_t rows,
                                ptrdiff_t panels) {
    (void)rows, (void)panels;
    ints whole[4];
    for (ptrdiff_t i = 0; i < 4; i++)
        whole[i] = floats_round(floats_clamp(values[i], (float)(range.least - range.origin),
                                             (float)(range.most - range.origin))) +
                   range.origin;
    ints_store_u8(to.first, whole, range.flip);
}
#endif

#endif
