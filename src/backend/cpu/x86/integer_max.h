/* The maximum of signed lanes of 1, 2 or 4 bytes, for backend/cpu/typed_lanes.h. */
#ifndef DLPRIM_BACKEND_CPU_X86_INTEGER_MAX_H
#define DLPRIM_BACKEND_CPU_X86_INTEGER_MAX_H

#include "backend/cpu/x86/floats.h"

#define HAS_INTEGER_MAX

ALWAYS_INLINE ints integer_max(int32_t width, ints a, ints b) {
    if (width == 1)
        return (ints)INTRINSIC(max_epi8)((vector)a, (vector)b);
    return (ints)(width == 2 ? INTRINSIC(max_epi16)((vector)a, (vector)b)
                             : INTRINSIC(max_epi32)((vector)a, (vector)b));
}

#endif
