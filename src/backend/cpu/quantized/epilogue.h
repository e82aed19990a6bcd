/* One block of an integer GEMM on a processor: its columns' constants, and how its sums become outputs. The
 * steps are those of primitive/quantized_types.h. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_EPILOGUE_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_EPILOGUE_H

#include "backend/cpu/gemm_loops.h"
#include "backend/cpu/quantized/look_up.h"
#include "backend/cpu/quantized/tile_loop.h"
#include "backend/cpu/short_copy.h"
#include "simd/c/bytes.h"
#include "simd/gemm/block.h"

typedef struct integer_scratch {
    gemm_scratch common;
    _Alignas(64) uint8_t strip[2 * STRIP_BYTES];
    int32_t sums[INTEGER_ROWS * SUM_STRIDE];
    uint8_t levels[INTEGER_ROWS * BLOCK_MAX_COLUMNS + LOOK_UP_RUN]; /* its rows have no gaps */
    /* For each column. The offset has the int32 bias, and the input's zero point times the weights. */
    int32_t offsets[BLOCK_MAX_COLUMNS], zero_points[BLOCK_MAX_COLUMNS];
    float multipliers[BLOCK_MAX_COLUMNS], shifts[BLOCK_MAX_COLUMNS], betas[BLOCK_MAX_COLUMNS];
    /* One row on its way, and one that cannot be read or written where it lies. */
    float values[BLOCK_MAX_COLUMNS];
    uint8_t line[4 * BLOCK_MAX_COLUMNS];
} integer_scratch;

typedef struct integer_block {
    gemm_block block;
    const integer_work *work;
    integer_scratch *scratch;
    ptrdiff_t width; /* its columns, in whole panels */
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

ALWAYS_INLINE floats in_steps(floats value, float step) {
    const floats quotient = floats_div(value, floats_splat(step));
    return (floats)((ints)floats_clamp(quotient, -LARGEST_MULTIPLIER, LARGEST_MULTIPLIER) &
                    floats_equal(quotient, quotient));
}

/* `zero_point` is the input's, as the loop will see its bytes. */
NEVER_INLINE integer_block open_integers(const gemm_block *block, const integer_work *work,
                                         int32_t zero_point) {
    integer_scratch *scratch = (integer_scratch *)block->scratch;
    const integer_epilogue *steps = &work->steps;
    const ptrdiff_t width = (ptrdiff_t)round_up(block->columns, PANEL_COLUMNS);
    for (ptrdiff_t at = 0; at < width; at += FLOAT_LANES) {
        const uint8_t *header = block->weights + at / PANEL_COLUMNS * block->grid->shape.panel_stride;
        const ptrdiff_t lane = at % PANEL_COLUMNS;
        const ints bias = at < block->columns ? ints_load(block->scratch->bias + at) : ints_splat(0);
        const ints whole_bias = steps->bias_type == HOLDS_INT32 ? bias : ints_splat(0);
        const uints sums = (uints)ints_load(header + HEADER_SUMS + 4 * lane);
        const floats multiplier =
            floats_mul(floats_splat(work->sum_scale), floats_load((const float *)header + lane));
        const floats shift = (floats)(bias ^ whole_bias);
        ints_store(scratch->offsets + at, (ints)((uints)whole_bias - sums * (uint32_t)zero_point));
        ints_store(scratch->zero_points + at, header_zero_points(header, lane));
        floats_store(scratch->multipliers + at,
                     steps->rounds_sums ? in_steps(multiplier, steps->sum_step) : multiplier);
        floats_store(scratch->shifts + at, steps->rounds_sums ? in_steps(shift, steps->sum_step) : shift);
        floats_store(scratch->betas + at, floats_splat(block->grid->epilogue.beta));
    }
    return (integer_block){*block, work, scratch, width};
}

ALWAYS_INLINE floats scaled_sums(const int32_t *sums, floats multipliers, floats shifts) {
    return floats_add(floats_mul(floats_from_ints(ints_load(sums)), multipliers), shifts);
}

/* Writes each sum's level plus `origin`, which makes it 0 to 255, and flips it. A row goes `offsets` from
 * `to`, or without those straight after the one before. */
ALWAYS_INLINE void round_rows(const integer_block *block, const gemm_row *offsets, ptrdiff_t count,
                              int32_t origin, uint8_t flip, uint8_t *to) {
    const integer_scratch *scratch = block->scratch;
    const floats least = floats_splat(block->work->steps.least_level);
    const floats most = floats_splat(block->work->steps.most_level);
    for (ptrdiff_t at = 0, width = block->width; at < width; at += BYTE_RUN) {
        floats multipliers[RUN_VECTORS];
        floats shifts[RUN_VECTORS];
        UNROLL_RUN
        for (ptrdiff_t v = 0; v < RUN_VECTORS; v++) {
            multipliers[v] = floats_load(scratch->multipliers + at + v * FLOAT_LANES);
            shifts[v] = floats_load(scratch->shifts + at + v * FLOAT_LANES);
        }
        _Pragma("GCC unroll 2") for (ptrdiff_t r = 0; r < count; r++) {
            ints levels[RUN_VECTORS];
            UNROLL_RUN
            for (ptrdiff_t v = 0; v < RUN_VECTORS; v++) {
                const floats value = scaled_sums(scratch->sums + r * SUM_STRIDE + at + v * FLOAT_LANES,
                                                 multipliers[v], shifts[v]);
                levels[v] = floats_round(floats_min(floats_max(value, least), most)) + origin;
            }
            ints_store_u8(to + (offsets ? offsets[r].output : r * width) + at, levels, flip);
        }
    }
}

ALWAYS_INLINE void scale_row(const integer_block *block, const int32_t *sums, float *to) {
    const integer_scratch *scratch = block->scratch;
    const integer_epilogue steps = block->work->steps;
    for (ptrdiff_t at = 0, width = block->width; at < width; at += FLOAT_LANES) {
        floats value =
            scaled_sums(sums + at, floats_load(scratch->multipliers + at), floats_load(scratch->shifts + at));
        if (steps.rounds_sums)
            value = floats_mul(
                floats_from_ints(floats_round(floats_clamp(value, steps.least_level, steps.most_level))),
                floats_splat(steps.sum_step));
        floats_store(to + at, value);
    }
}

/* Whether whole panels of an operand's row can be read or written where they lie. */
ALWAYS_INLINE bool lies_in_runs(const integer_block *block, int32_t operand, int32_t type) {
    return block->width == block->block.columns &&
           block->block.grid->shape.column_strides[operand] == bytes_of(type);
}

ALWAYS_INLINE void add_residual(const integer_block *block, const gemm_row *row, float *values) {
    const gemm_grid *grid = block->block.grid;
    const int32_t type = block->work->steps.residual_type;
    const uint8_t *from = block->block.residual + row->residual;
    if (!lies_in_runs(block, GEMM_RESIDUAL, type)) {
        copy_strided(block->scratch->line, bytes_of(type), from,
                     (ptrdiff_t)grid->shape.column_strides[GEMM_RESIDUAL], block->block.columns,
                     bytes_of(type));
        from = block->scratch->line;
    }
    const floats origin = floats_splat(block->work->steps.residual_zero_point + (float)flip_of(type));
    const floats scale = floats_splat(grid->epilogue.residual_scale);
    for (ptrdiff_t at = 0, width = block->width; at < width; at += FLOAT_LANES) {
        const floats residual = type == HOLDS_FLOAT32
                                    ? floats_load((const float *)from + at)
                                    : floats_from_ints(levels_load(from + at, flip_of(type)));
        floats_store(values + at,
                     floats_add(floats_load(values + at), floats_mul(floats_sub(residual, origin), scale)));
    }
}

ALWAYS_INLINE void quantize_row(const integer_block *block, const float *values, uint8_t *to) {
    const integer_epilogue *steps = &block->work->steps;
    const uint8_t flip = flip_of(steps->output_type);
    const int32_t origin = (int32_t)steps->output_zero_point + flip;
    const floats scale = floats_splat(steps->output_scale);
    for (ptrdiff_t at = 0, width = block->width; at < width; at += BYTE_RUN) {
        ints levels[RUN_VECTORS];
        UNROLL_RUN
        for (ptrdiff_t v = 0; v < RUN_VECTORS; v++)
            levels[v] = steps_of(floats_load(values + at + v * FLOAT_LANES), scale) + origin;
        ints_store_u8(to + at, levels, flip);
    }
}

/* Steps 2 to 7, where the levels are not the output. */
NEVER_INLINE void finish_as_floats(const integer_block *block, const gemm_row *row, ptrdiff_t r,
                                   uint8_t *to) {
    const integer_work *work = block->work;
    const gemm_epilogue *epilogue = &block->block.grid->epilogue;
    integer_scratch *scratch = block->scratch;
    const bool stores_floats = work->steps.output_type == HOLDS_FLOAT32;
    float *values = stores_floats && to != scratch->line ? (float *)to : scratch->values;
    if (work->steps.has_table) {
        const uint8_t *levels = scratch->levels + r * block->width;
        const float *table = work->table;
        for (ptrdiff_t at = 0, width = block->width; at < width; at += BYTE_RUN) {
            UNROLLED
            for (ptrdiff_t i = 0; i < BYTE_RUN; i++)
                values[at + i] = table[levels[at + i]];
        }
    } else {
        scale_row(block, scratch->sums + r * SUM_STRIDE, values);
    }
    if (epilogue->residual_first)
        add_residual(block, row, values);
    if (work->activate)
        work->activate(values, values, scratch->common.slopes, scratch->betas, block->width);
    if (epilogue->residual_last)
        add_residual(block, row, values);
    if (!stores_floats)
        quantize_row(block, values, to);
    else if (to == scratch->line)
        memcpy(to, values, 4 * (size_t)block->width);
}

/* The sums are in the scratch, and have had their offsets added. */
NEVER_INLINE void finish_rows(const integer_block *block, const gemm_row *rows, ptrdiff_t count) {
    const integer_epilogue steps = block->work->steps;
    const bool in_place = lies_in_runs(block, GEMM_OUTPUT, steps.output_type);
    const uint8_t flip = steps.has_table ? 0 : flip_of(steps.output_type);
    const int32_t origin =
        steps.has_table ? -(int32_t)steps.least_level : (int32_t)steps.output_zero_point + flip;
    integer_scratch *scratch = block->scratch;
    if (steps.stores_levels && !steps.has_table && in_place) {
        round_rows(block, rows, count, origin, flip, block->block.output);
        return;
    }
    if (steps.stores_levels || steps.has_table)
        round_rows(block, NULL, count, origin, flip, scratch->levels);
    if (steps.stores_levels && steps.has_table)
        look_up_bytes(block->work->byte_table, scratch->levels, count * block->width);
    const ptrdiff_t bytes = bytes_of(steps.output_type);
    const ptrdiff_t stride = (ptrdiff_t)block->block.grid->shape.column_strides[GEMM_OUTPUT];
    for (ptrdiff_t r = 0, width = block->width, columns = block->block.columns; r < count; r++) {
        uint8_t *output = block->block.output + rows[r].output;
        const uint8_t *made = steps.stores_levels ? scratch->levels + r * width
                                                  : (const uint8_t *)(scratch->sums + r * SUM_STRIDE);
        if (!steps.stores_levels && steps.output_type != HOLDS_INT32) {
            finish_as_floats(block, &rows[r], r, in_place ? output : scratch->line);
            made = in_place ? NULL : scratch->line;
        }
        if (made && stride == bytes && columns >= BYTE_RUN)
            copy_in_pieces(output, made, columns * bytes, BYTE_RUN);
        else if (made)
            copy_strided(output, stride, made, bytes, columns, bytes);
    }
}

#endif
