/* The wide GEMM's tile, in the compiler's own vectors. The including file defines VECTOR_BYTES and
 * WIDE_GEMM_LOOP. */
#ifndef DLPRIM_BACKEND_CPU_WIDE_GEMM_VECTOR_H
#define DLPRIM_BACKEND_CPU_WIDE_GEMM_VECTOR_H

#include "backend/cpu/wide_gemm.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `i`
#define EACH(i, count) _Pragma("GCC unroll 4") for (int64_t i = 0; i < (count); i++)

#define MULTIPLY(type)                                                                                       \
    do {                                                                                                     \
        typedef type vector __attribute__((vector_size(VECTOR_BYTES), may_alias));                           \
        vector sums[WIDE_TILE_ROWS * WIDE_TILE_VECTORS];                                                     \
        EACH(row, WIDE_TILE_ROWS)                                                                            \
        EACH(i, WIDE_TILE_VECTORS)                                                                           \
        sums[row * WIDE_TILE_VECTORS + i] = ((const vector *)tile)[row * WIDE_TILE_VECTORS + i];             \
        for (int64_t k = 0; k < depth; k++)                                                                  \
            EACH(row, WIDE_TILE_ROWS)                                                                        \
        EACH(i, WIDE_TILE_VECTORS)                                                                           \
        sums[row * WIDE_TILE_VECTORS + i] += *(const type *)(rows[row] + k * depth_stride) *                 \
                                             ((const vector *)panel)[k * WIDE_TILE_VECTORS + i];             \
        EACH(row, WIDE_TILE_ROWS)                                                                            \
        EACH(i, WIDE_TILE_VECTORS)                                                                           \
        ((vector *)tile)[row * WIDE_TILE_VECTORS + i] = sums[row * WIDE_TILE_VECTORS + i];                   \
    } while (0)

static void multiply(dlp_dtype dtype, const uint8_t *const rows[WIDE_TILE_ROWS], int64_t depth_stride,
                     const void *panel, int64_t depth, void *tile) {
    if (dtype == DLP_FLOAT64)
        MULTIPLY(double);
    else if (dtype == DLP_INT64 || dtype == DLP_UINT64)
        MULTIPLY(uint64_t);
    else
        MULTIPLY(uint32_t);
}

const wide_gemm_loop WIDE_GEMM_LOOP = {(int64_t)WIDE_TILE_VECTORS * VECTOR_BYTES, multiply};

#endif
