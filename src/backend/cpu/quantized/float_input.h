/* Products of floats and quantised weights on a processor. A row or two meet the weights in registers, as
 * they come from memory. For more, a slice of the weights becomes floats in the scratch, for the usual tiles.
 */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_FLOAT_INPUT_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_FLOAT_INPUT_H

#include "backend/cpu/quantized/unpack.h"
#include "simd/gemm/tiles.h"

/* Enough separate sums to hide the latency of a multiply-add. */
#define GEMV_CHAINS ((4 + PANEL_VECTORS - 1) / PANEL_VECTORS)
#define PREFETCH_BYTES 1024
#define EACH_PANEL_VECTOR UNROLLED for (ptrdiff_t v = 0; v < PANEL_VECTORS; v++)

/* A value is masked where it lies in its half of the word, so it is unsigned and a power of two too large.
 * This divides the input by that power. It also sums each block of it, for the zero points. */
NEVER_INLINE void prepare_input(const weight_format *format, ptrdiff_t lines, float *input,
                                float *block_sums) {
    typedef float quad __attribute__((vector_size(16), aligned(4)));
    const quad powers =
        format->bits == 4 ? (quad){1, 0x1p-4F, 0x1p-8F, 0x1p-12F} : (quad){1, 0x1p-8F, 1, 0x1p-8F};
    for (quad *at = (quad *)input; lines > 0; lines -= format->block_lines) {
        quad sum = {0};
        for (const quad *end = at + LEAST(lines, format->block_lines) * (format->bits == 4 ? 2 : 1); at < end;
             at++) {
            sum += *at;
            *at *= powers;
        }
        *block_sums++ = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }
}

ALWAYS_INLINE void multiply_line(const uint8_t *line, const float *input, int32_t bits,
                                 floats sums[GEMV_CHAINS][PANEL_VECTORS]) {
    const int32_t per_half = 16 / bits;
    uints raised[PANEL_VECTORS];
    EACH_PANEL_VECTOR raised[v] =
        (uints)line_vector(line, v * FLOAT_LANES) ^ (bits == 4 ? 0x88888888U : 0x80808080U);
    UNROLLED
    for (int32_t i = 0, end = WORD_VALUES(bits); i < end; i++)
        EACH_PANEL_VECTOR {
            raised[v] >>= i == per_half ? 16 : 0;
            const uints values = raised[v] & ((1U << bits) - 1) << i % per_half * bits;
            sums[i % GEMV_CHAINS][v] =
                floats_fma(floats_from_ints((ints)values), floats_splat(input[i]), sums[i % GEMV_CHAINS][v]);
            keep_in_register(sums[i % GEMV_CHAINS][v]);
        }
}

ALWAYS_INLINE void multiply_panel(const weight_format *format, const uint8_t *at, const float *input,
                                  const float *block_sums, ptrdiff_t lines, float *to, int32_t bits) {
    floats totals[PANEL_VECTORS];
    EACH_PANEL_VECTOR totals[v] = floats_splat(0.0F);
    for (; lines > 0; lines -= format->block_lines, block_sums++) {
        const uint8_t *header = at;
        floats sums[GEMV_CHAINS][PANEL_VECTORS];
        EACH_PANEL_VECTOR {
            const ints zero_points =
                format->has_zero_points ? header_zero_points(header, v * FLOAT_LANES) : ints_splat(0);
            sums[0][v] = floats_mul(floats_from_ints(ints_splat(-(1 << (bits - 1))) - zero_points),
                                    floats_splat(*block_sums));
            UNROLLED
            for (ptrdiff_t i = 1; i < GEMV_CHAINS; i++)
                sums[i][v] = floats_splat(0.0F);
        }
        __builtin_prefetch(at + PREFETCH_BYTES);
        at += format->header_bytes;
        for (const uint8_t *end = at + LEAST(lines, format->block_lines) * LINE_BYTES; at < end;
             at += LINE_BYTES, input += WORD_VALUES(bits)) {
            __builtin_prefetch(at + PREFETCH_BYTES);
            multiply_line(at, input, bits, sums);
        }
        EACH_PANEL_VECTOR {
            UNROLLED
            for (ptrdiff_t i = 1; i < GEMV_CHAINS; i++)
                sums[0][v] = floats_add(sums[0][v], sums[i][v]);
            totals[v] =
                floats_fma(sums[0][v], floats_load((const float *)header + v * FLOAT_LANES), totals[v]);
        }
    }
    EACH_PANEL_VECTOR floats_store(to + v * FLOAT_LANES, totals[v]);
}

ALWAYS_INLINE void quantized_gemv_block(const gemm_block *block, weight_format format) {
    const gemm_grid *grid = block->grid;
    gemm_scratch *scratch = block->scratch;
    const ptrdiff_t depth = (ptrdiff_t)grid->shape.channels;
    const ptrdiff_t lines = (ptrdiff_t)ceil_div(depth, WORD_VALUES(format.bits));
    float *input = scratch->weights;
    float *block_sums = scratch->sums + BLOCK_MAX_COLUMNS;
    for (ptrdiff_t r = 0; r < block->rows; r++) {
        stage_run(block->input + scratch->rows[r].input, (ptrdiff_t)grid->shape.input_channel_stride, depth,
                  input, IS_FLOAT16(grid));
        memset(input + depth, 0, WORD_VALUES(4) * sizeof(float));
        prepare_input(&format, lines, input, block_sums);
        for (ptrdiff_t column = 0; column < block->columns; column += PANEL_COLUMNS) {
            const uint8_t *panel = block->weights + column / PANEL_COLUMNS * grid->shape.panel_stride;
            if (format.bits == 4)
                multiply_panel(&format, panel, input, block_sums, lines, scratch->sums + column, 4);
            else
                multiply_panel(&format, panel, input, block_sums, lines, scratch->sums + column, 8);
        }
        epilogue_rows(block, scratch->rows + r, 1, scratch->sums, 0);
    }
}

/* Lines of one panel, from line `first` on. */
ALWAYS_INLINE void dequantize_lines(const weight_format *format, const uint8_t *panel, ptrdiff_t first,
                                    ptrdiff_t count, float *to, int32_t bits) {
    const uint8_t *header = panel + first / format->block_lines * BLOCK_BYTES(*format);
    for (ptrdiff_t line = first % format->block_lines; count > 0; line = 0, header += BLOCK_BYTES(*format))
        for (; line < format->block_lines && count > 0;
             line++, count--, to += (ptrdiff_t)WORD_VALUES(bits) * PANEL_COLUMNS)
            for (ptrdiff_t lane = 0; lane < PANEL_COLUMNS; lane += FLOAT_LANES) {
                const ints words = line_vector(header + format->header_bytes + line * LINE_BYTES, lane);
                const ints zero_points =
                    format->has_zero_points ? header_zero_points(header, lane) : ints_splat(0);
                const floats scales = floats_load((const float *)header + lane);
                UNROLLED
                for (ptrdiff_t i = 0, end = WORD_VALUES(bits); i < end; i++)
                    floats_store(
                        to + i * PANEL_COLUMNS + lane,
                        floats_mul(floats_from_ints(unpack_values(words, i, bits) - zero_points), scales));
            }
}

/* The block's depth is whole words. */
ALWAYS_INLINE void quantized_tiles_block(const gemm_block *block, weight_format format) {
    const gemm_grid *grid = block->grid;
    const index_t depth = grid->shape.channels;
    const ptrdiff_t per_word = WORD_VALUES(format.bits);
    for (index_t start = 0; start == 0 || start < depth; start += grid->block_depth) {
        const depth_slice slice = {.first_channel = start,
                                   .depth = (ptrdiff_t)LEAST(grid->block_depth, depth - start),
                                   .is_first = start == 0,
                                   .is_last = start + grid->block_depth >= depth,
                                   .weights = block->scratch->weights,
                                   .weight_step = PANEL_COLUMNS,
                                   .panel_step = (ptrdiff_t)(grid->block_depth + 1) * PANEL_COLUMNS};
        const ptrdiff_t lines = (slice.depth + per_word - 1) / per_word;
        list_offsets(block, &slice);
        for (ptrdiff_t panel = 0; lines > 0 && panel * PANEL_COLUMNS < block->columns; panel++) {
            const uint8_t *from = block->weights + panel * grid->shape.panel_stride;
            float *to = block->scratch->weights + panel * slice.panel_step;
            if (format.bits == 4)
                dequantize_lines(&format, from, (ptrdiff_t)start / per_word, lines, to, 4);
            else
                dequantize_lines(&format, from, (ptrdiff_t)start / per_word, lines, to, 8);
        }
        multiply_slice(block, &slice);
    }
}

#endif
