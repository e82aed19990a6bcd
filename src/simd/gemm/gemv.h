/* Matrix-vector products (GEMV) on a processor. Each output is the dot product of two
 * runs of at least 16 channels. */
#ifndef DLPRIM_SIMD_GEMM_GEMV_H
#define DLPRIM_SIMD_GEMM_GEMV_H

#include "simd/gemm/block.h"

#define GEMV_OUTPUTS 4
/* Long sums are taken in parts of this many channels, which keeps them accurate. */
#define DOT_PART 4096

ALWAYS_INLINE void sum_gemv(const gemm_grid *grid, GLOBAL const uint8_t *const *a,
                            GLOBAL const uint8_t *const *b, float *totals, bool is_float16) {
    const ptrdiff_t bytes = is_float16 ? 2 : 4;
    const ptrdiff_t length = (ptrdiff_t)grid->shape.channels;
    const ptrdiff_t whole = length - length % FLOAT_LANES;
    for (ptrdiff_t start = 0; start < whole; start += DOT_PART) {
        floats sums[GEMV_OUTPUTS];
        UNROLLED
        for (int32_t i = 0; i < GEMV_OUTPUTS; i++)
            sums[i] = floats_splat(0.0F);
        const ptrdiff_t end = LEAST(whole, start + DOT_PART) * bytes;
        for (ptrdiff_t at = start * bytes; at < end; at += FLOAT_LANES * bytes) {
            UNROLLED
            for (int32_t i = 0; i < GEMV_OUTPUTS; i++)
                sums[i] =
                    floats_fma(load_run(a[i] + at, is_float16), load_run(b[i] + at, is_float16), sums[i]);
        }
        UNROLLED
        for (int32_t i = 0; i < GEMV_OUTPUTS; i++)
            totals[i] += floats_sum(sums[i]);
    }
    for (ptrdiff_t at = whole * bytes; at < length * bytes; at += bytes)
        for (int32_t i = 0; i < GEMV_OUTPUTS; i++)
            totals[i] += load_element(a[i] + at, is_float16) * load_element(b[i] + at, is_float16);
}

ALWAYS_INLINE void gemv_block(const gemm_block *block) {
    const gemm_grid *grid = block->grid;
    gemm_scratch *scratch = block->scratch;
    const int32_t rows = (int32_t)block->rows;
    const int32_t columns = (int32_t)block->columns;
    for (int32_t r = 0; columns % FLOAT_LANES != 0 && r < rows; r++)
        scratch_store(scratch->sums + r * grid->block_columns + (columns - columns % FLOAT_LANES),
                      floats_splat(0.0F));
    for (int32_t first = 0; first < rows * columns; first += GEMV_OUTPUTS) {
        GLOBAL const uint8_t *a[GEMV_OUTPUTS];
        GLOBAL const uint8_t *b[GEMV_OUTPUTS];
        float *places[GEMV_OUTPUTS];
        float totals[GEMV_OUTPUTS] = {0};
        for (int32_t i = 0; i < GEMV_OUTPUTS; i++) {
            /* The shorter side runs fastest, so that the matrix is read once. */
            const int32_t index = LEAST(first + i, rows * columns - 1);
            const int32_t row = rows < columns ? index % rows : index / columns;
            const int32_t column = rows < columns ? index / rows : index % columns;
            a[i] = block->input + scratch->rows[row].input;
            b[i] = block->weights + WEIGHT_COLUMN(grid->shape, column);
            places[i] = scratch->sums + row * grid->block_columns + column;
        }
        if (IS_FLOAT16(grid))
            sum_gemv(grid, a, b, totals, true);
        else
            sum_gemv(grid, a, b, totals, false);
        for (int32_t i = 0; i < GEMV_OUTPUTS; i++)
            *places[i] = totals[i];
    }
    epilogue_rows(block, scratch->rows, rows, scratch->sums, 0);
}

#endif
