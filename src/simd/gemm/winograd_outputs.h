/* Winograd's last step on a processor: it transforms the sums back and applies the epilogue. A patch that the
 * transforms may have spoilt is summed again directly. */
#ifndef DLPRIM_SIMD_GEMM_WINOGRAD_OUTPUTS_H
#define DLPRIM_SIMD_GEMM_WINOGRAD_OUTPUTS_H

#include "simd/gemm/winograd_filters.h"
#include "simd/gemm/winograd_inputs.h"

/* The least and the largest magnitudes among a patch's outputs, for each column of a vector. */
typedef struct output_range {
    floats least, most;
} output_range;

ALWAYS_INLINE output_range widen_range(output_range range, floats output) {
    const output_range wider = {m_min(range.least, m_abs(output)), m_max(range.most, m_abs(output))};
    return wider;
}

/* 1 for a column with an output that drowns, 0 for a column of zeros, and -1 for any other. */
ALWAYS_INLINE floats vote_on_range(output_range range) {
    const floats against =
        m_select(m_less(floats_splat(0.0F), range.most), floats_splat(-1.0F), floats_splat(0.0F));
    return m_select(m_less(range.least, floats_mul(range.most, floats_splat(DROWNED_SHARE))),
                    floats_splat(1.0F), against);
}

/* `halfway` gets a patch's sums for one vector of columns, transformed along its columns. */
ALWAYS_INLINE void gather_columns(const gemm_block *block, const float *from, floats *halfway) {
    /* A strided patch has no last point. */
    const bool is_strided = IS_STRIDED(block->grid);
    const float *last =
        is_strided ? IN_PLACE(row_of_zeros(block)) : from + (ptrdiff_t)PHASE_SIDE * PATCH_SIDE * PATCH_PLANE;
    for (ptrdiff_t x = 0; x < PATCH_SIDE - is_strided; x++) {
        floats line[PATCH_SIDE];
        EACH_OF(y, PATCH_SIDE) {
            line[y] = scratch_load(y < PHASE_SIDE ? from + (y * PATCH_SIDE + x) * PATCH_PLANE
                                                  : last + x * (is_strided ? 0 : PATCH_PLANE));
            keep_in_register(line[y]);
        }
        gather_outputs(line, 1, halfway + x * PATCH_STEP);
    }
    if (is_strided)
        EACH_OF(y, PATCH_STEP) {
            halfway[(ptrdiff_t)PHASE_SIDE * PATCH_STEP + y] = floats_splat(0.0F);
        }
}

ALWAYS_INLINE floats sum_of_line(const floats *line) {
    return floats_add(floats_add(line[0], line[1]), floats_add(line[2], line[3]));
}

ALWAYS_INLINE ptrdiff_t patch_height(const gemm_grid *grid, const gemm_row *patch) {
    return (ptrdiff_t)LEAST(grid->output_height -
                                ((patch->corner[1] - grid->shape.rows[2].first) >> IS_STRIDED(grid)),
                            PATCH_STEP);
}

ALWAYS_INLINE ptrdiff_t patch_width(const gemm_grid *grid, const gemm_row *patch) {
    return (ptrdiff_t)LEAST(grid->output_width -
                                ((patch->corner[2] - grid->shape.rows[3].first) >> IS_STRIDED(grid)),
                            PATCH_STEP);
}

/* Whether most columns have an output that drowns. Columns of zeros have no vote, and the first vector with a
 * majority decides. */
ALWAYS_INLINE bool has_extreme_range(const gemm_grid *grid, const gemm_row *patch, const float *outputs,
                                     ptrdiff_t columns) {
    const ptrdiff_t height = patch_height(grid, patch);
    const ptrdiff_t width = patch_width(grid, patch);
    float votes = 0;
    for (ptrdiff_t i = 0; i < columns && votes == 0; i += FLOAT_LANES) {
        output_range range = {floats_splat(INFINITY), floats_splat(0.0F)};
        for (ptrdiff_t y = 0; y < height; y++)
            for (ptrdiff_t x = 0; x < width; x++)
                range = widen_range(range,
                                    scratch_load(outputs + (y * PATCH_STEP + x) * grid->block_columns + i));
        votes = floats_sum(vote_on_range(range));
    }
    return votes > 0;
}

/* For a patch over which the transforms would spread an infinity, a NaN, or the rounding of a huge value. */
NEVER_INLINE void sum_patch_directly(const gemm_block *block, const gemm_row *patch, ptrdiff_t column,
                                     float *to) {
    const gemm_grid *grid = block->grid;
    const ptrdiff_t stride = (ptrdiff_t)grid->shape.column_strides[GEMM_WEIGHTS];
    const ptrdiff_t side = IS_STRIDED(grid) ? STRIDED_PATCH_SIDE : PATCH_SIDE;
    list_patch(block, patch, side);
    for (ptrdiff_t pixel = 0; pixel < PATCH_OUTPUTS; pixel++) {
        floats sum = floats_splat(0.0F);
        for (ptrdiff_t t = 0; t < 9; t++) {
            const ptrdiff_t tap = t / 3 * side + t % 3;
            GLOBAL const uint8_t *from =
                block->scratch->path
                    .sources[((pixel / PATCH_STEP * side + pixel % PATCH_STEP) << IS_STRIDED(grid)) + tap];
            for (ptrdiff_t c = 0; c < grid->shape.channels; c++, from += ELEMENT_BYTES(grid))
                sum = floats_fma(floats_splat(load_element(from, IS_FLOAT16(grid))),
                                 load_some(filter_at(block, column, c) + block->taps[tap].weights, stride,
                                           block->columns - column, HAS_FP16_WEIGHTS(grid)),
                                 sum);
        }
        scratch_store(to + pixel * grid->block_columns, sum);
    }
}

/* Where a patch's outputs lie from its first. */
ALWAYS_INLINE void locate_pixels(const gemm_grid *grid, gemm_row *pixels) {
    const gemm_row_axis *down = &grid->shape.rows[2];
    const gemm_row_axis *across = &grid->shape.rows[3];
    for (ptrdiff_t i = 0; i < PATCH_OUTPUTS; i++) {
        const ptrdiff_t y = i / PATCH_STEP;
        const ptrdiff_t x = i % PATCH_STEP;
        pixels[i].output = (ptrdiff_t)(y * down->output_stride + x * across->output_stride) / PATCH_STEP;
        pixels[i].residual =
            (ptrdiff_t)(y * down->residual_stride + x * across->residual_stride) / PATCH_STEP;
    }
}

/* Finishes the outputs that lie inside the picture. `band` starts at the first. */
ALWAYS_INLINE void epilogue_patch(const gemm_block *band, const gemm_row *patch, const gemm_row *pixels,
                                  ptrdiff_t column) {
    const gemm_grid *grid = band->grid;
    const ptrdiff_t height = patch_height(grid, patch);
    const ptrdiff_t width = patch_width(grid, patch);
    const ptrdiff_t lines = width == PATCH_STEP ? height : 1;
    for (ptrdiff_t y = 0; y < height; y += lines)
        epilogue_rows(band, pixels + y * PATCH_STEP, lines * width,
                      band->scratch->sums + y * grid->block_columns * PATCH_STEP, column);
}

/* Takes any patch and any epilogue, through the scratch. */
NEVER_INLINE void finish_any_patch(const gemm_block *block, const winograd_part *part, const gemm_row *patch,
                                   const float *sums, const gemm_row *pixels) {
    const ptrdiff_t row_stride = (ptrdiff_t)block->grid->block_columns;
    float *outputs = block->scratch->sums + part->column;
    floats total = floats_splat(0.0F);
    for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES) {
        floats halfway[PATCH_SIDE * PATCH_STEP];
        gather_columns(block, sums + i * TILE_ROWS, halfway);
        for (ptrdiff_t y = 0; y < PATCH_STEP; y++) {
            floats line[PATCH_STEP];
            gather_outputs(halfway + y, PATCH_STEP, line);
            spill_tile(outputs + i + y * PATCH_STEP * row_stride, row_stride, line, PATCH_STEP, 1);
            total = floats_add(total, sum_of_line(line));
        }
    }
    if (isnan(floats_sum(floats_mul(total, floats_splat(0.0F)))) ||
        has_extreme_range(block->grid, patch, outputs, part->columns))
        for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES)
            sum_patch_directly(block, patch, part->column + i, outputs + i);
    gemm_block band = *block;
    band.columns = part->column + part->columns;
    band.output += patch->output;
    band.residual += patch->residual;
    epilogue_patch(&band, patch, pixels, part->column);
}

ALWAYS_INLINE bool has_usual_epilogue(const gemm_grid *grid, const winograd_part *part) {
    const dlp_activation_kind activation = ACTIVATION(grid);
    return !IS_FLOAT16(grid) && grid->output_runs && grid->epilogue.residual_scale == 1 &&
           grid->epilogue.sum_scale == 1 &&
           (activation == DLP_CLIP || activation == DLP_LEAKY_RELU || activation == DLP_SILU) &&
           (TAKES_SHORT_VECTORS || part->columns % FLOAT_LANES == 0);
}

#define ACTIVATE_LINE(kind) EACH_OF(x, PATCH_STEP) line[x] = floats_activate(kind, line[x], alpha, beta)

/* Takes a whole patch with such an epilogue straight from the registers. Returns false if its outputs may be
 * spoilt, and need a closer look. */
ALWAYS_INLINE bool finish_usual_patch(const gemm_block *block, const winograd_part *part,
                                      const gemm_row *patch, const float *sums, const gemm_row *pixels) {
    const dlp_activation_kind activation = ACTIVATION(block->grid);
    const bool residual_first = block->grid->epilogue.residual_first;
    const bool residual_last = block->grid->epilogue.residual_last;
    const floats beta = floats_splat(block->grid->epilogue.beta);
    const ptrdiff_t across = pixels[1].output;
    const ptrdiff_t residual_across = pixels[1].residual;
    output_range range = {floats_splat(INFINITY), floats_splat(0.0F)};
    floats total = floats_splat(0.0F);
    for (ptrdiff_t i = 0; i < part->columns; i += FLOAT_LANES) {
        const ptrdiff_t column = part->column + i;
        const ptrdiff_t count = part->columns - i;
        const floats bias = scratch_load(block->scratch->bias + column);
        const floats alpha = scratch_load(block->scratch->slopes + column);
        GLOBAL uint8_t *output = block->output + (patch->output + 4 * column);
        GLOBAL const uint8_t *residual = block->residual + (patch->residual + 4 * column);
        floats halfway[PATCH_SIDE * PATCH_STEP];
        gather_columns(block, sums + i * TILE_ROWS, halfway);
        for (ptrdiff_t y = 0; y < PATCH_STEP; y++) {
            const gemm_row *first = pixels + y * PATCH_STEP;
            floats line[PATCH_STEP];
            gather_outputs(halfway + y, PATCH_STEP, line);
            total = floats_add(total, sum_of_line(line));
            EACH_OF(x, PATCH_STEP) {
                if (i == 0)
                    range = widen_range(range, line[x]);
                line[x] = floats_add(line[x], bias);
            }
            if (residual_first)
                EACH_OF(x, PATCH_STEP) {
                    line[x] = floats_add(line[x],
                                         load_first(residual + first->residual + x * residual_across, count));
                }
            if (activation == DLP_CLIP)
                ACTIVATE_LINE(DLP_CLIP);
            else if (activation == DLP_SILU)
                ACTIVATE_LINE(DLP_SILU);
            else
                ACTIVATE_LINE(DLP_LEAKY_RELU);
            if (residual_last)
                EACH_OF(x, PATCH_STEP) {
                    line[x] = floats_add(line[x],
                                         load_first(residual + first->residual + x * residual_across, count));
                }
            GLOBAL uint8_t *to = output + first->output;
            EACH_OF(x, PATCH_STEP) {
                store_first(to + x * across, count, line[x]);
            }
        }
    }
    /* One sum clears most patches. It is NaN if an output is not finite. */
    return floats_sum(floats_fma(total, floats_splat(0.0F), vote_on_range(range))) < 0;
}

NEVER_INLINE void band_epilogue(const gemm_block *block, const winograd_scratch *scratch,
                                const winograd_part *part) {
    const gemm_grid *grid = block->grid;
    const bool is_usual = has_usual_epilogue(grid, part);
    gemm_row pixels[PATCH_OUTPUTS];
    locate_pixels(grid, pixels);
    for (ptrdiff_t r = 0; r < block->rows; r++) {
        const gemm_row *patch = &block->scratch->rows[r];
        const float *sums = scratch->patches + part->sums + PATCH_IN_TILE(r, part->sum_strip);
        if (!is_usual || patch_height(grid, patch) < PATCH_STEP || patch_width(grid, patch) < PATCH_STEP ||
            !finish_usual_patch(block, part, patch, sums, pixels))
            finish_any_patch(block, part, patch, sums, pixels);
    }
}

#endif
