/* The main loop of simd/gemm/tiles.h in half arithmetic. Both factors stay float16, so packed weights are
 * read where they lie. Nothing in this file needs more than plain NEON. */
#ifndef DLPRIM_BACKEND_CPU_NEON_FP16_TILES_H
#define DLPRIM_BACKEND_CPU_NEON_FP16_TILES_H

#include "backend/cpu/neon/fp16_gemm.h"
#include "backend/cpu/short_copy.h"
#include "simd/gemm/tiles.h"

_Static_assert(TILE_VECTORS *FLOAT_LANES == PANEL_COLUMNS, "a tile is one panel wide");
_Static_assert(FP16_ROW_STRIDE <= 2 * BLOCK_MAX_DEPTH, "a strip fits where one of floats does");

typedef struct fp16_panels {
    const uint16_t *first;
    ptrdiff_t step; /* in elements */
} fp16_panels;

/* A transposed convolution takes only some of its packed taps at a time. */
ALWAYS_INLINE bool lie_in_panels(const gemm_block *block) {
    const gemm_grid *grid = block->grid;
    bool in_order = grid->is_packed;
    for (index_t tap = 0; in_order && tap < grid->tap_count; tap++)
        in_order = block->taps[tap].weights == tap * grid->shape.channels * 2 * PANEL_COLUMNS;
    return in_order;
}

ALWAYS_INLINE fp16_panels stage_fp16_weights(const gemm_block *block, const depth_slice *slice) {
    const gemm_shape *shape = &block->grid->shape;
    uint16_t *panels = (uint16_t *)block->scratch->weights;
    const ptrdiff_t step = slice->depth * PANEL_COLUMNS;
    for (ptrdiff_t column = 0; column < block->columns; column += PANEL_COLUMNS) {
        const ptrdiff_t count = LEAST(block->columns - column, PANEL_COLUMNS);
        uint16_t *to = panels + column / PANEL_COLUMNS * step;
        if (count < PANEL_COLUMNS)
            memset(to, 0, 2 * (size_t)step);
        EACH_RUN(run) {
            const uint8_t *from = block->weights + (run.tap->weights + WEIGHT_COLUMN(*shape, column));
            for (ptrdiff_t k = 0; k < run.length; k++, to += PANEL_COLUMNS)
                copy_strided((uint8_t *)to, 2, from + (run.channel + k) * shape->weight_channel_stride,
                             shape->column_strides[GEMM_WEIGHTS], count, 2);
        }
    }
    return (fp16_panels){panels, step};
}

/* All of the strip's rows, including those that repeat the block's last. */
ALWAYS_INLINE void stage_fp16_input(const gemm_block *block, const depth_slice *slice, const gemm_row *rows,
                                    uint16_t *input) {
    const ptrdiff_t stride = block->grid->shape.input_channel_stride;
    EACH_RUN(run) {
        for (ptrdiff_t r = 0; r < TILE_ROWS; r++) {
            uint8_t *to = (uint8_t *)(input + r * FP16_ROW_STRIDE + run.start);
            if (rows[r].reads_padding && !tap_is_inside(block->grid, &rows[r], run.tap))
                memset(to, 0, 2 * (size_t)run.length);
            else
                copy_strided(to, 2, block->input + (rows[r].input + run.tap->input + run.channel * stride),
                             stride, run.length, 2);
        }
    }
}

ALWAYS_INLINE ints are_finite(floats values) {
    return floats_less(floats_abs(values), floats_splat(INFINITY));
}

/* Sums again, in float32, each of a tile's totals that is not finite. */
NEVER_INLINE void retake_overflows(const uint16_t *input, const uint16_t *panel, ptrdiff_t depth,
                                   float *totals) {
    for (ptrdiff_t r = 0; r < TILE_ROWS; r++, input += FP16_ROW_STRIDE)
        for (ptrdiff_t lane = 0; lane < PANEL_COLUMNS; lane += FLOAT_LANES, totals += FLOAT_LANES) {
            const floats total = floats_load(totals);
            if (vminvq_u32((uint32x4_t)are_finite(total)))
                continue;
            floats sum = floats_splat(0.0F);
            for (ptrdiff_t k = 0; k < depth; k++)
                sum = floats_fma(floats_splat(load_element(input + k, true)),
                                 floats_load_f16(panel + k * PANEL_COLUMNS + lane), sum);
            floats_store(totals, floats_select(are_finite(total), total, sum));
        }
}

/* Returns as finish_tile does. */
NEVER_INLINE AS_WRITTEN bool multiply_fp16_tile(const gemm_block *block, const depth_slice *slice,
                                                const gemm_strip *strip, const uint16_t *input,
                                                const uint16_t *panel, ptrdiff_t column) {
    const ptrdiff_t height = TILE_ROWS;
    const ptrdiff_t width = TILE_VECTORS;
    float totals[TILE_SUMS * FLOAT_LANES];
    floats sums[TILE_SUMS];
    EACH_SUM scratch_store(totals + (r * width + v) * FLOAT_LANES, floats_splat(0.0F));
    dlpi_multiply_fp16(input, panel, slice->depth, totals);
    /* Sums of finite runs are far too small to overflow here. */
    floats probes[TILE_VECTORS] = {0};
    EACH_SUM probes[v] = floats_add(probes[v], scratch_load(totals + (r * width + v) * FLOAT_LANES));
    if (!isfinite(vaddvq_f32(floats_add(floats_add(probes[0], probes[1]), floats_add(probes[2], probes[3])))))
        retake_overflows(input, panel, slice->depth, totals);
    EACH_SUM sums[r * width + v] = scratch_load(totals + (r * width + v) * FLOAT_LANES);
    return finish_tile(block, slice, strip, column, sums, height, width);
}

ALWAYS_INLINE void multiply_fp16_strip(const gemm_block *block, const depth_slice *slice, fp16_panels panels,
                                       ptrdiff_t row) {
    gemm_scratch *scratch = block->scratch;
    uint16_t *input = (uint16_t *)scratch->path.tiles.input;
    const gemm_strip strip = {.rows = scratch->rows + row, .sums = strip_sums(block, slice, row)};
    stage_fp16_input(block, slice, strip.rows, input);
    ptrdiff_t stored = 0;
    for (ptrdiff_t column = 0; column < block->columns; column += PANEL_COLUMNS)
        if (multiply_fp16_tile(block, slice, &strip, input,
                               panels.first + column / PANEL_COLUMNS * panels.step, column))
            stored = column + PANEL_COLUMNS;
    if (slice->is_last && stored < block->columns)
        epilogue_rows(block, strip.rows, LEAST(block->rows - row, TILE_ROWS), strip.sums, stored);
}

ALWAYS_INLINE void fp16_tiles_block(const gemm_block *block) {
    const gemm_grid *grid = block->grid;
    const index_t channels = grid->shape.channels;
    const index_t depth = grid->tap_count * channels;
    /* Whole runs. The scratch has room for twice as many halves as the plan has counted floats. */
    const index_t slice_depth = round_up(grid->block_depth, FP16_RUN);
    const bool in_place = lie_in_panels(block);
    for (index_t start = 0; start == 0 || start < depth; start += slice_depth) {
        const depth_slice slice = {start > 0 ? start / channels : 0, start > 0 ? start % channels : 0,
                                   .depth = LEAST(slice_depth, depth - start), .is_first = start == 0,
                                   .is_last = start + slice_depth >= depth};
        const fp16_panels panels =
            in_place ? (fp16_panels){(const uint16_t *)block->weights + start * PANEL_COLUMNS,
                                     grid->shape.panel_stride / 2}
                     : stage_fp16_weights(block, &slice);
        for (ptrdiff_t row = 0; row < block->rows; row += TILE_ROWS)
            multiply_fp16_strip(block, &slice, panels, row);
    }
}

#endif
