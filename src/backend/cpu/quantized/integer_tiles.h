/* The main loop of integer products and convolutions on a processor. Each strip of rows is copied into the
 * scratch, a slice of its depth at a time, with the zero point for its padding. A multiplier then takes it
 * across the block's weights, which stay in the second-level cache. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_INTEGER_TILES_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_INTEGER_TILES_H

#include "backend/cpu/quantized/epilogue.h"
#include "backend/cpu/quantized/shorts.h"
#include "simd/gemm/tiles.h"

/* What a strip may take of the first-level cache. */
#define CACHED_STRIP_BYTES (16 << 10)

typedef uint64_t long_pair __attribute__((vector_size(16)));

/* `bytes` is a constant: those of a vector, or 16, 8, 4 or 1. `flips` has the same flip in each byte. */
ALWAYS_INLINE void flip_piece(uint8_t *to, const uint8_t *from, ptrdiff_t bytes, uint64_t flips) {
    if (bytes == sizeof(ints)) {
        ints_store(to, ints_load(from) ^ (int32_t)(uint32_t)flips);
    } else if (bytes == sizeof(long_pair)) {
        long_pair piece;
        memcpy(&piece, from, sizeof piece);
        piece ^= flips;
        memcpy(to, &piece, sizeof piece);
    } else {
        uint64_t piece = 0;
        memcpy(&piece, from, (size_t)bytes);
        piece ^= flips;
        memcpy(to, &piece, (size_t)bytes);
    }
}

/* A run of each row. `piece` is no more than its length, and the last one moves back to end with it. */
ALWAYS_INLINE void stage_runs(const uint8_t *from, const gemm_row *rows, ptrdiff_t count, ptrdiff_t length,
                              uint8_t *to, uint64_t flips, ptrdiff_t piece) {
    const ptrdiff_t last = length - piece;
    for (const gemm_row *row = rows; row < rows + count; row++, to += STRIP_STRIDE) {
        const uint8_t *run = from + row->input;
        for (ptrdiff_t at = 0; at < last; at += piece)
            flip_piece(to + at, run + at, piece, flips);
        flip_piece(to + last, run + last, piece, flips);
    }
}

/* For rows that read no padding, and whose channels lie side by side. So may the taps of a line. */
ALWAYS_INLINE void stage_inner_rows(const gemm_block *block, const depth_slice *slice, const gemm_row *rows,
                                    ptrdiff_t count, uint8_t flip, uint8_t *to) {
    const uint64_t flips = flip * UINT64_C(0x0101010101010101);
    const gemm_shape *shape = &block->grid->shape;
    const gemm_row_axis *last = &shape->rows[WINDOW_AXES];
    const ptrdiff_t taps = last->dilation * last->input_stride == shape->channels ? (ptrdiff_t)last->taps : 1;
    const ptrdiff_t earlier_taps = slice->first_tap > 0 ? (ptrdiff_t)slice->first_tap % taps : 0;
    const gemm_tap *tap = block->taps + (slice->first_tap - earlier_taps);
    ptrdiff_t skipped = (ptrdiff_t)(earlier_taps * shape->channels + slice->first_channel);
    for (ptrdiff_t left = slice->depth; left > 0; tap += taps, skipped = 0) {
        const ptrdiff_t length = (ptrdiff_t)LEAST(left, taps * shape->channels - skipped);
        const uint8_t *from = block->input + (tap->input + skipped);
        if (length >= (ptrdiff_t)sizeof(ints))
            stage_runs(from, rows, count, length, to, flips, sizeof(ints));
        else if (length >= 16)
            stage_runs(from, rows, count, length, to, flips, 16);
        else if (length >= 8)
            stage_runs(from, rows, count, length, to, flips, 8);
        else if (length >= 4)
            stage_runs(from, rows, count, length, to, flips, 4);
        else
            stage_runs(from, rows, count, length, to, flips, 1);
        to += length;
        left -= length;
    }
}

NEVER_INLINE void stage_any_row(const gemm_block *block, const depth_slice *slice, const gemm_row *row,
                                uint8_t padding, uint8_t flip, uint8_t *to) {
    const ptrdiff_t stride = (ptrdiff_t)block->grid->shape.input_channel_stride;
    const ints filler = ints_splat((int32_t)(padding * 0x01010101U));
    EACH_RUN(run) {
        if (!row->reads_padding || tap_is_inside(block->grid, row, run.tap))
            copy_strided(to + run.start, 1,
                         block->input + (row->input + run.tap->input + run.channel * stride), stride,
                         run.length, 1);
        else
            for (ptrdiff_t i = 0; i < run.length; i += (ptrdiff_t)sizeof(ints))
                ints_store(to + run.start + i, filler);
    }
    for (ptrdiff_t at = 0; flip && at < slice->depth; at += (ptrdiff_t)sizeof(ints))
        flip_piece(to + at, to + at, sizeof(ints), 0x80808080U);
}

NEVER_INLINE void stage_bytes(const integer_block *block, const depth_slice *slice, const gemm_row *rows,
                              ptrdiff_t count, uint8_t flip) {
    const gemm_shape *shape = &block->block.grid->shape;
    const bool has_runs = shape->input_channel_stride == 1 || shape->channels == 1;
    const bool is_unpadded = dlpi_gemm_is_unpadded(block->block.grid);
    uint8_t *strip = block->scratch->strip;
    for (ptrdiff_t r = 0; r < count;) {
        ptrdiff_t end = has_runs && is_unpadded ? count : r;
        while (has_runs && end < count && !rows[end].reads_padding)
            end++;
        if (end > r)
            stage_inner_rows(&block->block, slice, rows + r, end - r, flip, strip + r * STRIP_STRIDE);
        else
            stage_any_row(&block->block, slice, &rows[end++], (uint8_t)block->work->steps.input_zero_point,
                          flip, strip + r * STRIP_STRIDE);
        r = end;
    }
}

/* Adds each row's bytes in the slice to its total. */
NEVER_INLINE void add_up_rows(uint8_t *strip, ptrdiff_t count, ptrdiff_t depth, bool is_signed,
                              uint32_t *totals) {
    for (ptrdiff_t r = 0; r < count; r++) {
        uint8_t *row = strip + r * STRIP_STRIDE;
        ints_store(row + depth, ints_splat(0));
        ints sums = ints_splat(0);
        for (ptrdiff_t at = 0; at < depth; at += (ptrdiff_t)sizeof(ints))
            sums += add_halves(even_bytes(ints_load(row + at), is_signed) +
                               odd_bytes(ints_load(row + at), is_signed));
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            totals[r] += (uint32_t)sums[i];
    }
}

/* Leaves in the scratch where the strip's sums start, less its totals times the weights' zero points. */
NEVER_INLINE void subtract_zero_points(const integer_block *block, const uint32_t *totals,
                                       integer_strip *strip) {
    integer_scratch *scratch = block->scratch;
    const ptrdiff_t stride = strip->start_stride;
    for (ptrdiff_t r = 0; r < strip->rows; r++)
        for (ptrdiff_t at = 0; at < block->width; at += FLOAT_LANES)
            ints_store(scratch->sums + r * SUM_STRIDE + at,
                       (ints)((uints)ints_load(strip->start + r * stride + at) -
                              (uints)ints_load(scratch->zero_points + at) * totals[r]));
    strip->start = scratch->sums;
    strip->start_stride = SUM_STRIDE;
}

/* Short rows go in tall strips, which share what it costs to start each step. */
ALWAYS_INLINE ptrdiff_t strip_rows(const integer_block *block, const gemm_work *work) {
    const bool keeps_sums = !block->work->steps.stores_levels || work->format.has_zero_points;
    const ptrdiff_t row_bytes =
        (ptrdiff_t)block->block.grid->block_depth + block->width * (keeps_sums ? 5 : 1);
    return INTEGER_ROWS * (ptrdiff_t)clamp_i64(CACHED_STRIP_BYTES / row_bytes / INTEGER_ROWS, 1,
                                               MOST_STRIP_ROWS / INTEGER_ROWS);
}

ALWAYS_INLINE void integer_tiles_block(const gemm_block *opened, const gemm_work *whole) {
    const integer_work *work = whole->integers;
    const gemm_grid *grid = opened->grid;
    const int32_t raise = input_raise(work);
    const integer_block block = open_integers(opened, work, work->steps.input_zero_point + raise);
    integer_scratch *scratch = block.scratch;
    const index_t channels = grid->shape.channels;
    const index_t depth = grid->tap_count * channels;
    const ptrdiff_t height = strip_rows(&block, whole);
    integer_strip strip = {.input = scratch->strip,
                           .panels = block.width / PANEL_COLUMNS,
                           .panel_stride = (ptrdiff_t)grid->shape.panel_stride};
    for (ptrdiff_t row = 0; row < opened->rows; row += height) {
        const gemm_row *rows = scratch->common.rows + row;
        uint32_t totals[MOST_STRIP_ROWS];
        strip.rows = LEAST(opened->rows - row, height);
        for (index_t start = 0; start == 0 || start < depth; start += grid->block_depth) {
            const depth_slice slice = {start > 0 ? start / channels : 0, start > 0 ? start % channels : 0,
                                       .depth = (ptrdiff_t)LEAST(grid->block_depth, depth - start)};
            const bool is_last = start + slice.depth == depth;
            stage_bytes(&block, &slice, rows, strip.rows, (uint8_t)raise);
            strip.lines = opened->weights + (FULL_HEADER_BYTES + start / 4 * LINE_BYTES);
            strip.words = (slice.depth + 3) / 4; /* what follows the depth in the last meets weights of 0 */
            strip.start = start > 0 ? scratch->sums : scratch->offsets;
            strip.start_stride = start > 0 ? SUM_STRIDE : 0;
            strip.result =
                is_last ? aim_result(&block, rows, strip.rows) : (integer_result){.sums = scratch->sums};
            if (whole->format.has_zero_points) {
                if (start == 0)
                    memset(totals, 0, sizeof totals);
                add_up_rows(scratch->strip, strip.rows, slice.depth, work->multiplier->takes_signed, totals);
                if (is_last)
                    subtract_zero_points(&block, totals, &strip);
            }
            work->multiplier->multiply(&strip);
        }
        finish_rows(&block, &strip.result, rows, strip.rows);
    }
}

#endif
