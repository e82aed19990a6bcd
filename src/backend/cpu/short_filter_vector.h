/* The loops of a short_filter, over a level's byte and float wrappers. Like the strips, they sum each source
 * row into a ring of lines and blend output rows from those, and give the same bits. */
#ifndef DLPRIM_BACKEND_CPU_SHORT_FILTER_VECTOR_H
#define DLPRIM_BACKEND_CPU_SHORT_FILTER_VECTOR_H

#include "backend/cpu/resample_loops.h"
#include "simd/resample/strips.h"

#define CACHE_LINE_VECTORS (64 / VECTOR_BYTES)

typedef uint16_t shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t short_bytes __attribute__((vector_size(VECTOR_BYTES / 2)));

/* The same vectors of every row. */
typedef struct filter_strip {
    const int32_t *table, *places;
    ptrdiff_t windows, vectors;
    ptrdiff_t first, last;        /* where its first and last vectors start in an output row, in bytes */
    ptrdiff_t ahead, write_ahead; /* how far to prefetch for the present row, on either side */
} filter_strip;

ALWAYS_INLINE ptrdiff_t window_control_bytes(bool is_float) {
    return VECTOR_BYTES > 16 && !is_float ? 2 * VECTOR_BYTES : VECTOR_BYTES;
}

ALWAYS_INLINE vector pick_window(const uint8_t *from, const uint8_t *controls, bool is_float) {
    const vector control = vector_load(controls);
#if VECTOR_BYTES > 16
    const vector words = vector_permute_words(vector_load(from), control);
    return is_float ? (vector)((ints)words & ~((ints)control >> 31))
                    : vector_shuffle(words, vector_load(controls + VECTOR_BYTES));
#else
    (void)is_float;
    return vector_shuffle(vector_load(from), control);
#endif
}

/* The last vector of sums goes to `to + last`. */
ALWAYS_INLINE void sum_terms(const filter_strip *strip, const uint8_t *row, uint8_t *to, ptrdiff_t last,
                             bool is_float, ptrdiff_t terms, ptrdiff_t windows) {
    const int32_t *table = strip->table;
    const ptrdiff_t ahead = strip->ahead;
    const int32_t *place = strip->places;
    for (ptrdiff_t at = 0; at < last + VECTOR_BYTES; at += VECTOR_BYTES) {
        const uint8_t *record = (const uint8_t *)(table + *place++);
        vector sum = (vector)floats_splat(0);
        for (ptrdiff_t i = 0; i < windows; i += CACHE_LINE_VECTORS)
            fetch_ahead(row + place[i], ahead);
        UNROLLED
        for (ptrdiff_t term = 0; term < terms; term++) {
            const vector weights = vector_load(record);
            record += VECTOR_BYTES;
            vector taps = (vector)ints_splat(0);
            for (ptrdiff_t i = 0; i < windows; i++, record += window_control_bytes(is_float))
                taps = vector_or(taps, pick_window(row + *place++, record, is_float));
            sum = is_float ? (vector)floats_fma((floats)taps, (floats)weights, (floats)sum)
                           : vector_multiply_pairs(taps, weights);
        }
        vector_store(to + LEAST(at, last), sum);
    }
}

ALWAYS_INLINE void sum_windows(const filter_strip *strip, const uint8_t *row, uint8_t *to, ptrdiff_t last,
                               bool is_float, ptrdiff_t terms) {
    if (strip->windows == 1)
        sum_terms(strip, row, to, last, is_float, terms, 1);
    else if (strip->windows == 2)
        sum_terms(strip, row, to, last, is_float, terms, 2);
    else
        sum_terms(strip, row, to, last, is_float, terms, strip->windows);
}

/* As a float or a whole number in each lane. */
ALWAYS_INLINE vector row_weight(const short_filter *filter, float weight, bool is_float) {
    return is_float ? (vector)floats_splat(weight)
                    : (vector)((shorts){0} + (uint16_t)(weight * filter->row_scale));
}

ALWAYS_INLINE void store_levels(uint8_t *to, shorts sum) {
    /* Ties go to even, as a float's do. */
    sum += (sum >> SHORT_FILTER_FRACTION_BITS & 1) + ((1 << (SHORT_FILTER_FRACTION_BITS - 1)) - 1);
    const short_bytes levels = __builtin_convertvector(sum >> SHORT_FILTER_FRACTION_BITS, short_bytes);
    memcpy(to, &levels, sizeof levels);
}

ALWAYS_INLINE void blend_vector(uint8_t *to, const uint8_t *const *lines, ptrdiff_t at, const vector *weights,
                                ptrdiff_t count, bool is_float) {
    if (is_float) {
        floats sum = floats_mul((floats)vector_load(lines[0] + at), (floats)weights[0]);
        UNROLLED
        for (ptrdiff_t tap = 1; tap < count; tap++)
            sum = floats_fma((floats)vector_load(lines[tap] + at), (floats)weights[tap], sum);
        vector_store(to, (vector)sum);
        return;
    }
    shorts sum = {0};
    UNROLLED
    for (ptrdiff_t tap = 0; tap < count; tap++)
        sum += (shorts)vector_load(lines[tap] + at) * (shorts)weights[tap];
    store_levels(to, sum);
}

/* Source row i is kept in line i % SHORT_FILTER_TAPS. */
typedef struct short_ring {
    int32_t holds[SHORT_FILTER_TAPS];
    vector lines[SHORT_FILTER_TAPS * SHORT_FILTER_LINE_BYTES / VECTOR_BYTES];
} short_ring;

NEVER_INLINE void sum_strip(const filter_strip *strip, const uint8_t *row, uint8_t *to, ptrdiff_t last,
                            ptrdiff_t terms) {
    if (terms == 1)
        sum_windows(strip, row, to, last, false, 1);
    else if (terms == 2)
        sum_windows(strip, row, to, last, true, 2);
    else
        sum_windows(strip, row, to, last, true, SHORT_FILTER_TAPS);
}

ALWAYS_INLINE void filter_row(const short_filter *filter, const filter_strip *strip, short_ring *ring,
                              const uint8_t *src, ptrdiff_t src_stride, int32_t first_row,
                              const float *weights, uint8_t *dst, ptrdiff_t count, bool is_float) {
    const ptrdiff_t terms = filter->terms;
    const ptrdiff_t whole = strip->vectors - 1;
    const ptrdiff_t last = terms == 0 ? strip->last - strip->first : whole * VECTOR_BYTES;
    const uint8_t *lines[SHORT_FILTER_TAPS] = {0};
    vector spread[SHORT_FILTER_TAPS] = {0};
    UNROLLED
    for (int32_t tap = 0; tap < count; tap++) {
        const int32_t index = first_row + tap;
        const int32_t slot = index & (SHORT_FILTER_TAPS - 1);
        uint8_t *line = (uint8_t *)(ring->lines + slot * strip->vectors);
        if (terms > 0 && ring->holds[slot] != index) {
            sum_strip(strip, src + index * src_stride, line, last, terms);
            ring->holds[slot] = index;
        }
        lines[tap] = terms > 0 ? line : src + index * src_stride + strip->first;
    }
    UNROLLED
    for (ptrdiff_t tap = 0; tap < count; tap++)
        spread[tap] = row_weight(filter, weights[tap], is_float);
    uint8_t *to = dst + strip->first;
    const ptrdiff_t ahead = strip->write_ahead;
    for (ptrdiff_t i = 0; i < whole; i++, to += is_float ? VECTOR_BYTES : VECTOR_BYTES / 2) {
        fetch_to_write(to, ahead);
        blend_vector(to, lines, i * VECTOR_BYTES, spread, count, is_float);
    }
    blend_vector(dst + strip->last, lines, last, spread, count, is_float);
}

/* Two rows of bytes that no other output row reads need no ring, and share each load of a control. */
ALWAYS_INLINE void shrink_windows(const filter_strip *strip, const uint8_t *upper, const uint8_t *lower,
                                  const vector *weights, uint8_t *dst, ptrdiff_t windows) {
    const filter_strip at = *strip;
    const shorts upper_weight = (shorts)weights[0];
    const shorts lower_weight = (shorts)weights[1];
    const int32_t *place = at.places;
    for (ptrdiff_t next = at.first; next < at.last + VECTOR_BYTES / 2; next += VECTOR_BYTES / 2) {
        const uint8_t *term = (const uint8_t *)(at.table + *place++);
        vector above = (vector)ints_splat(0);
        vector below = above;
        for (ptrdiff_t i = 0; i < windows; i += CACHE_LINE_VECTORS) {
            fetch_ahead(upper + place[i], at.ahead);
            fetch_ahead(lower + place[i], at.ahead);
        }
        for (ptrdiff_t i = 0; i < windows; i++, place++) {
            const uint8_t *controls = term + VECTOR_BYTES + i * window_control_bytes(false);
            above = vector_or(above, pick_window(upper + *place, controls, false));
            below = vector_or(below, pick_window(lower + *place, controls, false));
        }
        store_levels(dst + LEAST(next, at.last),
                     (shorts)vector_multiply_pairs(above, vector_load(term)) * upper_weight +
                         (shorts)vector_multiply_pairs(below, vector_load(term)) * lower_weight);
    }
}

NEVER_INLINE void shrink_rows(const short_filter *filter, const filter_strip *strip, const uint8_t *src,
                              ptrdiff_t src_stride, const float *weights, uint8_t *dst) {
    const vector spread[] = {row_weight(filter, weights[0], false), row_weight(filter, weights[1], false)};
    if (strip->windows == 1)
        shrink_windows(strip, src, src + src_stride, spread, dst, 1);
    else if (strip->windows == 2)
        shrink_windows(strip, src, src + src_stride, spread, dst, 2);
    else
        shrink_windows(strip, src, src + src_stride, spread, dst, strip->windows);
}

ALWAYS_INLINE void filter_rows(const resample_layer *layer, const short_filter *filter, filter_strip *strip,
                               short_ring *ring, ptrdiff_t top, ptrdiff_t bottom, bool is_float) {
    const tap_span *spans = (const tap_span *)(layer->table + layer->region->rows.spans);
    const float *all_weights = (const float *)(layer->table + layer->region->rows.weights);
    const uint8_t *src = layer->src[0];
    const ptrdiff_t src_stride = (ptrdiff_t)layer->grid->planes[0].row_stride;
    const ptrdiff_t dst_stride = (ptrdiff_t)layer->grid->dst_row_stride;
    memset(ring->holds, -1, sizeof ring->holds);
    for (ptrdiff_t y = top; y < bottom; y++) {
        const tap_span span = spans[y];
        const float *weights = all_weights + span.weights;
        uint8_t *dst = layer->dst + y * dst_stride;
        strip->ahead = prefetch_distance(layer, spans + y, spans + bottom);
        const bool is_held = ring->holds[span.first & (SHORT_FILTER_TAPS - 1)] == span.first;
        if (!is_float && span.count == 2 && !is_held &&
            (y + 1 == bottom || spans[y + 1].first > span.first + 1))
            shrink_rows(filter, strip, src + span.first * src_stride, src_stride, weights, dst);
        else if (span.count == 2)
            filter_row(filter, strip, ring, src, src_stride, span.first, weights, dst, 2, is_float);
        else if (span.count == SHORT_FILTER_TAPS && is_float)
            filter_row(filter, strip, ring, src, src_stride, span.first, weights, dst, 4, is_float);
        else if (span.count == 1 && is_float && filter->terms > 0 && !is_held)
            sum_strip(strip, src + span.first * src_stride, dst + strip->first, strip->last - strip->first,
                      filter->terms);
        else
            filter_row(filter, strip, ring, src, src_stride, span.first, weights, dst, span.count, is_float);
    }
}

static void filter_layer(const resample_layer *layer, const short_filter *filter, ptrdiff_t top,
                         ptrdiff_t bottom) {
    const bool is_float = layer->grid->target == SAMPLE_FLOAT32;
    const ptrdiff_t step = is_float ? VECTOR_BYTES : VECTOR_BYTES / 2;
    const ptrdiff_t last = (ptrdiff_t)filter->length * SAMPLE_BYTES(layer->grid->target) - step;
    const ptrdiff_t dst_stride = (ptrdiff_t)layer->grid->dst_row_stride;
    const ptrdiff_t rows_ahead = 1 + WRITE_PREFETCH_BYTES / (last + step);
    short_ring ring; /* for both copies of filter_rows, which would each take that much stack */
    for (ptrdiff_t first = 0; first < filter->vectors; first += filter->strip_vectors) {
        const ptrdiff_t vectors = LEAST(filter->vectors - first, filter->strip_vectors);
        filter_strip strip = {.table = layer->table,
                              .places = layer->table + filter->places +
                                        first * (1 + filter->terms * filter->windows),
                              .windows = filter->windows,
                              .vectors = vectors,
                              .write_ahead = rows_ahead * dst_stride,
                              .first = LEAST(first * step, last),
                              .last = LEAST((first + vectors - 1) * step, last)};
        if (is_float)
            filter_rows(layer, filter, &strip, &ring, top, bottom, true);
        else
            filter_rows(layer, filter, &strip, &ring, top, bottom, false);
    }
}

static void run_short_filter(const void *user, int64_t task) {
    const resample_work *work = user;
    const resample_grid *grid = &work->grid;
    const int64_t end = share_start(grid->rows, task + 1, grid->tasks);
    for (int64_t next = share_start(grid->rows, task, grid->tasks); next < end;) {
        resample_layer layer = {.grid = grid,
                                .table = work->table,
                                .src = {work->src[0], work->src[1], work->src[2]},
                                .dst = work->dst};
        const int64_t top = next % grid->height;
        const int64_t count = LEAST(grid->height - top, end - next);
        go_to_layer(&layer, next / grid->height);
        filter_layer(&layer, &work->filter, (ptrdiff_t)top, (ptrdiff_t)(top + count));
        next += count;
    }
}

#endif
