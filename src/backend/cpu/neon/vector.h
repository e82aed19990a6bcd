/* Vector wrappers for NEON, on AArch64 and ARMv7. */
#ifndef DLPRIM_BACKEND_CPU_NEON_VECTOR_H
#define DLPRIM_BACKEND_CPU_NEON_VECTOR_H

#include <arm_neon.h>
#include <stddef.h>
#include <stdint.h>

#define VECTOR_BYTES 16
#ifdef __aarch64__
#define ORDERS_LOOPS
#endif

typedef uint8x16_t vector;

static inline vector vector_load(const uint8_t *from) {
    return vld1q_u8(from);
}

static inline void vector_store(uint8_t *to, vector value) {
    vst1q_u8(to, value);
}

#ifdef __aarch64__
static inline void vector_copy_four(uint8_t *to, const uint8_t *from) {
    vst1q_u8_x4(to, vld1q_u8_x4(from));
}
#endif

static inline vector vector_load_lanes(const uint8_t *base, const int64_t *offsets) {
    return vld1q_u8(base + (ptrdiff_t)offsets[0]);
}

static inline vector vector_load_spaced(const uint8_t *base, ptrdiff_t spacing) {
    (void)spacing;
    return vld1q_u8(base);
}

static inline void vector_store_spaced(uint8_t *base, ptrdiff_t spacing, vector value) {
    (void)spacing;
    vst1q_u8(base, value);
}

/* The first 12 bytes, as two halves that overlap by four. */
static inline void vector_store_three_quarters(uint8_t *to, vector value) {
    vst1_u8(to, vget_low_u8(value));
    vst1_u8(to + 4, vext_u8(vget_low_u8(value), vget_high_u8(value), 4));
}

/* A control byte of 0x80 gives 0. */
static inline vector vector_shuffle(vector bytes, vector control) {
#ifdef __aarch64__
    return vqtbl1q_u8(bytes, control);
#else
    const uint8x8x2_t table = {{vget_low_u8(bytes), vget_high_u8(bytes)}};
    return vcombine_u8(vtbl2_u8(table, vget_low_u8(control)), vtbl2_u8(table, vget_high_u8(control)));
#endif
}

#ifdef __aarch64__
/* Turns the controls of 2 to 4 shuffles, whose results do not overlap, into one for vector_shuffle_many. */
static inline vector vector_join_controls(const vector *controls, ptrdiff_t count) {
    vector joined = controls[0];
    for (ptrdiff_t i = 1; i < count; i++)
        joined = vminq_u8(joined, vaddq_u8(controls[i], vdupq_n_u8((uint8_t)(i * VECTOR_BYTES))));
    return joined;
}

static inline vector vector_shuffle_many(const vector *bytes, ptrdiff_t count, vector control) {
    if (count == 2)
        return vqtbl2q_u8((uint8x16x2_t){{bytes[0], bytes[1]}}, control);
    if (count == 3)
        return vqtbl3q_u8((uint8x16x3_t){{bytes[0], bytes[1], bytes[2]}}, control);
    return vqtbl4q_u8((uint8x16x4_t){{bytes[0], bytes[1], bytes[2], bytes[3]}}, control);
}
#endif

/* Each 16 bits are the sum of two bytes' products, for weights that add up to 127 or less. */
static inline vector vector_multiply_pairs(vector bytes, vector weights) {
    const uint16x8_t low = vmull_u8(vget_low_u8(bytes), vget_low_u8(weights));
    const uint16x8_t high = vmull_u8(vget_high_u8(bytes), vget_high_u8(weights));
#ifdef __aarch64__
    return (vector)vpaddq_u16(low, high);
#else
    return (vector)vcombine_u16(vpadd_u16(vget_low_u16(low), vget_high_u16(low)),
                                vpadd_u16(vget_low_u16(high), vget_high_u16(high)));
#endif
}

static inline vector vector_or(vector a, vector b) {
    return vorrq_u8(a, b);
}

static inline uint8x16x2_t zip_both(vector a, vector b, int32_t width) {
    if (width == 1)
        return vzipq_u8(a, b);
    if (width == 2) {
        const uint16x8x2_t zipped = vzipq_u16(vreinterpretq_u16_u8(a), vreinterpretq_u16_u8(b));
        return (uint8x16x2_t){{vreinterpretq_u8_u16(zipped.val[0]), vreinterpretq_u8_u16(zipped.val[1])}};
    }
    if (width == 4) {
        const uint32x4x2_t zipped = vzipq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b));
        return (uint8x16x2_t){{vreinterpretq_u8_u32(zipped.val[0]), vreinterpretq_u8_u32(zipped.val[1])}};
    }
    return (uint8x16x2_t){
        {vcombine_u8(vget_low_u8(a), vget_low_u8(b)), vcombine_u8(vget_high_u8(a), vget_high_u8(b))}};
}

static inline vector vector_zip_low(vector a, vector b, int32_t width) {
    return zip_both(a, b, width).val[0];
}

static inline vector vector_zip_high(vector a, vector b, int32_t width) {
    return zip_both(a, b, width).val[1];
}

#endif
