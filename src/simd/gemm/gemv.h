/* Matrix-vector products (GEMV) on a processor. Either one row meets packed weights, or each output is the
 * dot product of two runs of at least 16 channels. */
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

/* Each panel is a stream from memory, which the hardware follows better than any prefetch would. */
enum {
    PANEL_VECTORS = PANEL_COLUMNS / FLOAT_LANES,
    GEMV_PANELS = FLOAT_REGISTERS < 8 * PANEL_VECTORS ? 2 : 4,
    PANEL_SUMS = GEMV_PANELS * PANEL_VECTORS
};

#define EACH_PANEL_SUM UNROLLED for (ptrdiff_t i = 0; i < PANEL_SUMS; i++)

ALWAYS_INLINE void sum_panels(const gemm_block *block, ptrdiff_t column, bool is_float16,
                              bool has_fp16_weights) {
    const gemm_shape *shape = &block->grid->shape;
    const ptrdiff_t vector_bytes = (has_fp16_weights ? 2 : 4) * (ptrdiff_t)FLOAT_LANES;
    const ptrdiff_t input_stride = (ptrdiff_t)shape->input_channel_stride;
    GLOBAL const uint8_t *input = block->input + block->scratch->rows[0].input;
    GLOBAL const uint8_t *panels[GEMV_PANELS];
    float *totals = block->scratch->sums + column;
    UNROLLED
    for (ptrdiff_t i = 0; i < GEMV_PANELS; i++)
        panels[i] = block->weights + LEAST(column / PANEL_COLUMNS + i, (block->columns - 1) / PANEL_COLUMNS) *
                                         (ptrdiff_t)shape->panel_stride;
    EACH_PANEL_SUM {
        scratch_store(totals + i * FLOAT_LANES, floats_splat(0.0F));
    }
    for (ptrdiff_t start = 0; start < shape->channels; start += BLOCK_MAX_DEPTH) {
        floats sums[PANEL_SUMS];
        EACH_PANEL_SUM {
            sums[i] = floats_splat(0.0F);
        }
        const ptrdiff_t end = (ptrdiff_t)LEAST(shape->channels, start + BLOCK_MAX_DEPTH);
        for (ptrdiff_t k = start; k < end; k++) {
            const floats x = floats_splat(load_element(input + k * input_stride, is_float16));
            EACH_PANEL_SUM {
                sums[i] = floats_fma(x,
                                     load_run(panels[i / PANEL_VECTORS] +
                                                  (k * PANEL_VECTORS + i % PANEL_VECTORS) * vector_bytes,
                                              has_fp16_weights),
                                     sums[i]);
            }
        }
        EACH_PANEL_SUM {
            scratch_store(totals + i * FLOAT_LANES,
                          floats_add(sums[i], scratch_load(totals + i * FLOAT_LANES)));
        }
    }
}

NEVER_INLINE AS_WRITTEN void packed_gemv(const gemm_block *block) {
    for (ptrdiff_t column = 0; column < block->columns; column += (ptrdiff_t)GEMV_PANELS * PANEL_COLUMNS) {
        if (IS_FLOAT16(block->grid))
            sum_panels(block, column, true, true);
        else if (HAS_FP16_WEIGHTS(block->grid))
            sum_panels(block, column, false, true);
        else
            sum_panels(block, column, false, false);
    }
}

ALWAYS_INLINE void dot_gemv(const gemm_block *block) {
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
}

ALWAYS_INLINE void gemv_block(const gemm_block *block) {
    if (block->grid->is_packed)
        packed_gemv(block);
    else
        dot_gemv(block);
    epilogue_rows(block, block->scratch->rows, block->rows, block->scratch->sums, 0);
}

#endif
