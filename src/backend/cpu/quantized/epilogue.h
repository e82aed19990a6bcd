/* One block of an integer GEMM on a processor: its columns' constants, and how its sums become outputs. The
 * steps are those of primitive/quantized_types.h. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_EPILOGUE_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_EPILOGUE_H

#include "backend/cpu/gemm_loops.h"
#include "backend/cpu/quantized/look_up.h"
#include "backend/cpu/quantized/tile.h"
#include "backend/cpu/short_copy.h"
#include "simd/gemm/block.h"

typedef struct integer_scratch {
    gemm_scratch common;
    _Alignas(64) uint8_t strip[2 * STRIP_BYTES];
    int32_t sums[MOST_STRIP_ROWS * SUM_STRIDE]; /* and then the floats that they become */
    uint8_t levels[MOST_STRIP_ROWS * BLOCK_MAX_COLUMNS + LOOK_UP_RUN]; /* its rows have no gaps */
    uint8_t residuals[4 * MOST_STRIP_ROWS * BLOCK_MAX_COLUMNS];        /* where they do not lie in runs */
    /* For each column. The offset has the int32 bias, and the input's zero point times the weights. */
    int32_t offsets[BLOCK_MAX_COLUMNS], zero_points[BLOCK_MAX_COLUMNS];
    float multipliers[BLOCK_MAX_COLUMNS], shifts[BLOCK_MAX_COLUMNS], betas[BLOCK_MAX_COLUMNS];
} integer_scratch;

typedef struct integer_block {
    gemm_block block;
    const integer_work *work;
    integer_scratch *scratch;
    ptrdiff_t width;   /* its columns, in whole panels */
    level_rows levels; /* those of step 3, in the scratch */
} integer_block;

ALWAYS_INLINE uint8_t flip_of(int32_t type) {
    return type == HOLDS_INT8 ? SIGN_FLIP : 0;
}

ALWAYS_INLINE ptrdiff_t bytes_of(int32_t type) {
    return type >= HOLDS_UINT8 ? 1 : 4;
}

ALWAYS_INLINE ints header_zero_points(const uint8_t *header, ptrdiff_t lane) {
    return levels_load(header + HEADER_ZERO_POINTS + lane, SIGN_FLIP) - SIGN_FLIP;
}

/* At most `limit` in size, and 0 for NaN. */
ALWAYS_INLINE floats in_steps(floats value, float step, float limit) {
    const floats quotient = floats_div(value, floats_splat(step));
    return (floats)((ints)floats_clamp(quotient, -limit, limit) & floats_equal(quotient, quotient));
}

ALWAYS_INLINE ints exceeds(floats value, float size) {
    return floats_less(floats_splat(size), (floats)((ints)value & INT32_MAX));
}

/* What the multiplier needs added to the input's bytes. */
ALWAYS_INLINE int32_t input_raise(const integer_work *work) {
    return flip_of(work->steps.input_type) - (work->multiplier->takes_signed ? SIGN_FLIP : 0);
}

ALWAYS_INLINE level_range output_levels(const integer_epilogue *steps) {
    const uint8_t flip = flip_of(steps->output_type);
    const int32_t origin = (int32_t)steps->output_zero_point + flip;
    return (level_range){origin, 0, UINT8_MAX, flip};
}

ALWAYS_INLINE bool levels_are_output(const integer_epilogue *steps) {
    return steps->stores_levels && !steps->has_table;
}

/* Levels that are not yet the output count from the least. */
ALWAYS_INLINE level_range sum_range(const integer_epilogue *steps) {
    const int32_t least = (int32_t)steps->least_level;
    const level_range whole =
        levels_are_output(steps) ? output_levels(steps) : (level_range){.origin = -least};
    return (level_range){whole.origin, (uint8_t)(least + whole.origin),
                         (uint8_t)((int32_t)steps->most_level + whole.origin), whole.flip};
}

/* `zero_point` is the input's, as the loop will see its bytes. */
NEVER_INLINE integer_block open_integers(const gemm_block *block, const integer_work *work,
                                         int32_t zero_point) {
    integer_scratch *scratch = (integer_scratch *)block->scratch;
    const integer_epilogue *steps = &work->steps;
    const ptrdiff_t width = (ptrdiff_t)round_up(block->columns, PANEL_COLUMNS);
    ints are_large = ints_splat(0);
    for (ptrdiff_t at = 0; at < width; at += FLOAT_LANES) {
        const uint8_t *header = block->weights + at / PANEL_COLUMNS * block->grid->shape.panel_stride;
        const ptrdiff_t lane = at % PANEL_COLUMNS;
        const ints bias = at < block->columns ? ints_load(block->scratch->bias + at) : ints_splat(0);
        const ints whole_bias = steps->bias_type == HOLDS_INT32 ? bias : ints_splat(0);
        const uints sums = (uints)ints_load(header + HEADER_SUMS + 4 * lane);
        floats multiplier =
            floats_mul(floats_splat(work->sum_scale), floats_load((const float *)header + lane));
        floats shift = (floats)(bias ^ whole_bias);
        if (steps->rounds_sums) {
            multiplier = in_steps(multiplier, steps->sum_step, LARGEST_MULTIPLIER);
            shift = in_steps(shift, steps->sum_step, LARGEST_MULTIPLIER);
        }
        are_large |= exceeds(multiplier, ROUNDING_LIMIT / 0x1p32F) | exceeds(shift, ROUNDING_LIMIT / 2);
        ints_store(scratch->offsets + at, (ints)((uints)whole_bias - sums * (uint32_t)zero_point));
        ints_store(scratch->zero_points + at, header_zero_points(header, lane));
        floats_store(scratch->multipliers + at, multiplier);
        floats_store(scratch->shifts + at, shift);
        floats_store(scratch->betas + at, floats_splat(block->grid->epilogue.beta));
    }
    /* A depthwise loop leaves the rest of its last panel alone, and a table is read for that too. */
    for (ptrdiff_t r = 0; steps->has_table && width > block->columns && r < MOST_STRIP_ROWS; r++) {
        memset(scratch->sums + r * SUM_STRIDE + width - PANEL_COLUMNS, 0, PANEL_COLUMNS * sizeof(int32_t));
        memset(scratch->levels + (r + 1) * width - PANEL_COLUMNS, 0, PANEL_COLUMNS);
    }
    const bool has_shifts = block->grid->epilogue.has_bias && steps->bias_type != HOLDS_INT32;
    return (integer_block){*block,
                           work,
                           scratch,
                           width,
                           {{steps->rounds_sums ? scratch->levels : NULL, width},
                            scratch->multipliers,
                            has_shifts ? scratch->shifts : NULL,
                            floats_sum(floats_from_ints(are_large)) != 0,
                            sum_range(steps)}};
}

/* Whether whole panels of an operand's row can be read or written where they lie. */
ALWAYS_INLINE bool lies_in_runs(const integer_block *block, int32_t operand, int32_t type) {
    return block->width == block->block.columns &&
           block->block.grid->shape.column_strides[operand] == bytes_of(type);
}

/* The output's own rows, if they are runs and evenly spaced. */
NEVER_INLINE even_rows output_or(const integer_block *block, const gemm_row *rows, ptrdiff_t count,
                                 even_rows otherwise) {
    if (!lies_in_runs(block, GEMM_OUTPUT, block->work->steps.output_type))
        return otherwise;
    const ptrdiff_t pitch = count > 1 ? rows[1].output - rows[0].output : 0;
    for (ptrdiff_t r = 2; r < count; r++)
        if (rows[r].output - rows[r - 1].output != pitch)
            return otherwise;
    return (even_rows){block->block.output + rows[0].output, pitch};
}

/* Where these rows' finished sums should go. */
ALWAYS_INLINE integer_result aim_result(const integer_block *block, const gemm_row *rows, ptrdiff_t count) {
    integer_result result = {block->levels, block->scratch->sums};
    if (levels_are_output(&block->work->steps))
        result.levels.to = output_or(block, rows, count, result.levels.to);
    return result;
}

ALWAYS_INLINE float *row_of(even_rows values, ptrdiff_t r) {
    return (float *)(values.first + r * values.pitch);
}

/* Steps 2 to 5. */
ALWAYS_INLINE void make_floats(const integer_block *block, ptrdiff_t count, even_rows values) {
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
                                even_rows values) {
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
ALWAYS_INLINE void quantize_rows(const integer_block *block, ptrdiff_t count, even_rows to) {
    const level_range range = output_levels(&block->work->steps);
    const float scale = block->work->steps.output_scale;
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
            store_levels(four, range, (even_rows){to.first + r * to.pitch + at, to.pitch}, count - r, 1);
        }
}

/* Steps 2 to 7, where the levels are not the output. Returns where the outputs are. */
NEVER_INLINE even_rows finish_as_floats(const integer_block *block, const gemm_row *rows, ptrdiff_t count) {
    const integer_work *work = block->work;
    const gemm_epilogue *epilogue = &block->block.grid->epilogue;
    integer_scratch *scratch = block->scratch;
    const bool stores_floats = work->steps.output_type == HOLDS_FLOAT32;
    const even_rows sums = {(uint8_t *)scratch->sums, sizeof(float) * SUM_STRIDE};
    const even_rows made =
        output_or(block, rows, count, stores_floats ? sums : (even_rows){scratch->levels, block->width});
    const even_rows values = stores_floats ? made : sums;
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
    even_rows made = result->levels.to;
    if (steps->output_type == HOLDS_INT32)
        made = (even_rows){(uint8_t *)result->sums, sizeof(int32_t) * SUM_STRIDE};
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
