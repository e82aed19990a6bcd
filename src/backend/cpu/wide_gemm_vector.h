/* The wide GEMM's tile, in the compiler's own vectors. The including file defines VECTOR_BYTES and
 * WIDE_GEMM_LOOP. */
#ifndef DLPRIM_BACKEND_CPU_WIDE_GEMM_VECTOR_H
#define DLPRIM_BACKEND_CPU_WIDE_GEMM_VECTOR_H

#include "backend/cpu/wide_gemm.h"

#define EACH_WIDE_SUM _Pragma("GCC unroll 16") for (int64_t i = 0; i < WIDE_SUMS; i++)

enum {
    WIDE_SUMS = WIDE_TILE_ROWS * WIDE_TILE_VECTORS
};

#define MULTIPLY(type)                                                                                       \
    do {                                                                                                     \
        typedef type vector __attribute__((vector_size(VECTOR_BYTES), may_alias));                           \
        vector sums[WIDE_SUMS];                                                                              \
        EACH_WIDE_SUM sums[i] = ((const vector *)tile)[i];                                                   \
        for (int64_t k = 0; k < depth; k++) {                                                                \
            const vector *factors = (const vector *)panel + k * WIDE_TILE_VECTORS;                           \
            EACH_WIDE_SUM {                                                                                  \
                const type *element = (const type *)(rows[i / WIDE_TILE_VECTORS] + k * depth_stride);        \
                sums[i] += *element * factors[i % WIDE_TILE_VECTORS];                                        \
            }                                                                                                \
        }                                                                                                    \
        EACH_WIDE_SUM {                                                                                      \
            ((vector *)tile)[i] = sums[i];                                                                   \
        }                                                                                                    \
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
