/* The remap loops, written once over a level's vector wrappers, which are included first.
 * A vector is VECTOR_BYTES wide and made of 16-byte lanes; shuffles and zips stay within a lane. */
#ifndef DLPRIM_BACKEND_CPU_REMAP_VECTOR_H
#define DLPRIM_BACKEND_CPU_REMAP_VECTOR_H

#include "backend/cpu/remap_loops.h"
#include "simd/c/ordering.h"

#include <string.h>

#define LANES (VECTOR_BYTES / LANE_BYTES)
#define SPECIALISED static inline __attribute__((always_inline))
/* A core that runs in order waits for each load, unless several are started before any is stored. */
#define BATCH_VECTORS 4

/* The address may lie outside the buffer, where a pointer may not go. */
SPECIALISED void prefetch(const uint8_t *from, ptrdiff_t ahead) {
    __builtin_prefetch(
        (const void *)((uintptr_t)from + (uintptr_t)ahead)); // NOLINT(performance-no-int-to-ptr)
}

/* The last vector moves back to end in place. */
SPECIALISED void copy_run(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes, ptrdiff_t ahead) {
    const ptrdiff_t last = bytes - VECTOR_BYTES;
    ptrdiff_t at = 0;
    if (bytes >= 8 * (ptrdiff_t)VECTOR_BYTES) {
        /* Stores that cross a cache line cost more than loads that do. */
        vector_store(dst, vector_load(src));
        at = VECTOR_BYTES - (ptrdiff_t)((uintptr_t)dst % VECTOR_BYTES);
    }
#ifdef ORDERS_LOOPS
    for (; at + (ptrdiff_t)(BATCH_VECTORS - 1) * VECTOR_BYTES < last;
         at += (ptrdiff_t)BATCH_VECTORS * VECTOR_BYTES) {
        prefetch(src + at, ahead);
        vector_copy_four(dst + at, src + at);
    }
#else
#pragma GCC unroll 4
#endif
    for (; at < last; at += VECTOR_BYTES) {
        prefetch(src + at, ahead);
        vector_store(dst + at, vector_load(src + at));
    }
    vector_store(dst + last, vector_load(src + last));
}

static void copy_line(const remap_line *line) {
    copy_run(line->dst, line->src, line->count * (ptrdiff_t)line->walk->item_bytes,
             (ptrdiff_t)line->walk->prefetch);
}

static void move_runs(const remap_line *line) {
    const remap_line at = *line;
    const walk_axis along = at.walk->line.along;
    const ptrdiff_t bytes = (ptrdiff_t)at.walk->item_bytes;
    const ptrdiff_t ahead = (ptrdiff_t)at.walk->prefetch;
    for (ptrdiff_t i = 0; i < at.count; i++) {
        uint8_t *dst = at.dst + i * (ptrdiff_t)along.dst_stride;
        const int64_t offset = at.table ? at.table[i] : i * along.src_stride;
        if (offset == REMAP_FILL)
            dlpi_fill_bytes(dst, at.walk->fill, (size_t)bytes);
        else
            copy_run(dst, at.src + (ptrdiff_t)offset, bytes, ahead);
    }
}

SPECIALISED vector shuffle_vector(const uint8_t *src, const int64_t *offsets, const uint8_t *controls,
                                  ptrdiff_t windows) {
    vector result = vector_shuffle(vector_load_lanes(src, offsets), vector_load(controls));
#pragma GCC unroll 3
    for (ptrdiff_t i = 1; i < windows; i++)
        result = vector_or(result, vector_shuffle(vector_load_lanes(src, offsets + i * LANES),
                                                  vector_load(controls + i * VECTOR_BYTES)));
    return result;
}

SPECIALISED vector shuffle_numbered(const remap_line *at, const walk_shuffle *shuffle, const uint8_t *src,
                                    ptrdiff_t number, ptrdiff_t windows, bool has_fills) {
    const uint8_t *controls =
        (const uint8_t *)(at->data + shuffle->controls) + number * windows * VECTOR_BYTES;
    const vector result =
        shuffle_vector(src, at->data + shuffle->offsets + number * windows * LANES, controls, windows);
    return has_fills
               ? vector_or(result,
                           vector_load((const uint8_t *)(at->data + shuffle->fills) + number * VECTOR_BYTES))
               : result;
}

SPECIALISED void shuffle_blocks(const remap_line *line, ptrdiff_t windows, bool has_fills) {
    const remap_line at = *line;
    const walk_axis along = at.walk->line.along;
    const walk_shuffle shuffle = at.walk->shuffle;
    const ptrdiff_t ahead = (ptrdiff_t)at.walk->prefetch;
    const ptrdiff_t last_block = at.count - (ptrdiff_t)shuffle.block_items;
    const ptrdiff_t last_vector = (ptrdiff_t)shuffle.vectors - 1;
    uint8_t padded[LANE_BYTES] = {0};
    for (ptrdiff_t next = 0; next < at.count; next += (ptrdiff_t)shuffle.block_items) {
        const ptrdiff_t first = next < last_block ? next : last_block;
        uint8_t *dst = at.dst + first * (ptrdiff_t)along.dst_stride;
        const int64_t offset = at.table ? at.table[first] : first * along.src_stride;
        if (offset == REMAP_FILL) {
            dlpi_fill_bytes(dst, at.walk->fill, (size_t)shuffle.block_bytes);
            continue;
        }
        const uint8_t *src = at.src + (ptrdiff_t)(offset + shuffle.span_start);
        if (shuffle.span_bytes < LANE_BYTES)
            src = memcpy(padded, src, (size_t)shuffle.span_bytes);
        ptrdiff_t i = 0;
#ifdef ORDERS_LOOPS
        for (; windows == 1 && i + BATCH_VECTORS <= last_vector; i += BATCH_VECTORS) {
            vector batch[BATCH_VECTORS];
#pragma GCC unroll 4
            for (ptrdiff_t k = 0; k < BATCH_VECTORS; k++)
                batch[k] = shuffle_numbered(&at, &shuffle, src, i + k, 1, has_fills);
            prefetch(src + at.data[shuffle.offsets + i], ahead);
#pragma GCC unroll 4
            for (ptrdiff_t k = 0; k < BATCH_VECTORS; k++)
                vector_store(dst + (i + k) * VECTOR_BYTES, batch[k]);
        }
#endif
        for (; i < last_vector; i++) {
            prefetch(src + at.data[shuffle.offsets + (int64_t)i * windows * LANES], ahead);
            vector_store(dst + i * VECTOR_BYTES, shuffle_numbered(&at, &shuffle, src, i, windows, has_fills));
        }
        vector_store(dst + shuffle.block_bytes - VECTOR_BYTES,
                     shuffle_numbered(&at, &shuffle, src, last_vector, windows, has_fills));
    }
}

static void shuffle_line(const remap_line *line) {
    const ptrdiff_t windows = (ptrdiff_t)line->walk->shuffle.windows;
    if (line->walk->shuffle.fills >= 0) {
        if (windows == 1)
            shuffle_blocks(line, 1, true);
        else
            shuffle_blocks(line, windows, true);
        return;
    }
    switch (windows) {
    case 1:
        shuffle_blocks(line, 1, false);
        break;
    case 2:
        shuffle_blocks(line, 2, false);
        break;
    case 3:
        shuffle_blocks(line, 3, false);
        break;
    case 4:
        shuffle_blocks(line, 4, false);
        break;
    default:
        shuffle_blocks(line, windows, false);
    }
}

SPECIALISED void pixel_concat_blocks(const pixel_concat_stretch *stretch, ptrdiff_t count) {
    const pixel_concat_stretch at = *stretch;
    const pixel_concat concat = *at.concat;
    const ptrdiff_t last_block = at.pixels - (ptrdiff_t)concat.block_pixels;
    const ptrdiff_t vectors = (ptrdiff_t)(concat.block_pixels * concat.pixel_bytes / VECTOR_BYTES);
    for (ptrdiff_t next = 0; next < at.pixels; next += (ptrdiff_t)concat.block_pixels) {
        const ptrdiff_t first = next < last_block ? next : last_block;
        for (ptrdiff_t i = 0; i < vectors; i++) {
            vector parts[PIXEL_CONCAT_MAX_SOURCES];
#pragma GCC unroll 4
            for (ptrdiff_t k = 0; k < count; k++) {
                const pixel_concat_source *source = &concat.sources[k];
                parts[k] =
                    shuffle_vector(at.src[k] + first * source->bytes, at.data + source->offsets + i * LANES,
                                   (const uint8_t *)(at.data + source->controls) + i * VECTOR_BYTES, 1);
                parts[0] = vector_or(parts[0], parts[k]);
            }
            vector_store(at.dst + first * concat.pixel_bytes + i * VECTOR_BYTES, parts[0]);
        }
    }
}

static void pixel_concat_pixels(const pixel_concat_stretch *stretch) {
    if (stretch->concat->count == 2)
        pixel_concat_blocks(stretch, 2);
    else if (stretch->concat->count == 3)
        pixel_concat_blocks(stretch, 3);
    else
        pixel_concat_blocks(stretch, 4);
}

/* Given a count, clang unrolls a loop before inlining has made its length a constant, and the rows spill. */
#if defined(ORDERS_LOOPS) && defined(__clang__)
#define UNROLL_SQUARE(most) _Pragma("clang loop unroll(full)")
#else
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_SQUARE(most) PRAGMA(GCC unroll most)
#endif

/* Transposes one square in each lane: log2(side) perfect shuffles of the rows. */
SPECIALISED void transpose_rows(vector *rows, int32_t width) {
    const ptrdiff_t side = LANE_BYTES / width;
    vector zipped[LANE_BYTES];
    UNROLL_SQUARE(4)
    for (ptrdiff_t done = 1; done < side; done *= 2) {
        UNROLL_SQUARE(8)
        for (ptrdiff_t i = 0; i < side / 2; i++) {
            zipped[2 * i] = vector_zip_low(rows[i], rows[i + side / 2], width);
            zipped[2 * i + 1] = vector_zip_high(rows[i], rows[i + side / 2], width);
        }
        UNROLL_SQUARE(16)
        for (ptrdiff_t i = 0; i < side; i++)
            rows[i] = zipped[i];
    }
}

/* The lanes' squares lie side by side in the source if `wide_loads`, and in the destination if not. */
SPECIALISED void transpose_squares(uint8_t *dst, ptrdiff_t dst_stride, const uint8_t *src,
                                   ptrdiff_t src_stride, int32_t width, bool wide_loads) {
    const ptrdiff_t side = LANE_BYTES / width;
    vector rows[LANE_BYTES];
    UNROLL_SQUARE(16)
    for (ptrdiff_t i = 0; i < side; i++)
        rows[i] = wide_loads ? vector_load(src + i * src_stride)
                             : vector_load_spaced(src + i * src_stride, side * src_stride);
    transpose_rows(rows, width);
    UNROLL_SQUARE(16)
    for (ptrdiff_t i = 0; i < side; i++) {
#if defined(ORDERS_LOOPS) && defined(__clang__)
        /* Otherwise the last zips become slow interleaving stores, whose addresses spill. */
        keep_in_order(rows[i]);
        vector_store(dst, rows[i]);
        dst += dst_stride;
        keep_stepping(dst);
#else
        if (wide_loads)
            vector_store_spaced(dst + i * dst_stride, side * dst_stride, rows[i]);
        else
            vector_store(dst + i * dst_stride, rows[i]);
#endif
    }
}

/* The inner loop runs along rows of the destination, or of a far source. */
SPECIALISED void transpose_tile(const remap_line *line, int32_t width, bool far_source) {
    const remap_line at = *line;
    const ptrdiff_t src_stride = (ptrdiff_t)at.walk->line.along.src_stride;
    const ptrdiff_t ahead = (ptrdiff_t)at.walk->prefetch;
    const ptrdiff_t side = LANE_BYTES / width;
    const ptrdiff_t last_outer = (far_source ? at.count : at.cross_count) - side;
    const ptrdiff_t last_inner = (far_source ? at.cross_count : at.count) - side * LANES;
    for (ptrdiff_t next_outer = 0; next_outer < last_outer + side; next_outer += side) {
        const ptrdiff_t outer = next_outer < last_outer ? next_outer : last_outer;
        for (ptrdiff_t next_inner = 0; next_inner < last_inner + side * LANES; next_inner += side * LANES) {
            const ptrdiff_t inner = next_inner < last_inner ? next_inner : last_inner;
            const ptrdiff_t row = far_source ? inner : outer;
            const ptrdiff_t column = far_source ? outer : inner;
            const uint8_t *src = at.src + column * src_stride + row * width;
            if (ahead != 0 && row == 0)
                for (ptrdiff_t i = 0; i < (far_source ? side : side * LANES); i++)
                    prefetch(src + i * src_stride, ahead);
            transpose_squares(at.dst + row * at.cross_stride + column * width, at.cross_stride, src,
                              src_stride, width, far_source);
        }
    }
}

SPECIALISED void transpose_width(const remap_line *line, int32_t width) {
    if (line->walk->far_source)
        transpose_tile(line, width, true);
    else
        transpose_tile(line, width, false);
}

static void transpose_line(const remap_line *line) {
    switch (line->walk->item_bytes) {
    case 1:
        transpose_width(line, 1);
        break;
    case 2:
        transpose_width(line, 2);
        break;
    case 4:
        transpose_width(line, 4);
        break;
    default:
        transpose_width(line, 8);
    }
}

#if LANES == 1
SPECIALISED void interleave_lanes(const remap_line *line, ptrdiff_t ways) {
    const remap_line at = *line;
    const walk_axis along = at.walk->line.along;
    const walk_interleave interleave = at.walk->interleave;
    const ptrdiff_t dst_spacing = at.cross_count > 1 ? at.cross_stride : LANE_BYTES;
    const ptrdiff_t ahead = (ptrdiff_t)at.walk->prefetch;
    const ptrdiff_t last = at.count - (ptrdiff_t)interleave.lane_items;
    vector controls[INTERLEAVE_MAX_WAYS * INTERLEAVE_MAX_WAYS];
#pragma GCC unroll 16
    for (ptrdiff_t i = 0; i < ways * ways; i++)
        controls[i] = vector_load((const uint8_t *)(at.data + interleave.controls) + i * LANE_BYTES);
    for (ptrdiff_t next = 0; next < at.count; next += (ptrdiff_t)interleave.lane_items) {
        const ptrdiff_t first = next < last ? next : last;
        const uint8_t *src = at.src + first * along.src_stride;
        vector in[INTERLEAVE_MAX_WAYS];
        prefetch(src, ahead);
#pragma GCC unroll 4
        for (ptrdiff_t j = 0; j < ways; j++)
            in[j] = vector_load(src + j * interleave.src_spacing);
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < ways; i++) {
#ifdef ORDERS_LOOPS
            const vector out = vector_shuffle_many(in, ways, vector_join_controls(controls + i * ways, ways));
#else
            vector out = vector_shuffle(in[0], controls[i * ways]);
#pragma GCC unroll 3
            for (ptrdiff_t j = 1; j < ways; j++)
                out = vector_or(out, vector_shuffle(in[j], controls[i * ways + j]));
#endif
            vector_store(at.dst + first * along.dst_stride + i * dst_spacing, out);
        }
    }
}

/* Pixels of three bytes are widened to four for the transpose. */
static void transpose_triples(const remap_line *line) {
    static const uint8_t widen[LANE_BYTES] = {0, 1, 2, 0x80, 3, 4, 5, 0x80, 6, 7, 8, 0x80, 9, 10, 11, 0x80};
    static const uint8_t narrow[LANE_BYTES] = {0,  1,  2,  4,  5,    6,    8,    9,
                                               10, 12, 13, 14, 0x80, 0x80, 0x80, 0x80};
    const remap_line at = *line;
    const ptrdiff_t src_stride = (ptrdiff_t)at.walk->line.along.src_stride;
    for (ptrdiff_t next_row = 0; next_row < at.cross_count; next_row += 4) {
        const ptrdiff_t row = next_row < at.cross_count - 4 ? next_row : at.cross_count - 4;
        for (ptrdiff_t next_column = 0; next_column < at.count; next_column += 4) {
            const ptrdiff_t column = next_column < at.count - 4 ? next_column : at.count - 4;
            vector rows[LANE_BYTES];
#pragma GCC unroll 4
            for (ptrdiff_t i = 0; i < 4; i++)
                rows[i] = vector_shuffle(lane_load_twelve(at.src + (column + i) * src_stride + row * 3),
                                         vector_load(widen));
            transpose_rows(rows, 4);
#pragma GCC unroll 4
            for (ptrdiff_t i = 0; i < 4; i++)
                lane_store_twelve(at.dst + (row + i) * at.cross_stride + column * 3,
                                  vector_shuffle(rows[i], vector_load(narrow)));
        }
    }
}

static void interleave_line(const remap_line *line) {
    if (line->walk->interleave.ways == 2)
        interleave_lanes(line, 2);
    else if (line->walk->interleave.ways == 3)
        interleave_lanes(line, 3);
    else
        interleave_lanes(line, 4);
}
#endif

static void install_remap(remap_loops *loops) {
#if LANES == 1
    loops->interleave = (line_loop){LEVEL_NAME " interleave", interleave_line};
    loops->triples = (line_loop){LEVEL_NAME " triples", transpose_triples};
#endif
    loops->vector_bytes = VECTOR_BYTES;
    loops->vectors[LANES / 2] = (vector_loops){
        .copy = {LEVEL_NAME " copy", copy_line},
        .runs = {LEVEL_NAME " runs", move_runs},
        .shuffle = {LEVEL_NAME " shuffle", shuffle_line},
        .transpose = {LEVEL_NAME " transpose", transpose_line},
        .pixel_concat_name = LEVEL_NAME " pixel concat",
        .concat = pixel_concat_pixels,
    };
}

#endif
