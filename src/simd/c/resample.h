/* What the resample loops need besides the float wrappers, in C. kernels/resample/lanes.cl gives the same to
 * OpenCL C. */
#ifndef DLPRIM_SIMD_C_RESAMPLE_H
#define DLPRIM_SIMD_C_RESAMPLE_H

#include "base/integer.h"
#include "primitive/resample_types.h"
#include "simd/c/floats.h"

#define AS_FLOATS(value) ((floats)(value))

static inline void store_lanes(uint8_t *to, ptrdiff_t step, ptrdiff_t count, floats value, int32_t target) {
    if (target == SAMPLE_FLOAT32) {
        for (ptrdiff_t i = 0; i < count; i++)
            *(float *)(to + i * step) = value[i];
    } else if (target == SAMPLE_FLOAT16) {
        uint16_t halves[FLOAT_LANES];
        floats_store_f16(halves, value);
        for (ptrdiff_t i = 0; i < count; i++)
            *(uint16_t *)(to + i * step) = halves[i];
    } else {
        uint8_t bytes[FLOAT_LANES];
        floats_store_u8(bytes, value);
        for (ptrdiff_t i = 0; i < count; i++)
            to[i * step] = bytes[i];
    }
}

/* ints_pick that reads only the bytes that it keeps. */
static inline ints pick_wanted(const uint8_t *base, const int64_t *offsets, const uint8_t *control) {
    uint8_t bytes[sizeof(ints)];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = control[i] & 0x80 ? 0 : base[offsets[i / 16] + control[i]];
    return ints_load(bytes);
}

#endif
