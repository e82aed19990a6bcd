/* The innermost loop of a GEMM in half arithmetic, which only some processors can run. */
#ifndef DLPRIM_BACKEND_CPU_NEON_FP16_GEMM_H
#define DLPRIM_BACKEND_CPU_NEON_FP16_GEMM_H

#include "schedule/gemm/format.h"

enum {
    FP16_RUN = 16, /* products that are summed in float16 */
    FP16_ROW_STRIDE = BLOCK_MAX_DEPTH + 2 * FP16_RUN
};

/* Adds the products of TILE_ROWS rows and a panel to totals[r * PANEL_COLUMNS + column]. Each row may be read
 * for a run past its depth. */
void dlpi_multiply_fp16(const uint16_t *input, const uint16_t *panel, ptrdiff_t depth, float *totals);

#endif
