/* How an integer block's sums become outputs. The steps are those of primitive/quantized_types.h. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_EPILOGUE_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_EPILOGUE_H

#include "backend/cpu/quantized/integer_block.h"
#include "backend/cpu/quantized/tile.h"
#include "backend/cpu/short_copy.h"

/* Whether whole panels of an operand's row can be read or written where they lie. */
ALWAYS_INLINE bool lies_in_runs(const integer_block *block, int32_t operand, int32_t type) {
    return block->width == block->block.columns &&
           block->block.grid->shape.column_strides[operand] == bytes_of(type);
}

/* The output's own rows, if they are runs and evenly spaced, and else `otherwise`. */
NEVER_INLINE pitched_rows output_rows_or(const integer_block *block, const gemm_row *rows, ptrdiff_t count,
                                         pitched_rows otherwise) {
    if (!lies_in_runs(block, GEMM_OUTPUT, block->work->steps.output_type))
        return otherwise;
    const ptrdiff_t pitch = count > 1 ? rows[1].output - rows[0].output : 0;
    for (ptrdiff_t r = 2; r < count; r++)
        if (rows[r].output - rows[r - 1].output != pitch)
            return otherwise;
    return (pitched_rows){block->block.output + rows[0].output, pitch};
}

/* Where these rows' finished sums should go. */
ALWAYS_INLINE integer_result aim_result(const integer_block *block, const gemm_row *rows, ptrdiff_t count) {
    integer_result result = {block->levels, block->scratch->sums};
    if (levels_are_output(&block->work->steps))
        result.levels.to = output_rows_or(block, rows, count, result.levels.to);
    return result;
}

ALWAYS_INLINE float *row_of(pitched_rows values, ptrdiff_t r) {
    return (float *)(values.first + r * values.pitch);
}

/* Steps 2 to 5. */
ALWAYS_INLINE void make_floats(const integer_block *block, ptrdiff_t count, pitched_rows values) {
    const integer_scratch *scratch = block->scratch;
    const integer_epilogue steps = block->work->steps;
    const float *table = block->work->table;
    const ptrdiff_t width = block->width;
    for (ptrdiff_t r = 0; r < count; r++) {
        const uint8_t *levels = scratch->levels + r * width;
        float *to = row_of(values, r);
        if (steps.has_table)
            for (ptrdiff_t at = 0; at < width; at += BYTE_RUN) {
                UNROLLED
                for (ptrdiff_t i = 0; i < BYTE_RUN; i++)
                    to[at + i] = table[levels[at + i]];
            }
        else if (steps.rounds_sums)
            for (ptrdiff_t at = 0; at < width; at += FLOAT_LANES)
                floats_store(to + at, floats_mul(floats_from_ints(ints_load_u8(levels + at) +
                                                                  (int32_t)steps.least_level),
                                                 floats_splat(steps.sum_step)));
        else
            for (ptrdiff_t at = 0; at < width; at += FLOAT_LANES)
                floats_store(
                    to + at,
                    floats_add(floats_mul(floats_from_ints(ints_load(scratch->sums + r * SUM_STRIDE + at)),
                                          floats_load(scratch->multipliers + at)),
                               floats_load(scratch->shifts + at)));
    }
}

NEVER_INLINE void add_residuals(const integer_block *block, const gemm_row *rows, ptrdiff_t count,
                                pitched_rows values) {
    const gemm_grid *grid = block->block.grid;
    const int32_t type = block->work->steps.residual_type;
    const ptrdiff_t width = block->width;
    const ptrdiff_t bytes = bytes_of(type);
    const uint8_t *residual = block->block.residual;
    uint8_t *copies = lies_in_runs(block, GEMM_RESIDUAL, type) ? NULL : block->scratch->residuals;
    for (ptrdiff_t r = 0; copies && r < count; r++)
        copy_strided(copies + r * width * bytes, bytes, residual + rows[r].residual,
                     (ptrdiff_t)grid->shape.column_strides[GEMM_RESIDUAL], block->block.columns, bytes);
    const floats origin = floats_splat(block->work->steps.residual_zero_point + (float)flip_of(type));
    const floats scale = floats_splat(grid->epilogue.residual_scale);
    for (ptrdiff_t r = 0; r < count; r++) {
        const uint8_t *from = copies ? copies + r * width * bytes : residual + rows[r].residual;
        float *to = row_of(values, r);
        for (ptrdiff_t at = 0; at < width; at += FLOAT_LANES) {
            const floats addend = type == HOLDS_FLOAT32
                                      ? floats_load((const float *)from + at)
                                      : floats_from_ints(levels_load(from + at, flip_of(type)));
            floats_store(to + at,
                         floats_add(floats_load(to + at), floats_mul(floats_sub(addend, origin), scale)));
        }
    }
}

/* Step 7, from the floats in the scratch. */
ALWAYS_INLINE void quantize_rows(const integer_block *block, ptrdiff_t count, pitched_rows to) {
    const level_range range = output_levels(&block->work->steps);
    const floats scale = floats_splat(block->work->steps.output_scale);
    const float *values = (const float *)block->scratch->sums;
    for (ptrdiff_t r = 0, width = block->width; r < count; r += VECTOR_PANELS)
        for (ptrdiff_t at = 0; at < width; at += PANEL_COLUMNS) {
            floats four[4];
            UNROLLED
            for (ptrdiff_t i = 0; i < 4; i++) {
                const float *row = values + LEAST(r + i / PANEL_VECTORS, count - 1) * SUM_STRIDE;
                four[i] =
                    in_steps(floats_load(row + at + i % PANEL_VECTORS * FLOAT_LANES), scale, ROUNDING_LIMIT);
            }
            store_levels(four, range, (pitched_rows){to.first + r * to.pitch + at, to.pitch}, count - r, 1);
        }
}

/* Steps 2 to 7, where the levels are not the output. Returns where the outputs are. */
NEVER_INLINE pitched_rows finish_as_floats(const integer_block *block, const gemm_row *rows,
                                           ptrdiff_t count) {
    const integer_work *work = block->work;
    const gemm_epilogue *epilogue = &block->block.grid->epilogue;
    integer_scratch *scratch = block->scratch;
    const bool stores_floats = work->steps.output_type == HOLDS_FLOAT32;
    const pitched_rows sums = {(uint8_t *)scratch->sums, sizeof(float) * SUM_STRIDE};
    const pitched_rows made = output_rows_or(
        block, rows, count, stores_floats ? sums : (pitched_rows){scratch->levels, block->width});
    const pitched_rows values = stores_floats ? made : sums;
    make_floats(block, count, values);
    if (epilogue->residual_first)
        add_residuals(block, rows, count, values);
    for (ptrdiff_t r = 0; work->activate && r < count; r++)
        work->activate(row_of(values, r), row_of(values, r), scratch->common.slopes, scratch->betas,
                       block->width);
    if (epilogue->residual_last)
        add_residuals(block, rows, count, values);
    if (!stores_floats)
        quantize_rows(block, count, made);
    return made;
}

/* Takes the rows from their result to the output. */
NEVER_INLINE void finish_rows(const integer_block *block, const integer_result *result, const gemm_row *rows,
                              ptrdiff_t count) {
    const integer_epilogue *steps = &block->work->steps;
    pitched_rows made = result->levels.to;
    if (steps->output_type == HOLDS_INT32)
        made = (pitched_rows){(uint8_t *)result->sums, sizeof(int32_t) * SUM_STRIDE};
    else if (!steps->stores_levels)
        made = finish_as_floats(block, rows, count);
    else if (steps->has_table)
        look_up_bytes(block->work->byte_table, made.first, count * block->width);
    uint8_t *output = block->block.output;
    if (made.first == output + rows[0].output)
        return;
    const ptrdiff_t bytes = bytes_of(steps->output_type);
    const ptrdiff_t stride = (ptrdiff_t)block->block.grid->shape.column_strides[GEMM_OUTPUT];
    const ptrdiff_t columns = block->block.columns;
    for (ptrdiff_t r = 0; r < count; r++, made.first += made.pitch)
        if (stride == bytes && columns * bytes >= (ptrdiff_t)sizeof(ints))
            copy_in_pieces(output + rows[r].output, made.first, columns * bytes, sizeof(ints));
        else
            copy_strided(output + rows[r].output, stride, made.first, bytes, columns, bytes);
}

#endif
