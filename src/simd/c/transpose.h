/* Transposes FLOAT_LANES vectors. It comes after a level's float wrappers. */
#ifndef DLPRIM_SIMD_C_TRANSPOSE_H
#define DLPRIM_SIMD_C_TRANSPOSE_H

#include "simd/c/lanes.h"

/* Swaps the corners of every square of twice `width`. */
ALWAYS_INLINE void swap_corners(floats *square, int32_t width) {
    const ints low = lane_numbers() + (((lane_numbers() & width) != 0) & (FLOAT_LANES - width));
    UNROLL
    for (int32_t i = 0; i < FLOAT_LANES; i++)
        if (width < FLOAT_LANES && !(i & width)) {
            const floats upper = square[i];
            square[i] = lanes_pick(upper, square[i + width], low);
            square[i + width] = lanes_pick(upper, square[i + width], low + width);
        }
}

ALWAYS_INLINE void transpose_vectors(floats *square) {
    swap_corners(square, 8);
    swap_corners(square, 4);
    swap_corners(square, 2);
    swap_corners(square, 1);
}

#endif
