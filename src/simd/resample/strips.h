/* A resample on a processor. This file is both C and OpenCL C: it is every level of the CPU back end, and the
 * cpu schedule. It is written over the wrappers of simd/c/floats.h or kernels/resample/cpu_floats.cl, and the
 * includer adds GLOBAL, LEAST, AS_FLOATS, store_lanes and pick_wanted.
 *
 * A task works through its rows one strip of columns at a time. Each source row that the strip needs is
 * summed along the columns, once, into a ring of float lines that stays in the cache; an output row is a
 * blend of those lines. */
#ifndef DLPRIM_SIMD_RESAMPLE_STRIPS_H
#define DLPRIM_SIMD_RESAMPLE_STRIPS_H

#ifndef __OPENCL_VERSION__
#include "simd/c/resample.h"
#endif

#include "schedule/resample/format.h"
#include "simd/common/prefetch.h"

#define SCRATCH_VECTORS (12288 / FLOAT_LANES)
#define WINDOWS_PER_VECTOR (FLOAT_LANES / 4)
#define NEVER_INLINE static __attribute__((noinline))

/* GCC unrolls even constant loops only when told to. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__OPENCL_VERSION__)
#define UNROLLED _Pragma("GCC unroll 4")
#else
#define UNROLLED
#endif

/* One layer of one region. */
typedef struct resample_layer {
    const resample_grid *grid;
    GLOBAL const int32_t *table;
    GLOBAL const region_table *region;
    GLOBAL const uint8_t *src[3];
    GLOBAL uint8_t *dst;
} resample_layer;

/* Passed by pointer: Oclgrind cannot run an inlined function that returns a struct. */
typedef struct three_floats {
    floats r, g, b;
} three_floats;

/* What the sums along one source row need. */
typedef struct row_picks {
    GLOBAL const uint8_t *rows[RESAMPLE_MAX_WINDOWS];
    GLOBAL const float *shuffles;
    GLOBAL const int64_t *offsets;
    resample_colour colour;
    ptrdiff_t vectors;
    ptrdiff_t ahead; /* how far to prefetch */
    bool interleaved, clamp;
} row_picks;

ALWAYS_INLINE void yuv_to_rgb(const resample_colour *colour, three_floats *value) {
    const floats y = floats_max(value->r, floats_splat(colour->least_luma));
    const floats u = value->g;
    const floats v = value->b;
#define LUMA(c) floats_fma(y, floats_splat(colour->luma), floats_splat(colour->offset[c]))
    const floats green = floats_fma(v, floats_splat(colour->from_v[1]), LUMA(1));
    value->r = floats_clamp(floats_fma(v, floats_splat(colour->from_v[0]), LUMA(0)), 0, 255);
    value->g = floats_clamp(floats_fma(u, floats_splat(colour->from_u[1]), green), 0, 255);
    value->b = floats_clamp(floats_fma(u, floats_splat(colour->from_u[2]), LUMA(2)), 0, 255);
}

/* Elements use only the first of the three, and the compiler drops the work on the others. */
ALWAYS_INLINE void decode(ints words, const resample_colour *colour, int32_t source, three_floats *value) {
    if (!SAMPLE_IS_PIXEL(source)) {
        value->r = source == SAMPLE_FLOAT32   ? AS_FLOATS(words)
                   : source == SAMPLE_FLOAT16 ? floats_from_halves(words)
                                              : floats_from_ints(words);
        value->g = value->b = value->r;
        return;
    }
    value->r = floats_from_ints(words & 0xff);
    value->g = floats_from_ints(words >> 8 & 0xff);
    value->b = floats_from_ints(words >> 16);
    if (source == SAMPLE_YUV)
        yuv_to_rgb(colour, value);
}

/* An element, or a pixel's three bytes, in each lane. */
ALWAYS_INLINE ints pick_tap(const row_picks *row, ptrdiff_t record, int32_t source, ptrdiff_t windows,
                            bool narrow) {
    ints words = ints_splat(0);
    UNROLLED
    for (ptrdiff_t i = 0; i < windows; i++) {
        GLOBAL const uint8_t *from = row->rows[SAMPLE_IS_PIXEL(source) ? i : 0];
        GLOBAL const int64_t *offsets = row->offsets + (record * windows + i) * WINDOWS_PER_VECTOR;
        GLOBAL const uint8_t *control =
            (GLOBAL const uint8_t *)(row->shuffles + (record * (1 + windows) + 1 + i) * FLOAT_LANES);
        words |= narrow ? pick_wanted(from, offsets, control) : ints_pick(from, offsets, control);
    }
    return words;
}

ALWAYS_INLINE void sum_taps(const row_picks *row, ptrdiff_t first, ptrdiff_t taps, int32_t source,
                            ptrdiff_t windows, bool narrow, three_floats *sum) {
    sum->r = sum->g = sum->b = floats_splat(0);
    for (ptrdiff_t record = first; record < first + taps; record++) {
        three_floats value;
        decode(pick_tap(row, record, source, windows, narrow), &row->colour, source, &value);
        const floats weight = floats_load(row->shuffles + record * (1 + windows) * FLOAT_LANES);
        sum->r = floats_fma(value.r, weight, sum->r);
        sum->g = floats_fma(value.g, weight, sum->g);
        sum->b = floats_fma(value.b, weight, sum->b);
    }
}

/* A line is in the output's order: pixels are interleaved, or lie as three runs of row->vectors. */
ALWAYS_INLINE void put_sum(const row_picks *row, three_floats *sum, int32_t source, floats *line,
                           ptrdiff_t i) {
    if (source >= SAMPLE_UINT8 && row->clamp) {
        sum->r = floats_clamp(sum->r, 0, 255);
        sum->g = floats_clamp(sum->g, 0, 255);
        sum->b = floats_clamp(sum->b, 0, 255);
    }
    if (!SAMPLE_IS_PIXEL(source)) {
        line[i] = sum->r;
        return;
    }
#define SCALED(value, c)                                                                                     \
    floats_fma(value, floats_splat(row->colour.scale[c]), floats_splat(row->colour.bias[c]))
    if (row->interleaved) {
        floats_store_triples((float *)(line + 3 * i), SCALED(sum->r, 0), SCALED(sum->g, 1),
                             SCALED(sum->b, 2));
    } else {
        line[i] = SCALED(sum->r, 0);
        line[i + row->vectors] = SCALED(sum->g, 1);
        line[i + 2 * row->vectors] = SCALED(sum->b, 2);
    }
}

/* A strip's rows are too short for the hardware to follow, so each prefetches the row that takes its place
 * for the next output row. `span` is one of a table's, which end at `end`. */
ALWAYS_INLINE ptrdiff_t prefetch_distance(const resample_layer *layer, GLOBAL const tap_span *span,
                                          GLOBAL const tap_span *end) {
    const ptrdiff_t rows = span + 1 < end ? span[1].first - span->first : 0;
    return (rows > 2 ? rows : 2) * (ptrdiff_t)layer->grid->planes[0].row_stride;
}

/* About one prefetch for each cache line that a vector's windows cover. */
ALWAYS_INLINE void prefetch_windows(const row_picks *row, ptrdiff_t record, int32_t source,
                                    ptrdiff_t windows) {
    UNROLLED
    for (ptrdiff_t i = 0; i < windows; i += 4 / WINDOWS_PER_VECTOR)
        fetch_ahead(
            row->rows[SAMPLE_IS_PIXEL(source) ? i : 0],
            row->offsets[(record * windows + i) * WINDOWS_PER_VECTOR + i * WINDOWS_PER_VECTOR / windows] +
                row->ahead);
}

ALWAYS_INLINE void sum_vectors(const row_picks *row, ptrdiff_t taps, int32_t source, ptrdiff_t windows,
                               floats *line) {
    for (ptrdiff_t i = 0; i < row->vectors; i++) {
        three_floats sum;
        prefetch_windows(row, taps * i, source, windows);
        sum_taps(row, taps * i, taps, source, windows, false, &sum);
        put_sum(row, &sum, source, line, i);
    }
}

/* For one block of taps and a constant number of windows. A linear filter's two taps are unrolled. */
ALWAYS_INLINE void sum_short(const row_picks *row, ptrdiff_t taps, int32_t source, ptrdiff_t windows,
                             floats *line) {
    if (taps == 2)
        sum_vectors(row, 2, source, windows, line);
    else
        sum_vectors(row, taps, source, windows, line);
}

ALWAYS_INLINE void sum_any(const row_picks *row, ptrdiff_t taps, int32_t source, ptrdiff_t windows,
                           bool narrow, floats *line) {
    for (ptrdiff_t i = 0; i < row->vectors; i++) {
        three_floats sum = {floats_splat(0), floats_splat(0), floats_splat(0)};
        for (ptrdiff_t tap = 0; tap < taps; tap += RESAMPLE_SUM_BLOCK) {
            const ptrdiff_t count = LEAST(taps - tap, RESAMPLE_SUM_BLOCK);
            three_floats block;
            sum_taps(row, taps * i + tap, count, source, windows, narrow, &block);
            sum.r = floats_add(sum.r, block.r);
            sum.g = floats_add(sum.g, block.g);
            sum.b = floats_add(sum.b, block.b);
        }
        put_sum(row, &sum, source, line, i);
    }
}

/* Sums one source row along the columns, for `vectors` vectors from `first`. */
ALWAYS_INLINE void sum_row(const resample_layer *layer, int32_t source, ptrdiff_t index, ptrdiff_t first,
                           ptrdiff_t vectors, ptrdiff_t ahead, floats *line) {
    GLOBAL const pick_table *picks = &layer->region->picks;
    const ptrdiff_t windows = picks->windows;
    const ptrdiff_t taps = layer->region->columns.most_taps;
    row_picks row;
    for (ptrdiff_t i = 0; i < (SAMPLE_IS_PIXEL(source) ? windows : 1); i++)
        row.rows[i] = layer->src[picks->plane[i]] + PLANE_ROW(layer->grid->planes[picks->plane[i]], index);
    row.shuffles =
        (GLOBAL const float *)(layer->table + picks->shuffles) + first * taps * (1 + windows) * FLOAT_LANES;
    row.offsets =
        (GLOBAL const int64_t *)(layer->table + picks->offsets) + first * taps * windows * WINDOWS_PER_VECTOR;
    if (SAMPLE_IS_PIXEL(source))
        row.colour = *(GLOBAL const resample_colour *)layer->table;
    row.vectors = vectors;
    row.ahead = ahead;
    row.interleaved = layer->grid->interleaved;
    row.clamp = layer->grid->clamp_rows;
    if (picks->narrow || windows > 4 || taps > RESAMPLE_SUM_BLOCK)
        sum_any(&row, taps, source, windows, picks->narrow, line);
    else if (windows == 1)
        sum_short(&row, taps, source, 1, line);
    else if (windows == 2)
        sum_short(&row, taps, source, 2, line);
    else if (windows == 3)
        sum_short(&row, taps, source, 3, line);
    else
        sum_short(&row, taps, source, 4, line);
}

/* The lines that make up an output row, and a sum of earlier blocks of them. */
typedef struct line_blend {
    int32_t count;
    const floats *lines[RESAMPLE_SUM_BLOCK + 1];
    float weights[RESAMPLE_SUM_BLOCK + 1];
} line_blend;

/* Output elements `step` bytes apart, which a blend gives from its vector `first` on. */
typedef struct output_run {
    GLOBAL uint8_t *to;
    ptrdiff_t step, length, first;
    int32_t channel; /* or -1 for all in turn */
} output_run;

ALWAYS_INLINE floats blend_at(const line_blend *blend, int32_t count, ptrdiff_t i) {
    floats sum = floats_mul(blend->lines[0][i], floats_splat(blend->weights[0]));
    UNROLLED
    for (int32_t tap = 1; tap < count; tap++)
        sum = floats_fma(blend->lines[tap][i], floats_splat(blend->weights[tap]), sum);
    return sum;
}

/* An int8 has the bits of a uint8 that is 256 larger, if it rounds to below zero. */
ALWAYS_INLINE floats as_stored(floats value, int32_t target) {
    if (target != SAMPLE_INT8)
        return value;
    value = floats_clamp(value, -128.0F, 127.0F);
    const floats below = floats_mul(floats_add(value, floats_splat(0.5F)), floats_splat(-0x1p40F));
    return floats_add(value, floats_clamp(below, 0.0F, 256.0F));
}

ALWAYS_INLINE void store_vector(GLOBAL uint8_t *to, floats value, int32_t target) {
    if (target == SAMPLE_FLOAT32)
        floats_store((GLOBAL float *)to, value);
    else if (target == SAMPLE_FLOAT16)
        floats_store_f16((GLOBAL uint16_t *)to, value);
    else
        floats_store_u8(to, as_stored(value, target));
}

ALWAYS_INLINE void store_part(const output_run *run, ptrdiff_t i, floats value, int32_t target) {
    const ptrdiff_t lanes = LEAST(run->length - i * FLOAT_LANES, FLOAT_LANES);
    GLOBAL uint8_t *to = run->to + i * FLOAT_LANES * run->step;
    if (lanes == FLOAT_LANES && run->step == SAMPLE_BYTES(target))
        store_vector(to, value, target);
    else
        store_lanes(to, run->step, lanes, as_stored(value, target), target);
}

ALWAYS_INLINE void blend_fixed(const line_blend *blend, int32_t count, const output_run *run,
                               ptrdiff_t vectors, int32_t target) {
    /* A copy that the stores cannot alias stays in registers. */
    line_blend own;
    UNROLLED
    for (int32_t tap = 0; tap < count; tap++) {
        own.lines[tap] = blend->lines[tap] + run->first;
        own.weights[tap] = blend->weights[tap];
    }
    GLOBAL uint8_t *to = run->to;
    UNROLLED
    for (ptrdiff_t i = 0; i < vectors; i++)
        store_vector(to + i * FLOAT_LANES * SAMPLE_BYTES(target), blend_at(&own, count, i), target);
}

ALWAYS_INLINE void blend_run(const line_blend *blend, const output_run *run, int32_t target) {
    ptrdiff_t done = run->step == SAMPLE_BYTES(target) ? run->length / FLOAT_LANES : 0;
    if (blend->count == 1)
        blend_fixed(blend, 1, run, done, target);
    else if (blend->count == 2)
        blend_fixed(blend, 2, run, done, target);
    else if (blend->count == 4)
        blend_fixed(blend, 4, run, done, target);
    else
        done = 0;
    for (ptrdiff_t i = done; i * FLOAT_LANES < run->length; i++)
        store_part(run, i, blend_at(blend, blend->count, run->first + i), target);
}

/* Three vectors, after which a run's channels repeat, of one value per channel. */
ALWAYS_INLINE void repeat_channels(const output_run *run, const float *values, floats *pattern) {
    if (run->channel < 0)
        floats_store_triples((float *)pattern, floats_splat(values[0]), floats_splat(values[1]),
                             floats_splat(values[2]));
    else
        pattern[0] = pattern[1] = pattern[2] = floats_splat(values[run->channel]);
}

/* Lines of pixels are already scaled, so the bounds of 0 and 255 are too. */
ALWAYS_INLINE void blend_clamped(const resample_layer *layer, const line_blend *blend,
                                 const output_run *run) {
    GLOBAL const resample_colour *colour = (GLOBAL const resample_colour *)layer->table;
    float black[3];
    float white[3];
    for (int32_t c = 0; c < 3; c++) {
        black[c] = colour->bias[c];
        white[c] = colour->bias[c] + 255 * colour->scale[c];
    }
    floats blacks[3];
    floats whites[3];
    repeat_channels(run, black, blacks);
    repeat_channels(run, white, whites);
    for (ptrdiff_t i = 0; i * FLOAT_LANES < run->length; i++) {
        const floats value = blend_at(blend, blend->count, run->first + i);
        const floats low = floats_min(blacks[i % 3], whites[i % 3]);
        const floats high = floats_max(blacks[i % 3], whites[i % 3]);
        store_part(run, i, floats_min(floats_max(value, low), high), (int32_t)layer->grid->target);
    }
}

ALWAYS_INLINE void fill_run(const resample_layer *layer, const output_run *run, int32_t target) {
    GLOBAL const float *fill = ((GLOBAL const resample_colour *)layer->table)->fill;
    const float values[3] = {fill[0], fill[1], fill[2]};
    floats pattern[3];
    repeat_channels(run, values, pattern);
    const ptrdiff_t bytes = (ptrdiff_t)FLOAT_LANES * SAMPLE_BYTES(target);
    const ptrdiff_t whole = run->step == SAMPLE_BYTES(target) ? run->length / FLOAT_LANES / 3 * 3 : 0;
    GLOBAL uint8_t *to = run->to;
    for (ptrdiff_t i = 0; i < whole; i += 3) {
        store_vector(to + i * bytes, pattern[0], target);
        store_vector(to + (i + 1) * bytes, pattern[1], target);
        store_vector(to + (i + 2) * bytes, pattern[2], target);
    }
    for (ptrdiff_t i = whole; i * FLOAT_LANES < run->length; i++)
        store_part(run, i, pattern[i % 3], target);
}

ALWAYS_INLINE void write_run(const resample_layer *layer, const line_blend *blend, const output_run *run,
                             int32_t target) {
    if (blend->count > 0)
        blend_run(blend, run, target);
    else
        fill_run(layer, run, target);
}

NEVER_INLINE void write_any(const resample_layer *layer, const line_blend *blend, const output_run *run) {
    if (layer->grid->clamp_result && blend->count > 0)
        blend_clamped(layer, blend, run);
    else if (layer->grid->target == SAMPLE_FLOAT32)
        write_run(layer, blend, run, SAMPLE_FLOAT32);
    else if (layer->grid->target == SAMPLE_FLOAT16)
        write_run(layer, blend, run, SAMPLE_FLOAT16);
    else if (layer->grid->target == SAMPLE_UINT8)
        write_run(layer, blend, run, SAMPLE_UINT8);
    else
        write_run(layer, blend, run, SAMPLE_INT8);
}

/* write_row for columns that lie apart, each with whole vectors of channels. */
ALWAYS_INLINE void write_columns(const resample_layer *layer, const line_blend *blend, ptrdiff_t y,
                                 ptrdiff_t first, ptrdiff_t length) {
    const resample_grid *grid = layer->grid;
    const ptrdiff_t channels = (ptrdiff_t)grid->channels;
    const ptrdiff_t bytes = (ptrdiff_t)grid->dst_channel_stride;
    GLOBAL uint8_t *column =
        layer->dst + y * grid->dst_row_stride + first / channels * grid->dst_column_stride;
    for (ptrdiff_t done = 0, channel = first % channels; done < length;
         channel = 0, column += grid->dst_column_stride) {
        const output_run run = {column + channel * bytes, bytes, LEAST(channels - channel, length - done),
                                done / FLOAT_LANES, 0};
        if (grid->target == SAMPLE_FLOAT32 && blend->count == 2 && !grid->clamp_result)
            blend_fixed(blend, 2, &run, run.length / FLOAT_LANES, SAMPLE_FLOAT32);
        else
            write_any(layer, blend, &run);
        done += run.length;
    }
}

/* Writes `length` lanes of an output row from lane `first`, where a lane is an element or a pixel. A blend of
 * no lines gives the fill value. */
NEVER_INLINE void write_row(const resample_layer *layer, const line_blend *blend, ptrdiff_t y,
                            ptrdiff_t first, ptrdiff_t length) {
    const resample_grid *grid = layer->grid;
    const bool pixels = SAMPLE_IS_PIXEL(grid->source);
    if (!pixels && !grid->interleaved && grid->channels > 1) {
        write_columns(layer, blend, y, first, length);
        return;
    }
    const ptrdiff_t joined = pixels && grid->interleaved ? 3 : 1;
    for (int32_t c = 0; c < (pixels && !grid->interleaved ? 3 : 1); c++) {
        output_run run;
        run.step = grid->interleaved ? SAMPLE_BYTES(grid->target) : (ptrdiff_t)grid->dst_column_stride;
        run.to =
            layer->dst + y * grid->dst_row_stride + c * grid->dst_channel_stride + first * joined * run.step;
        run.length = length * joined;
        run.first = c * ((length + FLOAT_LANES - 1) / FLOAT_LANES);
        run.channel = joined == 3 ? -1 : c;
        write_any(layer, blend, &run);
    }
}

/* Source row i is kept in line i % size. One more line holds the sum of earlier blocks. */
typedef struct line_ring {
    int32_t size;
    ptrdiff_t line_vectors;
    int32_t holds[RESAMPLE_SUM_BLOCK];
    floats vectors[SCRATCH_VECTORS];
} line_ring;

/* Lists the lines of one output row, summing those source rows that the ring does not hold. */
ALWAYS_INLINE void gather_lines(const resample_layer *layer, int32_t source, tap_span span, ptrdiff_t first,
                                ptrdiff_t vectors, ptrdiff_t ahead, line_ring *ring, line_blend *blend) {
    GLOBAL const float *weights = (GLOBAL const float *)(layer->table + layer->region->rows.weights);
    floats *earlier = ring->vectors + ring->size * ring->line_vectors;
    blend->count = 0;
    for (int32_t tap = 0; tap < span.count; tap++) {
        if (tap > 0 && tap % RESAMPLE_SUM_BLOCK == 0) {
            for (ptrdiff_t i = 0; i < vectors * (SAMPLE_IS_PIXEL(source) ? 3 : 1); i++)
                earlier[i] = blend_at(blend, blend->count, i);
            blend->count = 0;
        }
        const int32_t index = span.first + tap;
        const int32_t slot = index & (ring->size - 1);
        floats *line = ring->vectors + slot * ring->line_vectors;
        if (ring->holds[slot] != index)
            sum_row(layer, source, index, first, vectors, ahead, line);
        ring->holds[slot] = index;
        blend->lines[blend->count] = line;
        blend->weights[blend->count++] = weights[span.weights + tap];
        if (tap >= RESAMPLE_SUM_BLOCK && (blend->count == RESAMPLE_SUM_BLOCK || tap + 1 == span.count)) {
            blend->lines[blend->count] = earlier;
            blend->weights[blend->count++] = 1;
        }
    }
}

ALWAYS_INLINE void resample_rows(const resample_layer *layer, int32_t source, ptrdiff_t top,
                                 ptrdiff_t bottom) {
    const axis_table rows = layer->region->rows;
    const ptrdiff_t per_column = SAMPLE_IS_PIXEL(source) ? 1 : (ptrdiff_t)layer->grid->channels;
    const ptrdiff_t left = layer->region->columns.begin * per_column;
    const ptrdiff_t right = layer->region->columns.end * per_column;
    const ptrdiff_t whole = (ptrdiff_t)layer->grid->width * per_column;
    line_blend blend;
    blend.count = 0;
    for (ptrdiff_t y = top; y < bottom; y++) {
        const bool inside = y >= rows.begin && y < rows.end;
        if (!inside || left > 0)
            write_row(layer, &blend, y, 0, inside ? left : whole);
        if (inside && right < whole)
            write_row(layer, &blend, y, right, whole - right);
    }

    line_ring ring;
    for (ring.size = 1; ring.size < LEAST(rows.most_taps, RESAMPLE_SUM_BLOCK);)
        ring.size *= 2;
    ring.line_vectors = SCRATCH_VECTORS / (ring.size + (rows.most_taps > ring.size));
    const ptrdiff_t strip = ring.line_vectors / (SAMPLE_IS_PIXEL(source) ? 3 : 1) * FLOAT_LANES;
    GLOBAL const tap_span *spans = (GLOBAL const tap_span *)(layer->table + rows.spans);
    for (ptrdiff_t first = left; first < right; first += strip) {
        const ptrdiff_t length = LEAST(right - first, strip);
        for (int32_t slot = 0; slot < ring.size; slot++)
            ring.holds[slot] = -1;
        for (ptrdiff_t y = top > rows.begin ? top : rows.begin; y < LEAST(bottom, rows.end); y++) {
            GLOBAL const tap_span *span = spans + (y - rows.begin);
            gather_lines(layer, source, *span, (first - left) / FLOAT_LANES,
                         (length + FLOAT_LANES - 1) / FLOAT_LANES,
                         prefetch_distance(layer, span, spans + (rows.end - rows.begin)), &ring, &blend);
            write_row(layer, &blend, y, first, length);
        }
    }
}

/* Moves on from the first layer of the first region. */
ALWAYS_INLINE void go_to_layer(resample_layer *layer, int64_t number) {
    const resample_grid *grid = layer->grid;
    for (int64_t axis = grid->rank - 1; axis >= 0; axis--) {
        const int64_t index = number % grid->carried[axis].size;
        number /= grid->carried[axis].size;
        for (int32_t c = 0; c < 3; c++)
            layer->src[c] += index * grid->carried[axis].src_stride;
        layer->dst += index * grid->carried[axis].dst_stride;
    }
    layer->dst += number * grid->dst_region_stride;
    layer->region = (GLOBAL const region_table *)((GLOBAL const resample_colour *)layer->table + 1) + number;
}

/* Does one of grid->tasks. `whole` has the addresses of the first layer, and no region. */
ALWAYS_INLINE void resample_task(const resample_layer *whole, int32_t source, int64_t task) {
    const resample_grid *grid = whole->grid;
    const int64_t end = share_start(grid->rows, task + 1, grid->tasks);
    for (int64_t next = share_start(grid->rows, task, grid->tasks); next < end;) {
        resample_layer layer = *whole;
        const int64_t top = next % grid->height;
        const int64_t count = LEAST(grid->height - top, end - next);
        go_to_layer(&layer, next / grid->height);
        resample_rows(&layer, source, (ptrdiff_t)top, (ptrdiff_t)(top + count));
        next += count;
    }
}

#endif
