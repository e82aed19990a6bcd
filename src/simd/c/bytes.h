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

/* round(x / scale), or at least 255 in size where that is, and 0 for NaN. */
static inline ints steps_of(floats x, floats scale) {
    const floats quotient = floats_div(x, scale);
    return floats_round(floats_clamp(quotient, -UINT8_MAX, UINT8_MAX)) & floats_equal(quotient, quotient);
}

#endif
