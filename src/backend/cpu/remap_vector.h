/* The remap loops, written once over a level's vector wrappers, which are included first.
 * A vector is VECTOR_BYTES wide and made of 16-byte lanes; shuffles and zips stay within a lane. */
#ifndef DLPRIM_BACKEND_CPU_REMAP_VECTOR_H
#define DLPRIM_BACKEND_CPU_REMAP_VECTOR_H

#include "backend/cpu/remap_loops.h"
#include "backend/cpu/short_copy.h"
#include "base/integer.h"
#include "simd/c/ordering.h"
#include "simd/common/prefetch.h"

#include <string.h>

#ifndef CAN_STREAM
#define CAN_STREAM false
#define vector_stream vector_store
#endif

#define LANES (VECTOR_BYTES / LANE_BYTES)
#define SPECIALISED static inline __attribute__((always_inline))
/* A core that runs in order waits for each load, unless several are started before any is stored. */
#define BATCH_VECTORS 4
#define REPEAT_GROUP_BYTES (8 << 10)
#define TRANSPOSE_STAGE_BYTES (20 << 10) /* with a stream's stage, it must fit the promised stack */

/* Given a count, clang unrolls a loop before inlining has made its length a constant, and its arrays spill.
 */
#if defined(ORDERS_LOOPS) && defined(__clang__)
#define UNROLL_FULLY(most) _Pragma("clang loop unroll(full)")
#else
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_FULLY(most) PRAGMA(GCC unroll most)
#endif

/* For a vector or more. The last vector moves back to end in place. */
SPECIALISED void copy_vectors(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    const ptrdiff_t last = bytes - VECTOR_BYTES;
    for (ptrdiff_t at = 0; at < last; at += VECTOR_BYTES) {
        vector_store(dst + at, vector_load(src + at));
        /* Or the compiler makes a call of the loop. */
        __asm__("" : "+r"(at));
    }
    vector_store(dst + last, vector_load(src + last));
}

/* The same for runs that may be long. */
SPECIALISED void copy_run(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes, ptrdiff_t ahead) {
    const ptrdiff_t last = bytes - VECTOR_BYTES;
    ptrdiff_t at = 0;
    if (bytes >= 8 * (ptrdiff_t)VECTOR_BYTES) {
#ifdef HAS_STRING_COPY
        if (try_string_copy(dst, src, bytes))
            return;
#endif
        /* Stores that cross a cache line cost more than loads that do. */
        vector_store(dst, vector_load(src));
        at = VECTOR_BYTES - (ptrdiff_t)((uintptr_t)dst % VECTOR_BYTES);
    }
#ifdef ORDERS_LOOPS
    for (; at + (ptrdiff_t)(BATCH_VECTORS - 1) * VECTOR_BYTES < last;
         at += (ptrdiff_t)BATCH_VECTORS * VECTOR_BYTES) {
        fetch_ahead(src + at, ahead);
        vector_copy_four(dst + at, src + at);
    }
#else
#pragma GCC unroll 4
#endif
    for (; at < last; at += VECTOR_BYTES) {
        fetch_ahead(src + at, ahead);
        vector_store(dst + at, vector_load(src + at));
    }
    vector_store(dst + last, vector_load(src + last));
}

/* A run prefetches on one side only: in the destination if the plan asks for that. */
static inline ptrdiff_t run_prefetch(const uint8_t *dst, const uint8_t *src, int64_t in_source,
                                     int64_t in_destination) {
    return (ptrdiff_t)(in_destination ? (uintptr_t)dst - (uintptr_t)src + (uintptr_t)in_destination
                                      : (uintptr_t)in_source);
}

static void copy_line(const remap_line *line) {
    const remap_walk *walk = line->walk;
    copy_run(line->dst, line->src, line->count * (ptrdiff_t)walk->item_bytes,
             run_prefetch(line->dst, line->src, walk->prefetch, walk->write_prefetch));
}

static void move_runs(const remap_line *line) {
    const remap_line at = *line;
    const walk_axis along = at.walk->line.along;
    const ptrdiff_t bytes = (ptrdiff_t)at.walk->item_bytes;
    const int64_t ahead = at.walk->prefetch;
    const int64_t write_ahead = at.walk->write_prefetch;
    for (ptrdiff_t i = 0; i < at.count; i++) {
        uint8_t *dst = at.dst + i * (ptrdiff_t)along.dst_stride;
        const int64_t offset = at.table ? at.table[i] : i * along.src_stride;
        if (offset == REMAP_FILL) {
            dlpi_fill_bytes(dst, at.walk->fill, (size_t)bytes);
            continue;
        }
        const uint8_t *src = at.src + (ptrdiff_t)offset;
        copy_run(dst, src, bytes, run_prefetch(dst, src, ahead, write_ahead));
    }
}

SPECIALISED void pad_rows_of(const remap_line *line, ptrdiff_t item_bytes) {
    const remap_line at = *line;
    const walk_axis along = at.walk->line.along;
    const walk_padding padding = at.walk->padding;
    const int64_t *table = at.data + padding.table;
    const ptrdiff_t core_offset = (ptrdiff_t)table[padding.core_begin];
    const int64_t fill[] = {at.walk->fill, at.walk->fill};
    for (ptrdiff_t row = 0; row < at.count; row++) {
        uint8_t *dst = at.dst + row * (ptrdiff_t)along.dst_stride;
        const int64_t offset = at.table ? at.table[row] : row * along.src_stride;
        if (offset == REMAP_FILL) {
            dlpi_fill_bytes(dst, fill[0], (size_t)(padding.items * item_bytes));
            continue;
        }
        const uint8_t *src = at.src + (ptrdiff_t)offset;
        for (ptrdiff_t i = 0; i < padding.core_begin; i++)
            copy_short(dst + i * item_bytes, table[i] == REMAP_FILL ? (const uint8_t *)fill : src + table[i],
                       item_bytes);
        copy_vectors(dst + padding.core_begin * item_bytes, src + core_offset,
                     (ptrdiff_t)(padding.core_end - padding.core_begin) * item_bytes);
        for (ptrdiff_t i = (ptrdiff_t)padding.core_end; i < padding.items; i++)
            copy_short(dst + i * item_bytes, table[i] == REMAP_FILL ? (const uint8_t *)fill : src + table[i],
                       item_bytes);
    }
}

static void pad_rows(const remap_line *line) {
    if (line->walk->padding.item_bytes == 4)
        pad_rows_of(line, 4);
    else
        pad_rows_of(line, (ptrdiff_t)line->walk->padding.item_bytes);
}

SPECIALISED vector shuffle_window(const uint8_t *src, const int64_t *offsets, const uint8_t *control) {
    return vector_shuffle(vector_load_lanes(src, offsets), vector_load(control));
}

SPECIALISED vector period_window(const uint8_t *src, const int64_t *offsets, const vector *controls,
                                 ptrdiff_t at, bool whole) {
#if VECTOR_BYTES == 64
    if (whole)
        return vector_shuffle(vector_permute_words(vector_load(src + offsets[at]), controls[2 * at]),
                              controls[2 * at + 1]);
#endif
    (void)whole;
    return vector_shuffle(vector_load_lanes(src, offsets + at * LANES), controls[at]);
}

/* Where a periodic shuffle puts each result: in `repeats` rows, and past the caches if it `streams`. */
typedef struct period_output {
    ptrdiff_t repeats, stride;
    ptrdiff_t ahead; /* how far to prefetch, or 0 */
    bool streams;
} period_output;

/* `count` periods of `vectors` vectors each. The compiler keeps the controls and offsets in registers. */
SPECIALISED void shuffle_period(uint8_t *dst, period_output output, const uint8_t *src, ptrdiff_t src_step,
                                const int64_t *offsets, const vector *controls, ptrdiff_t count,
                                ptrdiff_t vectors, ptrdiff_t windows, bool whole) {
    const ptrdiff_t end = count * vectors;
    vector results[BATCH_VECTORS];
    UNROLL_FULLY(4)
    for (ptrdiff_t i = 0; i < end; i++) {
        UNROLL_FULLY(4)
        for (ptrdiff_t window = 0; window < windows; window++) {
            const ptrdiff_t at = i % vectors * windows + window;
            const vector part = period_window(src + i / vectors * src_step, offsets, controls, at, whole);
            results[i] = window == 0 ? part : vector_or(results[i], part);
        }
    }
    for (ptrdiff_t left = output.repeats;; dst += output.stride) {
        if (CAN_STREAM && output.streams) {
            UNROLL_FULLY(4)
            for (ptrdiff_t i = 0; i < end; i++)
                vector_stream(dst + i * VECTOR_BYTES, results[i]);
        } else {
            if (FETCHES_TO_WRITE && output.ahead) {
                UNROLL_FULLY(3)
                for (ptrdiff_t at = 0; at < end * VECTOR_BYTES; at += CACHE_LINE_BYTES)
                    fetch_to_write(dst + at, output.ahead);
            }
            UNROLL_FULLY(4)
            for (ptrdiff_t i = 0; i < end; i++)
                vector_store(dst + i * VECTOR_BYTES, results[i]);
        }
        if (__builtin_expect(--left == 0, 1))
            return;
    }
}

SPECIALISED void shuffle_periods(const remap_line *line, ptrdiff_t vectors, ptrdiff_t windows, bool whole) {
    const remap_walk *walk = line->walk;
    const walk_shuffle *shuffle = &walk->shuffle;
    const ptrdiff_t shuffles = vectors * windows * (whole ? 2 : 1);
    const ptrdiff_t loads = vectors * windows * (whole ? 1 : LANES);
    vector controls[2 * PERIOD_MAX_SHUFFLES];
    int64_t offsets[PERIOD_MAX_SHUFFLES * LANES];
    UNROLL_FULLY(12)
    for (ptrdiff_t i = 0; i < shuffles; i++)
        controls[i] = vector_load((const uint8_t *)(line->data + shuffle->controls) + i * VECTOR_BYTES);
    UNROLL_FULLY(36)
    for (ptrdiff_t i = 0; i < loads; i++)
        offsets[i] = line->data[shuffle->offsets + i];

    const ptrdiff_t together = vectors == 1 ? 2 : 1;
    const ptrdiff_t step = (ptrdiff_t)(shuffle->block_items * walk->line.along.src_stride);
    const ptrdiff_t ahead = (ptrdiff_t)walk->prefetch;
    const ptrdiff_t last_item = line->count - together * (ptrdiff_t)shuffle->block_items;
    const ptrdiff_t last_src = last_item * (ptrdiff_t)walk->line.along.src_stride;
    const ptrdiff_t last_dst = last_item * (ptrdiff_t)walk->item_bytes;
    const ptrdiff_t reach =
        (whole && vectors == 3 ? 3 : 2 * windows) * VECTOR_BYTES; /* about what a turn of the loop reads */
    const period_output output = {(ptrdiff_t)walk->repeats, line->cross_stride,
                                  (ptrdiff_t)walk->write_prefetch, line->streams};
    for (ptrdiff_t row = 0; row < line->cross_count; row++) {
        const uint8_t *row_src =
            line->src + (ptrdiff_t)(shuffle->span_start + row * walk->cross.along.src_stride);
        const uint8_t *src = row_src;
        uint8_t *dst = line->dst + row * output.repeats * output.stride;
        uint8_t *end = dst + last_dst;
        for (; dst < end; dst += together * vectors * VECTOR_BYTES, src += together * step) {
            UNROLL_FULLY(4)
            for (ptrdiff_t at = 0; at < reach; at += CACHE_LINE_BYTES)
                fetch_ahead(src, ahead + at);
            shuffle_period(dst, output, src, step, offsets, controls, together, vectors, windows, whole);
        }
        shuffle_period(end, output, row_src + last_src, step, offsets, controls, together, vectors, windows,
                       whole);
    }
}

SPECIALISED void shuffle_whole_windows(const remap_line *line) {
    const walk_shuffle *shuffle = &line->walk->shuffle;
    if (shuffle->vectors == 3 && shuffle->windows == 1)
        shuffle_periods(line, 3, 1, true);
    else if (shuffle->vectors == 3)
        shuffle_periods(line, 3, 2, true);
    else if (shuffle->windows == 1)
        shuffle_periods(line, 1, 1, true);
    else
        shuffle_periods(line, 1, 2, true);
}

static void periodic_line(const remap_line *line) {
    const walk_shuffle *shuffle = &line->walk->shuffle;
    if (VECTOR_BYTES == 64 && shuffle->whole_windows)
        shuffle_whole_windows(line);
    else if (shuffle->vectors == 3 && shuffle->windows == 1)
        shuffle_periods(line, 3, 1, false);
    else if (shuffle->vectors == 3 && shuffle->windows == 2)
        shuffle_periods(line, 3, 2, false);
    else if (shuffle->vectors == 3)
        shuffle_periods(line, 3, 3, false);
    else if (shuffle->windows == 1)
        shuffle_periods(line, 1, 1, false);
    else if (shuffle->windows == 2)
        shuffle_periods(line, 1, 2, false);
    else if (shuffle->windows == 3)
        shuffle_periods(line, 1, 3, false);
    else
        shuffle_periods(line, 1, 4, false);
}

/* Blocks that share each load of a control and its offsets, which would otherwise outnumber the source's. */
typedef struct block_batch {
    uint8_t *dst[SHUFFLE_BATCH];
    const uint8_t *src[SHUFFLE_BATCH];
} block_batch;

SPECIALISED void shuffle_blocks(const remap_line *line, const block_batch *blocks, ptrdiff_t count,
                                ptrdiff_t windows, bool has_fills) {
    const block_batch at = *blocks;
    const walk_shuffle *shuffle = &line->walk->shuffle;
    const int64_t *offsets = line->data + shuffle->offsets;
    const uint8_t *controls = (const uint8_t *)(line->data + shuffle->controls);
    const uint8_t *fills = has_fills ? (const uint8_t *)(line->data + shuffle->fills) : NULL;
    const ptrdiff_t last = (ptrdiff_t)shuffle->block_bytes - VECTOR_BYTES;
    for (ptrdiff_t next = 0; next < last + VECTOR_BYTES; next += VECTOR_BYTES) {
        vector results[SHUFFLE_BATCH];
#pragma GCC unroll 4
        for (ptrdiff_t k = 0; k < count; k++) {
            results[k] = shuffle_window(at.src[k], offsets, controls);
            if (has_fills)
                results[k] = vector_or(results[k], vector_load(fills + next));
        }
        for (ptrdiff_t window = 1; window < windows; window++) {
#pragma GCC unroll 4
            for (ptrdiff_t k = 0; k < count; k++)
                results[k] = vector_or(results[k], shuffle_window(at.src[k], offsets + window * LANES,
                                                                  controls + window * VECTOR_BYTES));
        }
#pragma GCC unroll 4
        for (ptrdiff_t k = 0; k < count; k++)
            vector_store(at.dst[k] + (next < last ? next : last), results[k]);
        offsets += windows * LANES;
        controls += windows * VECTOR_BYTES;
    }
}

SPECIALISED void shuffle_batch(const remap_line *line, const block_batch *blocks, ptrdiff_t count) {
    const walk_shuffle *shuffle = &line->walk->shuffle;
    if (shuffle->windows > 2 || shuffle->fills >= 0)
        shuffle_blocks(line, blocks, count, (ptrdiff_t)shuffle->windows, shuffle->fills >= 0);
    else if (shuffle->windows == 2)
        shuffle_blocks(line, blocks, count, 2, false);
    else
        shuffle_blocks(line, blocks, count, 1, false);
}

/* Blocks that wait until there are enough of them. */
typedef struct block_queue {
    block_batch batch;
    ptrdiff_t count;
    uint8_t padded[SHUFFLE_BATCH][LANE_BYTES];
} block_queue;

SPECIALISED void queue_block(const remap_line *line, ptrdiff_t first, block_queue *queue) {
    const walk_axis *along = &line->walk->line.along;
    const walk_shuffle *shuffle = &line->walk->shuffle;
    const int64_t offset = line->table ? line->table[first] : first * along->src_stride;
    uint8_t *dst = line->dst + first * (ptrdiff_t)along->dst_stride;
    if (offset == REMAP_FILL) {
        dlpi_fill_bytes(dst, line->walk->fill, (size_t)shuffle->block_bytes);
        return;
    }
    const uint8_t *src = line->src + (ptrdiff_t)(offset + shuffle->span_start);
    if (shuffle->span_bytes < LANE_BYTES)
        src = memcpy(queue->padded[queue->count], src, (size_t)shuffle->span_bytes);
    queue->batch.dst[queue->count] = dst;
    queue->batch.src[queue->count++] = src;
    if (queue->count == SHUFFLE_BATCH) {
        shuffle_batch(line, &queue->batch, SHUFFLE_BATCH);
        queue->count = 0;
    }
}

static inline bool is_repeat(const remap_line *line, ptrdiff_t i) {
    return line->walk->shuffle.copies_repeats && i > 0 &&
           (!line->table || line->table[i] == line->table[i - 1]);
}

/* A batch takes one block from each quarter of the range, so that the hardware sees four steady streams. */
static void shuffle_range(const remap_line *line, ptrdiff_t begin, ptrdiff_t end) {
    const ptrdiff_t items = (ptrdiff_t)line->walk->shuffle.block_items;
    const ptrdiff_t last = end - items;
    const ptrdiff_t quarter = (end - begin + SHUFFLE_BATCH * items - 1) / (SHUFFLE_BATCH * items) * items;
    block_queue queue = {.count = 0};
    for (ptrdiff_t start = begin; start < begin + quarter; start += items)
        for (ptrdiff_t next = start; next < end; next += quarter)
            if (!is_repeat(line, next))
                queue_block(line, next < last ? next : last, &queue);
    for (ptrdiff_t k = 0; k < queue.count; k++)
        shuffle_batch(line, &(block_batch){{queue.batch.dst[k]}, {queue.batch.src[k]}}, 1);
}

/* From the first of the equal blocks, because a load from the latest would wait for its stores. */
static void copy_repeats(const remap_line *line, ptrdiff_t begin, ptrdiff_t end) {
    const remap_walk *walk = line->walk;
    const ptrdiff_t bytes = (ptrdiff_t)walk->shuffle.block_bytes;
    const uint8_t *src = NULL;
    for (ptrdiff_t i = begin; i < end; i++) {
        uint8_t *dst = line->dst + i * (ptrdiff_t)walk->line.along.dst_stride;
        if (src && is_repeat(line, i)) {
            copy_run(dst, src, bytes, run_prefetch(dst, src, 0, walk->write_prefetch));
            continue;
        }
        src = dst;
        /* The shuffle prefetched nothing while it wrote this block. */
        for (ptrdiff_t at = 0; walk->write_prefetch && at < bytes; at += CACHE_LINE_BYTES)
            fetch_ahead(dst + at, walk->write_prefetch);
    }
}

/* Where most blocks are copies, a few are shuffled at a time, so that the stores stay nearly in order. */
static ptrdiff_t group_end(const remap_line *line, ptrdiff_t begin) {
    ptrdiff_t end = begin + 1;
    for (ptrdiff_t originals = 1; end < line->count; end++) {
        if (is_repeat(line, end))
            continue;
        const ptrdiff_t repeats = end - begin - originals;
        if (repeats > 2 * originals && repeats * line->walk->shuffle.block_bytes >= REPEAT_GROUP_BYTES)
            break;
        originals++;
    }
    return end;
}

static void shuffle_line(const remap_line *line) {
    if (!line->walk->shuffle.copies_repeats) {
        shuffle_range(line, 0, line->count);
        return;
    }
    for (ptrdiff_t begin = 0, end = 0; begin < line->count; begin = end) {
        end = group_end(line, begin);
        shuffle_range(line, begin, end);
        copy_repeats(line, begin, end);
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
                    shuffle_window(at.src[k] + first * source->bytes, at.data + source->offsets + i * LANES,
                                   (const uint8_t *)(at.data + source->controls) + i * VECTOR_BYTES);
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

/* Transposes one square in each lane: log2(side) perfect shuffles of the rows. */
SPECIALISED void transpose_rows(vector *rows, int32_t width) {
    const ptrdiff_t side = LANE_BYTES / width;
    vector zipped[LANE_BYTES];
    UNROLL_FULLY(4)
    for (ptrdiff_t done = 1; done < side; done *= 2) {
        UNROLL_FULLY(8)
        for (ptrdiff_t i = 0; i < side / 2; i++) {
            zipped[2 * i] = vector_zip_low(rows[i], rows[i + side / 2], width);
            zipped[2 * i + 1] = vector_zip_high(rows[i], rows[i + side / 2], width);
        }
        UNROLL_FULLY(16)
        for (ptrdiff_t i = 0; i < side; i++)
            rows[i] = zipped[i];
    }
}

/* Pixels of three bytes are widened to four for the transpose. */
SPECIALISED int32_t lane_width(int32_t width) {
    return width == 3 ? 4 : width;
}

SPECIALISED vector widen_triples(vector triples) {
    static const uint8_t widen[LANE_BYTES] = {0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0};
    return vector_shuffle(triples, vector_load_spaced(widen, 0));
}

SPECIALISED void store_triples(uint8_t *dst, vector widened) {
    static const uint8_t narrow[LANE_BYTES] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    vector_store_three_quarters(dst, vector_shuffle(widened, vector_load_spaced(narrow, 0)));
}

/* The lanes' squares lie side by side in the destination. */
SPECIALISED void transpose_squares(uint8_t *dst, ptrdiff_t dst_stride, const uint8_t *src,
                                   ptrdiff_t src_stride, int32_t width) {
    const ptrdiff_t side = LANE_BYTES / lane_width(width);
    vector rows[LANE_BYTES];
    UNROLL_FULLY(16)
    for (ptrdiff_t i = 0; i < side; i++) {
        rows[i] = vector_load_spaced(src + i * src_stride, side * src_stride);
        if (width == 3)
            rows[i] = widen_triples(rows[i]);
    }
    transpose_rows(rows, lane_width(width));
    UNROLL_FULLY(16)
    for (ptrdiff_t i = 0; i < side; i++, dst += dst_stride) {
        /* Otherwise the last zips become slow interleaving stores, whose addresses spill. */
        keep_in_order(rows[i]);
        keep_stepping(dst);
        if (width == 3)
            store_triples(dst, rows[i]);
        else
            vector_store(dst, rows[i]);
    }
}

/* `rows` and `columns` are the source's. */
typedef struct transposed_tile {
    uint8_t *dst;
    const uint8_t *src, *unstaged;
    ptrdiff_t dst_stride, src_stride, rows, columns;
    ptrdiff_t ahead; /* how far to prefetch in the unstaged source, or 0 */
} transposed_tile;

/* The inner loop runs along rows of the destination. A tile has more rows than the hardware can follow, so
 * each step prefetches its share of the next one. */
SPECIALISED void transpose_items(const transposed_tile *tile, const remap_walk *walk, int32_t width) {
    const transposed_tile at = *tile;
    const ptrdiff_t side = LANE_BYTES / lane_width(width);
    const ptrdiff_t share = (side * LANES + 3) / 4;
    const ptrdiff_t last_column = at.columns - side;
    const ptrdiff_t last_row = at.rows - side * LANES;
    const ptrdiff_t far_stride = (ptrdiff_t)walk->line.along.src_stride;
    for (ptrdiff_t next_column = 0; next_column < at.columns; next_column += side) {
        const ptrdiff_t column = next_column < last_column ? next_column : last_column;
        const ptrdiff_t shared_ahead =
            at.ahead + next_column / side % 4 * share * far_stride + column * width;
        for (ptrdiff_t next_row = 0; next_row < at.rows; next_row += side * LANES) {
            const ptrdiff_t row = next_row < last_row ? next_row : last_row;
            uint8_t *dst = at.dst + column * at.dst_stride + row * width;
            if (at.ahead != 0)
                UNROLL_FULLY(16)
            for (ptrdiff_t i = 0; i < share; i++)
                fetch_ahead(at.unstaged, shared_ahead + (row + i) * far_stride);
            transpose_squares(dst, at.dst_stride, at.src + row * at.src_stride + column * width,
                              at.src_stride, width);
        }
    }
}

__attribute__((noinline)) static void transpose_tile(const transposed_tile *tile, const remap_walk *walk) {
    switch (walk->item_bytes) {
    case 1:
        transpose_items(tile, walk, 1);
        break;
    case 2:
        transpose_items(tile, walk, 2);
        break;
    case 3:
        transpose_items(tile, walk, 3);
        break;
    case 4:
        transpose_items(tile, walk, 4);
        break;
    default:
        transpose_items(tile, walk, 8);
    }
}

/* Copies the source to a stage first, whose rows cannot evict each other and may be read past their ends. */
__attribute__((noinline)) static void transpose_staged(const transposed_tile *whole, const remap_walk *walk) {
    _Alignas(CACHE_LINE_BYTES) uint8_t stage[TRANSPOSE_STAGE_BYTES];
    const ptrdiff_t width = (ptrdiff_t)walk->item_bytes;
    const ptrdiff_t side = LANE_BYTES / lane_width((int32_t)width);
    const ptrdiff_t most_rows = side * (width == 1 ? 4 : 8);
    /* An odd number of cache lines, so that the rows spread over all sets. */
    const ptrdiff_t pitch =
        ((TRANSPOSE_STAGE_BYTES / CACHE_LINE_BYTES / most_rows - 1) | 1) * CACHE_LINE_BYTES;
    const ptrdiff_t most_columns = (pitch - CACHE_LINE_BYTES) / LANE_BYTES * side;
    for (ptrdiff_t next_row = 0; next_row < whole->rows; next_row += most_rows)
        for (ptrdiff_t next_column = 0; next_column < whole->columns; next_column += most_columns) {
            const ptrdiff_t row = (ptrdiff_t)min_i64(next_row, whole->rows - side * LANES);
            const ptrdiff_t column = (ptrdiff_t)min_i64(next_column, whole->columns - side);
            const transposed_tile part = {.dst = whole->dst + column * whole->dst_stride + row * width,
                                          .src = stage,
                                          .unstaged = whole->src + row * whole->src_stride + column * width,
                                          .dst_stride = whole->dst_stride,
                                          .src_stride = pitch,
                                          .rows = (ptrdiff_t)min_i64(whole->rows - row, most_rows),
                                          .columns =
                                              (ptrdiff_t)min_i64(whole->columns - column, most_columns),
                                          .ahead = whole->ahead};
            const ptrdiff_t bytes = part.columns * width;
            for (ptrdiff_t i = 0; i < part.rows; i++)
                if (bytes >= VECTOR_BYTES)
                    copy_vectors(stage + i * pitch, part.unstaged + i * whole->src_stride, bytes);
                else
                    copy_short(stage + i * pitch, part.unstaged + i * whole->src_stride, bytes);
            transpose_tile(&part, walk);
        }
}

static void transpose_line(const remap_line *line) {
    const remap_walk *walk = line->walk;
    transposed_tile tile = {.dst = line->dst,
                            .src = line->src,
                            .unstaged = line->src,
                            .dst_stride = line->cross_stride,
                            .src_stride = (ptrdiff_t)walk->line.along.src_stride,
                            .rows = line->count,
                            .columns = line->cross_count,
                            .ahead = (ptrdiff_t)walk->prefetch};
    /* A narrow tile has too few steps to share its rows out. */
    if (tile.ahead != 0 && tile.columns * walk->item_bytes < CACHE_LINE_BYTES) {
        for (ptrdiff_t row = 0; row < tile.rows; row++)
            fetch_ahead(tile.src + row * tile.src_stride, tile.ahead);
        tile.ahead = 0;
    }
    if (walk->far_source || walk->item_bytes == 3)
        transpose_staged(&tile, walk);
    else
        transpose_tile(&tile, walk);
}

SPECIALISED void interleave_vectors(uint8_t *const *dst, ptrdiff_t offset, const uint8_t *src,
                                    ptrdiff_t plane_stride, const vector *controls, ptrdiff_t ways,
                                    bool to_pixels) {
    vector in[INTERLEAVE_MAX_WAYS];
#pragma GCC unroll 4
    for (ptrdiff_t j = 0; j < ways; j++)
        in[j] = to_pixels ? vector_load(src + j * plane_stride)
                          : vector_load_spaced(src + j * LANE_BYTES, ways * LANE_BYTES);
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
        if (to_pixels)
            vector_store_spaced(dst[0] + offset + i * LANE_BYTES, ways * LANE_BYTES, out);
        else
            vector_store(dst[i] + offset, out);
    }
}

SPECIALISED void interleave_ways(const remap_line *line, ptrdiff_t ways, bool to_pixels) {
    const remap_line at = *line;
    const walk_axis along = at.walk->line.along;
    const walk_interleave interleave = at.walk->interleave;
    const ptrdiff_t plane_stride = (ptrdiff_t)interleave.src_spacing;
    const ptrdiff_t ahead = (ptrdiff_t)at.walk->prefetch;
    const ptrdiff_t items = (ptrdiff_t)interleave.lane_items * LANES;
    const ptrdiff_t last = at.count - items;
    const ptrdiff_t pairs = ways * ways;
    uint8_t *dst[INTERLEAVE_MAX_WAYS];
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < ways; i++)
        dst[i] = to_pixels ? at.dst : at.planes ? at.planes[i] : at.dst + i * at.cross_stride;
    vector controls[INTERLEAVE_MAX_WAYS * INTERLEAVE_MAX_WAYS];
#pragma GCC unroll 16
    for (ptrdiff_t i = 0; i < pairs; i++)
        controls[i] =
            vector_load_spaced((const uint8_t *)(at.data + interleave.controls) + i * LANE_BYTES, 0);
    for (ptrdiff_t next = 0; next < at.count; next += items) {
        const ptrdiff_t first = next < last ? next : last;
        const uint8_t *src = at.src + first * (ptrdiff_t)along.src_stride;
        fetch_ahead(src, ahead);
        interleave_vectors(dst, first * (ptrdiff_t)along.dst_stride, src, plane_stride, controls, ways,
                           to_pixels);
    }
}

SPECIALISED void interleave_towards(const remap_line *line, bool to_pixels) {
    if (line->walk->interleave.ways == 2)
        interleave_ways(line, 2, to_pixels);
    else if (line->walk->interleave.ways == 3)
        interleave_ways(line, 3, to_pixels);
    else
        interleave_ways(line, 4, to_pixels);
}

static void interleave_line(const remap_line *line) {
    if (line->cross_count == 1)
        interleave_towards(line, true);
    else
        interleave_towards(line, false);
}

static void install_remap(remap_loops *loops) {
    loops->vector_bytes = VECTOR_BYTES;
    loops->vectors[LANES / 2] = (vector_loops){
        .copy = {LEVEL_NAME " copy", copy_line},
        .runs = {LEVEL_NAME " runs", move_runs},
        .padded = {LEVEL_NAME " padded rows", pad_rows},
        .shuffle = {LEVEL_NAME " shuffle", shuffle_line},
        .transpose = {LEVEL_NAME " transpose", transpose_line},
        .pixel_concat_name = LEVEL_NAME " pixel concat",
        .concat = pixel_concat_pixels,
    };
}

/* The loops that only a level's widest vectors need. */
static inline void install_widest_remap(remap_loops *loops) {
    install_remap(loops);
    loops->periodic = (line_loop){LEVEL_NAME " periodic shuffle", periodic_line};
    loops->interleave = (line_loop){LEVEL_NAME " interleave", interleave_line};
}

#endif
