/* What the wide GEMM asks of a level. */
#ifndef DLPRIM_BACKEND_CPU_WIDE_GEMM_H
#define DLPRIM_BACKEND_CPU_WIDE_GEMM_H

#include <dlprim/dtype.h>

#define WIDE_TILE_ROWS 4
#define WIDE_TILE_VECTORS 3

typedef struct wide_gemm_loop {
    int64_t row_bytes; /* of a tile and of a panel */
    /* Adds the product of these rows and the panel to the tile. */
    void (*multiply)(dlp_dtype dtype, const uint8_t *const rows[WIDE_TILE_ROWS], int64_t depth_stride,
                     const void *panel, int64_t depth, void *tile);
} wide_gemm_loop;

extern const wide_gemm_loop dlpi_wide_gemm_portable, dlpi_wide_gemm_neon, dlpi_wide_gemm_avx2,
    dlpi_wide_gemm_avx512;

#endif
