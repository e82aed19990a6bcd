/* Transposes a run of squares of vectors, between a tensor and the scratch. */
#ifndef DLPRIM_SIMD_C_SQUARES_H
#define DLPRIM_SIMD_C_SQUARES_H

#include "simd/c/gemm.h"
#include "simd/c/transpose.h"

/* Each of `count` squares takes a vector from `rows` rows, and stores `columns` vectors in order,
 * whose other lanes are of no use. All strides are in bytes. */
typedef struct square_walk {
    ptrdiff_t count, rows, columns;
    ptrdiff_t from_stride, from_step, to_stride, to_step;
    bool from_float16, to_float16;
} square_walk;

NEVER_INLINE void transpose_squares(const void *source, void *target, const square_walk *given) {
    const square_walk walk = *given;
    for (ptrdiff_t n = 0; n < walk.count; n++) {
        const uint8_t *from = (const uint8_t *)source + n * walk.from_step;
        uint8_t *to = (uint8_t *)target + n * walk.to_step;
        floats square[FLOAT_LANES];
        UNROLLED
        for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
            square[i] = load_run(from + LEAST(i, walk.rows - 1) * walk.from_stride, walk.from_float16);
        transpose_vectors(square);
        UNROLLED
        for (ptrdiff_t i = 0; i < FLOAT_LANES; i++)
            if (i < walk.columns)
                store_run(to + i * walk.to_stride, square[i], walk.to_float16);
    }
}

#endif
