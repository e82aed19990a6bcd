/* Integer depthwise convolution with a multiplier's dot products, a stretch of a line at a time. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_DOT_DEPTHWISE_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_DOT_DEPTHWISE_H

#include "backend/cpu/quantized/dot_rules.h"
#include "backend/cpu/quantized/unpack.h"
#include "simd/gemm/strips.h"

/* Lays out the weights as the input's words are: a row of the block's width for each column of the window, in
 * each group of its lines. */
NEVER_INLINE void regroup_filters(const integer_block *block, int32_t *to) {
    const gemm_grid *grid = block->block.grid;
    const ptrdiff_t taps = (ptrdiff_t)grid->tap_count;
    const ptrdiff_t across = (ptrdiff_t)grid->shape.rows[WINDOW_AXES].taps;
    for (ptrdiff_t group = 0; group < taps; group += WORD_LINES * across)
        for (ptrdiff_t first = group; first < group + across; first++)
            for (ptrdiff_t at = 0; at < block->width; at += FLOAT_LANES, to += FLOAT_LANES) {
                uints words = {0};
                for (ptrdiff_t i = 0, tap = first; i < WORD_LINES && tap < taps; i++, tap += across)
                    words |= ((uints)filter_values(block, tap, at) & UINT8_MAX) << 8 * (int32_t)i;
                ints_store(to, (ints)words);
            }
}

/* Says where the stretch that starts at `row` reads, and stages the padding at its ends. */
ALWAYS_INLINE void locate_stretch(const integer_block *block, const gemm_row *row, filter_source *sources,
                                  filter_stretch *stretch) {
    const gemm_grid *grid = block->block.grid;
    const gemm_row_axis *axes = grid->shape.rows;
    const gemm_row_axis *last = &axes[WINDOW_AXES];
    const uint8_t *padding = block->scratch->strip;
    const ptrdiff_t span = (ptrdiff_t)input_span(last, stretch->pixels);
    stretch->before = (ptrdiff_t)clamp_i64(-row->corner[2], 0, span);
    stretch->inside =
        (ptrdiff_t)clamp_i64(last->extent - row->corner[2], stretch->before, span) - stretch->before;
    for (ptrdiff_t i = 0; i < stretch->groups * WORD_LINES; i++) {
        const gemm_tap *tap = i * last->taps < grid->tap_count ? &block->block.taps[i * last->taps] : NULL;
        sources[i] = (filter_source){padding, 0};
        if (tap && stretch->inside > 0 && is_within(row->corner[0] + tap->shifts[0], axes[1].extent) &&
            is_within(row->corner[1] + tap->shifts[1], axes[2].extent))
            sources[i] = (filter_source){block->block.input +
                                             (row->input + tap->input + stretch->before * last->input_stride),
                                         (ptrdiff_t)last->input_stride};
    }
    const ptrdiff_t pixel_words = block->work->multiplier->pixel_words;
    const ints filler = ints_splat((int32_t)((uint8_t)(*padding ^ stretch->flip) * 0x01010101U));
    for (ptrdiff_t group = 0; group < stretch->groups; group++) {
        int32_t *words = stretch->words + group * stretch->span * pixel_words;
        for (ptrdiff_t at = 0; at < stretch->before * pixel_words; at += FLOAT_LANES)
            ints_store(words + at, filler);
        for (ptrdiff_t at = (stretch->before + stretch->inside) * pixel_words; at < span * pixel_words;
             at += FLOAT_LANES)
            ints_store(words + at, filler);
    }
}

/* The filter reads a whole panel of each pixel. So lines of narrower pixels are copied to where it may read
 * on. */
ALWAYS_INLINE void copy_narrow_lines(const integer_block *block, const filter_stretch *stretch,
                                     filter_source *sources) {
    _Static_assert(PANEL_COLUMNS + WORD_LINES * BLOCK_SUM_FLOATS <= sizeof block->scratch->strip, "they fit");
    uint8_t *to = block->scratch->strip + PANEL_COLUMNS;
    for (ptrdiff_t i = 0; i < stretch->groups * WORD_LINES; i++) {
        const ptrdiff_t bytes = stretch->inside * sources[i].stride;
        if (bytes > 0)
            sources[i].first = memcpy(to, sources[i].first, (size_t)bytes);
        to += bytes;
    }
}

ALWAYS_INLINE void dot_depthwise_block(const gemm_block *opened, const integer_work *work) {
    const int32_t raise = input_raise(work);
    const integer_block block = open_integers(opened, work, work->steps.input_zero_point + raise);
    integer_scratch *scratch = block.scratch;
    const gemm_row_axis *last = &opened->grid->shape.rows[WINDOW_AXES];
    filter_source sources[INTEGER_DEPTHWISE_MAX_TAPS];
    int32_t places[INTEGER_DEPTHWISE_MAX_TAPS];
    filter_stretch stretch = {.sources = sources,
                              .groups = line_groups(opened->grid),
                              .flip = (uint8_t)raise,
                              .words = (int32_t *)scratch->common.sums,
                              .span = (ptrdiff_t)input_span(last, MOST_STRIP_ROWS),
                              .step = (ptrdiff_t)last->step,
                              .places = places,
                              .weights = (int32_t *)scratch->common.weights,
                              .weight_stride = block.width,
                              .start = scratch->offsets,
                              .columns = opened->columns < PANEL_COLUMNS ? PANEL_COLUMNS : opened->columns};
    for (index_t group = 0; group < stretch.groups; group++)
        for (index_t x = 0; x < last->taps; x++)
            places[stretch.dots++] =
                (int32_t)((group * stretch.span + x * last->dilation) * work->multiplier->pixel_words);
    regroup_filters(&block, (int32_t *)scratch->common.weights);
    memset(scratch->strip, work->steps.input_zero_point, (size_t)block.width);
    gemm_row *row = scratch->common.rows;
    for (const gemm_row *end = row + opened->rows; row < end;) {
        gemm_row place = *row;
        const ptrdiff_t length = rows_on_line(opened, row - scratch->common.rows);
        for (const gemm_row *line_end = row + length; row < line_end; row += stretch.pixels) {
            stretch.pixels = LEAST(line_end - row, MOST_STRIP_ROWS);
            place.input = row->input;
            locate_stretch(&block, &place, sources, &stretch);
            if (opened->columns < PANEL_COLUMNS)
                copy_narrow_lines(&block, &stretch, sources);
            stretch.result = aim_result(&block, row, stretch.pixels);
            work->multiplier->filter(&stretch);
            finish_rows(&block, &stretch.result, row, stretch.pixels);
            place.corner[2] += stretch.pixels * last->step;
        }
    }
}

#endif
