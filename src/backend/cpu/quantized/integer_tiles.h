/* The main loop of integer products and convolutions on a processor. Each strip of rows is copied into the
 * scratch, a slice of its depth at a time, with the zero point for its padding. A multiplier then takes it
 * across the block's weights, which stay in the second-level cache. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_INTEGER_TILES_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_INTEGER_TILES_H

#include "backend/cpu/quantized/epilogue.h"
#include "simd/gemm/tiles.h"

/* A run of each row that is not empty. `piece` is a constant, and no more than the run's length. */
ALWAYS_INLINE void copy_runs(const uint8_t *from, const gemm_row *rows, ptrdiff_t count, ptrdiff_t length,
                             uint8_t *to, ptrdiff_t piece) {
    for (ptrdiff_t r = 0; r < count; r++)
        copy_in_pieces(to + r * STRIP_STRIDE, from + rows[r].input, length, piece);
}

/* For rows that read no padding, and whose channels lie side by side. So may the taps of a line. */
ALWAYS_INLINE void stage_inner_rows(const gemm_block *block, const depth_slice *slice, const gemm_row *rows,
                                    ptrdiff_t count, uint8_t *to) {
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
            copy_runs(from, rows, count, length, to, sizeof(ints));
        else if (length >= 16)
            copy_runs(from, rows, count, length, to, 16);
        else if (length >= 8)
            copy_runs(from, rows, count, length, to, 8);
        else
            for (ptrdiff_t r = 0; r < count; r++)
                copy_short(to + r * STRIP_STRIDE, from + rows[r].input, length);
        to += length;
        left -= length;
    }
}

NEVER_INLINE void stage_any_row(const gemm_block *block, const depth_slice *slice, const gemm_row *row,
                                uint8_t padding, uint8_t *to) {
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
}

NEVER_INLINE void stage_bytes(const integer_block *block, const depth_slice *slice, const gemm_row *rows,
                              ptrdiff_t count, uint8_t flip) {
    const gemm_shape *shape = &block->block.grid->shape;
    const bool has_runs = shape->input_channel_stride == 1 || shape->channels == 1;
    uint8_t *strip = block->scratch->strip;
    for (ptrdiff_t r = 0; r < count;) {
        ptrdiff_t end = r;
        while (has_runs && end < count && !rows[end].reads_padding)
            end++;
        if (end > r)
            stage_inner_rows(&block->block, slice, rows + r, end - r, strip + r * STRIP_STRIDE);
        else
            stage_any_row(&block->block, slice, &rows[end++], (uint8_t)block->work->steps.input_zero_point,
                          strip + r * STRIP_STRIDE);
        r = end;
    }
    for (ptrdiff_t at = 0, depth = slice->depth; flip && at < depth; at += (ptrdiff_t)sizeof(ints))
        for (uint8_t *bytes = strip + at; bytes < strip + count * STRIP_STRIDE; bytes += STRIP_STRIDE)
            ints_store(bytes, ints_load(bytes) ^ (int32_t)0x80808080U);
}

/* Adds each row's bytes in the slice to its total. */
NEVER_INLINE void add_up_rows(uint8_t *strip, ptrdiff_t count, ptrdiff_t depth, bool is_signed,
                              uint32_t *totals) {
    for (ptrdiff_t r = 0; r < count; r++) {
        uint8_t *row = strip + r * STRIP_STRIDE;
        ints_store(row + depth, ints_splat(0));
        ints sums = ints_splat(0);
        for (ptrdiff_t at = 0; at < depth; at += (ptrdiff_t)sizeof(ints)) {
            const ints pairs = (ints)(even_bytes(ints_load(row + at), is_signed) +
                                      odd_bytes(ints_load(row + at), is_signed));
            sums += ((ints)((uints)pairs << 16) >> 16) + (pairs >> 16);
        }
        for (int32_t i = 0; i < FLOAT_LANES; i++)
            totals[r] += (uint32_t)sums[i];
    }
}

NEVER_INLINE void subtract_zero_points(const integer_block *block, ptrdiff_t count, const uint32_t *totals) {
    integer_scratch *scratch = block->scratch;
    for (ptrdiff_t r = 0; r < count; r++)
        for (ptrdiff_t at = 0; at < block->width; at += FLOAT_LANES) {
            int32_t *sums = scratch->sums + r * SUM_STRIDE + at;
            ints_store(sums, (ints)((uints)ints_load(sums) -
                                    (uints)ints_load(scratch->zero_points + at) * totals[r]));
        }
}

ALWAYS_INLINE void integer_tiles_block(const gemm_block *opened, const gemm_work *whole) {
    const integer_work *work = whole->integers;
    const gemm_grid *grid = opened->grid;
    const bool takes_signed = work->multiplier->takes_signed;
    const int32_t raise = flip_of(work->steps.input_type) - (takes_signed ? SIGN_FLIP : 0);
    const integer_block block = open_integers(opened, work, work->steps.input_zero_point + raise);
    integer_scratch *scratch = block.scratch;
    const index_t channels = grid->shape.channels;
    const index_t depth = grid->tap_count * channels;
    for (ptrdiff_t row = 0; row < opened->rows; row += INTEGER_ROWS) {
        const gemm_row *rows = scratch->common.rows + row;
        const ptrdiff_t count = LEAST(opened->rows - row, INTEGER_ROWS);
        uint32_t totals[INTEGER_ROWS] = {0};
        for (index_t start = 0; start == 0 || start < depth; start += grid->block_depth) {
            const depth_slice slice = {start > 0 ? start / channels : 0, start > 0 ? start % channels : 0,
                                       .depth = (ptrdiff_t)LEAST(grid->block_depth, depth - start)};
            stage_bytes(&block, &slice, rows, count, (uint8_t)raise);
            if (whole->format.has_zero_points)
                add_up_rows(scratch->strip, count, slice.depth, takes_signed, totals);
            /* What follows the depth in the last word meets weights of 0. */
            work->multiplier->multiply(&(integer_strip){
                scratch->strip, opened->weights + (FULL_HEADER_BYTES + start / 4 * LINE_BYTES),
                start > 0 ? scratch->sums : scratch->offsets, scratch->sums, count, (slice.depth + 3) / 4,
                block.width / PANEL_COLUMNS, (ptrdiff_t)grid->shape.panel_stride,
                start > 0 ? SUM_STRIDE : 0});
        }
        if (whole->format.has_zero_points)
            subtract_zero_points(&block, count, totals);
        finish_rows(&block, rows, count);
    }
}

#endif
