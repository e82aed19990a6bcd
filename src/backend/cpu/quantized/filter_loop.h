/* Makes a multiplier's depthwise loop from its dot product. Each word holds one channel of one pixel in four
 * lines of the input, so a dot product takes a column of the window. */
#ifndef DLPRIM_BACKEND_CPU_QUANTIZED_FILTER_LOOP_H
#define DLPRIM_BACKEND_CPU_QUANTIZED_FILTER_LOOP_H

#include "backend/cpu/quantized/tile.h"

#define PIXEL_WORDS VECTOR_BYTES
/* Eight sums keep a big core busy. A small Arm core runs in order, and has the registers for more. */
#define FILTER_SUMS (VECTOR_BYTES == 16 ? 16 : 8)

#define MOST_FILTER_PIXELS 4

_Static_assert(MOST_STRIP_ROWS % MOST_FILTER_PIXELS == 0, "a last tile stays within the words and the sums");

/* Adds to each sum the products of the four bytes of input and of weights in its lane. */
typedef ints dot_product(ints sums, ints input, ints weights);

/* So many panels of columns from each line become words. */
ALWAYS_INLINE void interleave_lines(const uint8_t *const *lines, ptrdiff_t panels, ints words[4]) {
    vector bytes[WORD_LINES];
    UNROLLED
    for (ptrdiff_t i = 0; i < WORD_LINES; i++)
#if VECTOR_BYTES > 16
        bytes[i] = vector_transpose_words_back(vector_load_part(lines[i], panels * PANEL_COLUMNS));
#else
        bytes[i] = ((void)panels, vector_load(lines[i]));
#endif
    const vector low[] = {vector_zip_low(bytes[0], bytes[1], 1), vector_zip_low(bytes[2], bytes[3], 1)};
    const vector high[] = {vector_zip_high(bytes[0], bytes[1], 1), vector_zip_high(bytes[2], bytes[3], 1)};
    words[0] = (ints)vector_zip_low(low[0], low[1], 2);
    words[1] = (ints)vector_zip_high(low[0], low[1], 2);
    words[2] = (ints)vector_zip_low(high[0], high[1], 2);
    words[3] = (ints)vector_zip_high(high[0], high[1], 2);
}

/* The words of the padding at each end are there already. */
ALWAYS_INLINE void stage_words(const filter_stretch *stretch, ptrdiff_t group, ptrdiff_t column,
                               ptrdiff_t panels) {
    const filter_source *sources = stretch->sources + group * WORD_LINES;
    int32_t *to = stretch->words + (group * stretch->span + stretch->before) * PIXEL_WORDS;
    const uint8_t *from[WORD_LINES];
    ptrdiff_t strides[WORD_LINES];
    UNROLLED
    for (ptrdiff_t i = 0; i < WORD_LINES; i++) {
        from[i] = sources[i].first + column;
        strides[i] = sources[i].stride;
    }
    const ints flip = ints_splat((int32_t)(stretch->flip * 0x01010101U));
    for (const int32_t *end = to + stretch->inside * PIXEL_WORDS; to < end; to += PIXEL_WORDS) {
        ints words[4];
        interleave_lines(from, panels, words);
        UNROLLED
        for (ptrdiff_t v = 0; v < panels * PANEL_VECTORS; v++)
            ints_store(to + v * FLOAT_LANES, words[v] ^ flip);
        UNROLLED
        for (ptrdiff_t i = 0; i < WORD_LINES; i++)
            from[i] += strides[i];
    }
}

/* Each vector of words loads while the one before is multiplied. */
ALWAYS_INLINE void add_tap(const int32_t *words, ptrdiff_t step, const int32_t *weights, ints *sums,
                           tile_size size, dot_product *add_dots) {
    ints filter[4];
    UNROLLED
    for (ptrdiff_t v = 0; v < TILE_WIDTH(size); v++) {
        filter[v] = ints_load(weights + v * FLOAT_LANES);
        keep_in_register(filter[v]);
    }
    ints next = ints_load(words);
    EACH_INTEGER_SUM(size) {
        const ints input = next;
        if (v + 1 < TILE_WIDTH(size))
            next = ints_load(words + (v + 1) * FLOAT_LANES);
        else if (r + 1 < size.height)
            next = ints_load(words += step);
        sums[i] = add_dots(sums[i], input, filter[v]);
        keep_apart(sums[i]);
        keep_in_order(sums[i]);
    }
}

ALWAYS_INLINE void filter_panels(const filter_stretch *stretch, ptrdiff_t column, ptrdiff_t panels,
                                 dot_product *add_dots) {
    const tile_size size = {LEAST(FILTER_SUMS / (panels * PANEL_VECTORS), MOST_FILTER_PIXELS), panels};
    const ptrdiff_t step = stretch->step * PIXEL_WORDS;
    for (ptrdiff_t group = 0; group < stretch->groups; group++)
        stage_words(stretch, group, column, panels);
    for (ptrdiff_t pixel = 0; pixel < stretch->pixels; pixel += size.height) {
        ints sums[MOST_TILE_SUMS];
        EACH_INTEGER_SUM(size) {
            sums[i] = ints_load(stretch->start + column + v * FLOAT_LANES);
        }
        const int32_t *weights = stretch->weights + column;
        const int32_t *words = stretch->words + pixel * step;
        const int32_t *place = stretch->places;
        do {
            add_tap(words + *place, step, weights, sums, size, add_dots);
            weights += stretch->weight_stride;
        } while (++place < stretch->places + stretch->dots);
        store_result(&stretch->result, sums, pixel, column, stretch->pixels - pixel, size);
    }
}

/* A last panel that is not full steps back over the one before. */
ALWAYS_INLINE void run_filter(const filter_stretch *given, dot_product *add_dots) {
    const filter_stretch stretch = *given;
    ptrdiff_t column = 0;
    for (; VECTOR_PANELS >= 4 && column + (ptrdiff_t)4 * PANEL_COLUMNS <= stretch.columns;
         column += (ptrdiff_t)4 * PANEL_COLUMNS)
        filter_panels(&stretch, column, LEAST(VECTOR_PANELS, 4), add_dots);
    for (; VECTOR_PANELS >= 2 && column + (ptrdiff_t)2 * PANEL_COLUMNS <= stretch.columns;
         column += (ptrdiff_t)2 * PANEL_COLUMNS)
        filter_panels(&stretch, column, LEAST(VECTOR_PANELS, 2), add_dots);
    for (; column < stretch.columns; column += PANEL_COLUMNS)
        filter_panels(&stretch, LEAST(column, stretch.columns - PANEL_COLUMNS), 1, add_dots);
}

#endif
