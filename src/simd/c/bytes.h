/* Quantised bytes in vectors. A level is a byte as an unsigned number, after its sign bit has been flipped if
 * it is signed, which keeps the differences between bytes. This comes after a level's float wrappers. */
#ifndef DLPRIM_SIMD_C_BYTES_H
#define DLPRIM_SIMD_C_BYTES_H

#include "simd/c/floats.h"

#define SIGN_FLIP 0x80
/* Bytes are stored this many at a time. */
#define BYTE_RUN 16
#define RUN_VECTORS (BYTE_RUN / FLOAT_LANES)
#define UNROLL_RUN _Pragma("GCC unroll 4")

static inline ints levels_load(const uint8_t *from, uint8_t flip) {
    return ints_load_u8(from) ^ flip;
}

/* value / step, at most `limit` in size, and 0 for NaN. */
ALWAYS_INLINE floats in_steps(floats value, floats step, float limit) {
    const floats quotient = floats_div(value, step);
    return (floats)((ints)floats_clamp(quotient, -limit, limit) & floats_equal(quotient, quotient));
}

#endif
