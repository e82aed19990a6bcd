/* What NEON's maxima offer to simd/common/lanes.h and backend/cpu/typed_lanes.h. */
#ifndef DLPRIM_BACKEND_CPU_NEON_MAXIMA_H
#define DLPRIM_BACKEND_CPU_NEON_MAXIMA_H

#include "backend/cpu/neon/floats.h"

#define FLOATS_MAX_KEEPS_NAN
#define HAS_INTEGER_MAX

/* Of signed lanes of 1, 2 or 4 bytes. */
ALWAYS_INLINE ints integer_max(int32_t width, ints a, ints b) {
    if (width == 1)
        return (ints)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
    return width == 2 ? (ints)vmaxq_s16((int16x8_t)a, (int16x8_t)b) : vmaxq_s32(a, b);
}

#endif
