/* The wrappers of quantized/depthwise.h for AArch64. Bytes widen only to 16 bits, eight at a time, and a
 * multiply-add widens them the rest of the way. ARMv7 has too few registers for a strip of such sums. */
#ifndef DLPRIM_BACKEND_CPU_NEON_BYTE_FILTER_H
#define DLPRIM_BACKEND_CPU_NEON_BYTE_FILTER_H

#include "backend/cpu/neon/floats.h"

#ifdef __aarch64__
#define FILTER_LANES 8

typedef int16_t filter_weight;
typedef int16x8_t filter_factors;
typedef struct filter_sums {
    ints low, high;
} filter_sums;

static inline void store_filter_weights(filter_weight *to, ints values) {
    vst1_u8((uint8_t *)to, (uint8x8_t)vmovn_s32(values));
}

static inline filter_factors load_filter_weights(const filter_weight *from) {
    return (filter_factors)vld1q_u8((const uint8_t *)from);
}

static inline filter_factors load_filter_levels(const uint8_t *from, uint8_t flip) {
    return (filter_factors)vmovl_u8(veor_u8(vld1_u8(from), vdup_n_u8(flip)));
}

/* Four bytes, and the four from `second` on. */
static inline filter_factors load_filter_halves(const uint8_t *from, ptrdiff_t second, uint8_t flip) {
    uint32_t halves[2];
    memcpy(&halves[0], from, sizeof *halves);
    memcpy(&halves[1], from + second, sizeof *halves);
    const uint8x8_t bytes = (uint8x8_t)vzip1_u32(vdup_n_u32(halves[0]), vdup_n_u32(halves[1]));
    return (filter_factors)vmovl_u8(veor_u8(bytes, vdup_n_u8(flip)));
}

static inline filter_sums add_filter_products(filter_factors a, filter_factors b, filter_sums sums) {
    return (filter_sums){vmlal_s16(sums.low, vget_low_s16(a), vget_low_s16(b)),
                         vmlal_high_s16(sums.high, a, b)};
}

static inline ints filter_totals(filter_sums sums, ptrdiff_t which) {
    return which ? sums.high : sums.low;
}
#endif

#endif
