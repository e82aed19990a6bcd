/* One block of a GEMM on a processor: where its rows lie, and how its sums become outputs. This file is
 * both C and OpenCL C: it serves every level of the CPU back end, and the cpu schedule. It is written over
 * the float wrappers and floats_activate, and the includer adds:
 *
 *   GLOBAL, LEAST, NEVER_INLINE, UNROLLED, prefetch_line, keep_in_register
 *   AS_WRITTEN, keep_apart, keep_stepping   the hints of simd/c/ordering.h
 *   IS_FLOAT16(grid), ACTIVATION(grid)      constants in a kernel
 *   HAS_FP16_WEIGHTS(grid)                  likewise
 *   load_run, store_run                     a vector of either type in GLOBAL memory
 *   load_element, store_element             one element of it
 *   scratch_load, scratch_store             a vector of floats in private memory
 *   even_lanes, odd_lanes                   those of two vectors, in one
 *   CAN_READ_IN_PLACE, IN_PLACE(pointer)    whether, and how, GLOBAL floats pass for private ones */
#ifndef DLPRIM_SIMD_GEMM_BLOCK_H
#define DLPRIM_SIMD_GEMM_BLOCK_H

#include "schedule/gemm/format.h"
#include "simd/gemm/lanes.h"

#define ELEMENT_BYTES(grid) (IS_FLOAT16(grid) ? 2 : 4)
#define WEIGHT_BYTES(grid) (HAS_FP16_WEIGHTS(grid) ? 2 : 4)
#define EPILOGUE_IN_REGISTERS(grid) (ACTIVATION(grid) == DLP_CLIP && (grid)->epilogue_in_registers)

typedef struct gemm_row {
    ptrdiff_t input, output, residual;
    bool reads_padding;
    /* The first tap's place in the input. It is set for a row that reads padding, for the block's first on
     * each line, and for Winograd's patches. */
    index_t corner[WINDOW_AXES];
} gemm_row;

/* What a thread keeps at hand while it works on a block. */
typedef struct gemm_scratch {
    float sums[BLOCK_SUM_FLOATS];
    float weights[BLOCK_WEIGHT_FLOATS + BLOCK_MAX_COLUMNS];
    float bias[BLOCK_MAX_COLUMNS], slopes[BLOCK_MAX_COLUMNS];
    float peaks[FLOAT_LANES]; /* the largest finite magnitudes that the block has stored in float16 */
    gemm_row rows[BLOCK_MAX_ROWS];
    union {
        struct {
            float input[TILE_ROWS][BLOCK_MAX_DEPTH + PANEL_COLUMNS];
            ptrdiff_t offsets[BLOCK_MAX_DEPTH], staged_offsets[BLOCK_MAX_DEPTH];
        } tiles;
        GLOBAL const uint8_t *sources[DEPTHWISE_MAX_TAPS * STRIP_PIXELS];
    } path;
} gemm_scratch;

/* The operands start at the block's batch and its first column. */
typedef struct gemm_block {
    const gemm_grid *grid;
    GLOBAL const gemm_tap *taps;
    gemm_scratch *scratch;
    GLOBAL const uint8_t *input, *weights, *residual;
    GLOBAL uint8_t *output;
    ptrdiff_t rows, columns;
    bool finds_filters; /* in the scratch, as the block before has prepared them */
} gemm_block;

ALWAYS_INLINE bool is_within(index_t at, index_t extent) {
    return (uint64_t)at < (uint64_t)extent;
}

ALWAYS_INLINE GLOBAL const uint8_t *row_of_zeros(const gemm_block *block) {
    return (GLOBAL const uint8_t *)(block->taps + block->grid->tap_count);
}

/* The row at `at` and those after it on the last axis, up to `most`. Returns how many. */
ALWAYS_INLINE ptrdiff_t locate_line(const gemm_grid *grid, const index_t *at, ptrdiff_t most,
                                    gemm_row *rows) {
    gemm_row row = {0};
    bool padded_line = false;
    UNROLLED
    for (int32_t i = 0; i < ROW_AXES; i++) {
        const gemm_row_axis *axis = &grid->shape.rows[i];
        const index_t corner = axis->first + at[i] * axis->step;
        row.input += (ptrdiff_t)(corner * axis->input_stride);
        row.output += (ptrdiff_t)(at[i] * axis->output_stride);
        row.residual += (ptrdiff_t)(at[i] * axis->residual_stride);
        if (i > 0)
            row.corner[i - 1] = corner;
        if (i > 0 && i < WINDOW_AXES)
            padded_line |= at[i] < grid->inside_begin[i - 1] || at[i] >= grid->inside_end[i - 1];
    }
    const gemm_row_axis last = grid->shape.rows[WINDOW_AXES];
    const index_t begin = grid->inside_begin[WINDOW_AXES - 1] - at[WINDOW_AXES];
    const index_t end = padded_line ? 0 : grid->inside_end[WINDOW_AXES - 1] - at[WINDOW_AXES];
    const ptrdiff_t count = (ptrdiff_t)LEAST(most, last.size - at[WINDOW_AXES]);
    for (ptrdiff_t i = 0; i < count; i++) {
        rows[i].input = row.input + (ptrdiff_t)(i * last.step * last.input_stride);
        rows[i].output = row.output + (ptrdiff_t)(i * last.output_stride);
        rows[i].residual = row.residual + (ptrdiff_t)(i * last.residual_stride);
        rows[i].reads_padding = false;
    }
    const bool is_patch = grid->output_height > 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        rows[i].corner[0] = row.corner[0];
        rows[i].corner[1] = row.corner[1];
        rows[i].corner[2] = row.corner[2] + i * last.step;
        rows[i].reads_padding = i < begin || i >= end;
        if (!is_patch && i + 1 >= begin && i + 1 < end)
            i = (ptrdiff_t)LEAST(end, count) - 1;
    }
    return count;
}

/* The last row is repeated to fill its tile, which then stores the same values twice. */
NEVER_INLINE void locate_rows(const gemm_grid *grid, index_t first, ptrdiff_t count, gemm_row *rows) {
    index_t at[ROW_AXES];
    for (int32_t i = ROW_AXES - 1; i >= 0; i--) {
        at[i] = first % grid->shape.rows[i].size;
        first /= grid->shape.rows[i].size;
    }
    for (ptrdiff_t done = 0; done < count;) {
        done += locate_line(grid, at, count - done, rows + done);
        at[WINDOW_AXES] = 0;
        for (int32_t i = WINDOW_AXES - 1; i >= 0 && ++at[i] == grid->shape.rows[i].size; i--)
            at[i] = 0;
    }
    for (ptrdiff_t i = count; i % TILE_ROWS != 0; i++)
        rows[i] = rows[count - 1];
}

/* One value for each column: the operand's if it is present, else `otherwise`. */
NEVER_INLINE void stage_columns(const gemm_block *block, GLOBAL const uint8_t *from, ptrdiff_t stride,
                                bool present, float otherwise, float *to) {
    for (ptrdiff_t i = 0; i < block->columns; i += FLOAT_LANES)
        scratch_store(to + i, present ? load_lanes(from + i * stride, stride, block->columns - i,
                                                   IS_FLOAT16(block->grid))
                                      : floats_splat(otherwise));
}

ALWAYS_INLINE index_t part_start(index_t size, index_t grain, index_t part, index_t parts) {
    return LEAST((size + grain - 1) / grain * part / parts * grain, size);
}

ALWAYS_INLINE gemm_block open_block(const gemm_grid *grid, GLOBAL const gemm_batch *batches,
                                    GLOBAL uint8_t *const *operands, index_t index, gemm_scratch *scratch) {
    const index_t per_batch = grid->row_blocks * grid->column_blocks;
    const index_t within = index % per_batch;
    const index_t down = grid->columns_outermost ? within % grid->row_blocks : within / grid->column_blocks;
    const index_t across = grid->columns_outermost ? within / grid->row_blocks : within % grid->column_blocks;
    const index_t row = part_start(grid->row_count, grid->row_grain, down, grid->row_blocks);
    const index_t row_end = part_start(grid->row_count, grid->row_grain, down + 1, grid->row_blocks);
    const index_t column = part_start(grid->shape.columns, grid->column_grain, across, grid->column_blocks);
    const index_t column_end =
        part_start(grid->shape.columns, grid->column_grain, across + 1, grid->column_blocks);
    GLOBAL uint8_t *at[GEMM_OPERANDS];
    for (int32_t k = 0; k < GEMM_OPERANDS; k++)
        at[k] = operands[k] + (k == GEMM_WEIGHTS ? WEIGHT_COLUMN(grid->shape, column)
                               : k == GEMM_INPUT ? INPUT_COLUMN(grid->shape, column)
                                                 : column * grid->shape.column_strides[k]);
    index /= per_batch;
    for (index_t i = grid->batch_rank - 1; i >= 0; index /= batches[i--].size)
        for (int32_t k = 0; k < GEMM_OPERANDS; k++)
            at[k] += index % batches[i].size * batches[i].strides[k];

    const gemm_block block = {grid,
                              (GLOBAL const gemm_tap *)(batches + grid->batch_rank),
                              scratch,
                              at[GEMM_INPUT],
                              at[GEMM_WEIGHTS],
                              at[GEMM_RESIDUAL],
                              at[GEMM_OUTPUT],
                              (ptrdiff_t)(row_end - row),
                              (ptrdiff_t)(column_end - column),
                              false};
    scratch_store(scratch->peaks, floats_splat(0.0F));
    locate_rows(grid, grid->first_row + row, block.rows, scratch->rows);
    stage_columns(&block, at[GEMM_BIAS], (ptrdiff_t)grid->shape.column_strides[GEMM_BIAS],
                  grid->epilogue.has_bias, 0.0F, scratch->bias);
    stage_columns(&block, at[GEMM_SLOPES], (ptrdiff_t)grid->shape.column_strides[GEMM_SLOPES],
                  grid->epilogue.has_slopes, grid->epilogue.alpha, scratch->slopes);
    return block;
}

ALWAYS_INLINE bool block_has_overflowed(const gemm_block *block) {
    return IS_FLOAT16(block->grid) && floats_overflow_fp16(scratch_load(block->scratch->peaks));
}

/* `runs` says that all vectors are whole runs. */
ALWAYS_INLINE void epilogue_vectors(const gemm_block *block, const gemm_row *rows, ptrdiff_t count,
                                    const float *sums, ptrdiff_t begin, dlp_activation_kind activation,
                                    bool runs) {
    const gemm_grid *grid = block->grid;
    const gemm_epilogue epilogue = grid->epilogue;
    const bool is_float16 = IS_FLOAT16(grid);
    const ptrdiff_t row_stride = (ptrdiff_t)grid->block_columns;
    const ptrdiff_t output_stride = (ptrdiff_t)grid->shape.column_strides[GEMM_OUTPUT];
    const ptrdiff_t residual_stride = (ptrdiff_t)grid->shape.column_strides[GEMM_RESIDUAL];
    const ptrdiff_t end = block->columns;
    /* A last vector that is not full steps back over the one before. */
    const ptrdiff_t last = end - begin >= FLOAT_LANES ? end - FLOAT_LANES : begin;
    floats peaks = scratch_load(block->scratch->peaks);
    for (ptrdiff_t next = begin; next < end; next += FLOAT_LANES) {
        const ptrdiff_t at = LEAST(next, last);
        const floats bias = scratch_load(block->scratch->bias + at);
        const floats alpha = scratch_load(block->scratch->slopes + at);
        GLOBAL const uint8_t *residuals = block->residual + at * residual_stride;
        GLOBAL uint8_t *output = block->output + at * output_stride;
        for (ptrdiff_t r = 0; r < count; r++) {
            floats value =
                floats_fma(scratch_load(sums + r * row_stride + at), floats_splat(epilogue.sum_scale), bias);
            floats residual = floats_splat(0.0F);
            if (epilogue.residual_first || epilogue.residual_last) {
                GLOBAL const uint8_t *from = residuals + rows[r].residual;
                residual = floats_mul(runs ? load_run(from, is_float16)
                                           : load_lanes(from, residual_stride, end - at, is_float16),
                                      floats_splat(epilogue.residual_scale));
            }
            if (epilogue.residual_first)
                value = floats_add(value, residual);
            value = floats_activate(activation, value, alpha, floats_splat(epilogue.beta));
            if (epilogue.residual_last)
                value = floats_add(value, residual);
            if (is_float16)
                peaks = floats_raise_peaks(peaks, value);
            if (runs)
                store_run(output + rows[r].output, value, is_float16);
            else
                store_lanes(output + rows[r].output, output_stride, end - at, value, IS_FLOAT16(grid));
        }
    }
    scratch_store(block->scratch->peaks, peaks);
}

/* Any epilogue, from column `begin` on, for sums in memory whose rows lie block_columns apart. The common
 * activations get loops of their own. */
NEVER_INLINE void epilogue_rows(const gemm_block *block, const gemm_row *rows, ptrdiff_t count,
                                const float *sums, ptrdiff_t begin) {
    const dlp_activation_kind activation = ACTIVATION(block->grid);
    const bool runs = block->grid->output_runs && block->columns - begin >= FLOAT_LANES;
    if (runs && activation == DLP_SILU)
        epilogue_vectors(block, rows, count, sums, begin, DLP_SILU, true);
    else if (runs && activation == DLP_GELU)
        epilogue_vectors(block, rows, count, sums, begin, DLP_GELU, true);
    else if (runs && activation == DLP_HARD_SWISH)
        epilogue_vectors(block, rows, count, sums, begin, DLP_HARD_SWISH, true);
    else if (runs && activation == DLP_LEAKY_RELU)
        epilogue_vectors(block, rows, count, sums, begin, DLP_LEAKY_RELU, true);
    else if (runs && activation == DLP_CLIP)
        epilogue_vectors(block, rows, count, sums, begin, DLP_CLIP, true);
    else
        epilogue_vectors(block, rows, count, sums, begin, activation, false);
}

/* A tile is `height` rows of `width` vectors. Both are constants, so that its sums stay in registers.
 * EACH_SUM counts through them with r and v. */
#define TILE_SUMS (TILE_ROWS * TILE_VECTORS)
#define TWO_STRIPS ((ptrdiff_t)2 * TILE_ROWS)
#define EACH_SUM                                                                                             \
    UNROLLED for (ptrdiff_t r = 0; r < height; r++) UNROLLED for (ptrdiff_t v = 0; v < width; v++)

/* The usual epilogue, straight from the registers: bias, residual and a clip, on whole runs. */
ALWAYS_INLINE void epilogue_tile(const gemm_block *block, const gemm_row *rows, ptrdiff_t column,
                                 floats *sums, ptrdiff_t height, ptrdiff_t width, bool is_float16) {
    const ptrdiff_t bytes = is_float16 ? 2 : 4;
    const gemm_epilogue *epilogue = &block->grid->epilogue;
    const float *bias = block->scratch->bias + column;
    GLOBAL const uint8_t *residual = block->residual + bytes * column;
    GLOBAL uint8_t *output = block->output + bytes * column;
    EACH_SUM {
        sums[r * width + v] = floats_add(sums[r * width + v], scratch_load(bias + v * FLOAT_LANES));
    }
    if (epilogue->residual_first)
        EACH_SUM {
            sums[r * width + v] =
                floats_add(sums[r * width + v],
                           load_run(residual + rows[r].residual + bytes * v * FLOAT_LANES, is_float16));
        }
    const floats low = floats_splat(epilogue->alpha);
    const floats high = floats_splat(epilogue->beta);
    EACH_SUM {
        sums[r * width + v] = floats_activate(DLP_CLIP, sums[r * width + v], low, high);
    }
    if (epilogue->residual_last)
        EACH_SUM {
            sums[r * width + v] =
                floats_add(sums[r * width + v],
                           load_run(residual + rows[r].residual + bytes * v * FLOAT_LANES, is_float16));
        }
    EACH_SUM {
        store_run(output + rows[r].output + bytes * v * FLOAT_LANES, sums[r * width + v], is_float16);
    }
    if (is_float16) {
        floats peaks = scratch_load(block->scratch->peaks);
        EACH_SUM {
            peaks = floats_raise_peaks(peaks, sums[r * width + v]);
        }
        scratch_store(block->scratch->peaks, peaks);
    }
}

ALWAYS_INLINE void spill_tile(float *to, ptrdiff_t row_stride, const floats *sums, ptrdiff_t height,
                              ptrdiff_t width) {
    EACH_SUM {
        scratch_store(to + r * row_stride + v * FLOAT_LANES, sums[r * width + v]);
    }
}

#endif
