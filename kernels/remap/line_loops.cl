/* The loops that move one line of a walk, in the cpu schedule. */
#include "kernels/common/cpu_vectors.cl"
#include "schedule/remap/walk_format.h"

typedef struct {
    __global uchar *dst;
    __global const uchar *src;
    __global const long *table; /* this stretch of the line's table, or null */
    long count, cross_count;
    long cross_stride; /* in the destination */
} remap_line;

INLINE void fill_bytes(__global uchar *dst, long fill, long bytes) {
    long done = 0;
#pragma nounroll
    for (; done + 16 <= bytes; done += 16)
        store_16(dst + done, as_uchar16((long2)(fill)));
#pragma nounroll
    for (; done < bytes; done++)
        dst[done] = (uchar)((ulong)fill >> (done % 8 * 8));
}

#if FORM == WALK_TRANSPOSE

#if WIDTH == 1
#define ZIP(a, b)                                                                                            \
    (LANE)(a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3, a.s4, b.s4, a.s5, b.s5, a.s6, b.s6, a.s7, b.s7)
#elif WIDTH == 2
#define ZIP(a, b) (LANE)(a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3)
#elif WIDTH <= 4
#define ZIP(a, b) (LANE)(a.s0, b.s0, a.s1, b.s1)
#else
#define ZIP(a, b) (LANE)(a, b)
#endif

#if WIDTH == 3
INLINE uchar16 load_row(__global const uchar *from) {
    return as_uchar16((uint4)(as_uint2(load_8(from)), load_4(from + 8), 0)).s012f345f678f9abf;
}

INLINE void store_row(__global uchar *to, uchar16 row) {
    const uint4 packed = as_uint4(row.s01245689acdeffff);
    store_8(to, as_ulong(packed.lo));
    store_4(to + 8, packed.z);
}
#else
#define load_row load_16
#define store_row store_16
#endif

/* log2(PER_LANE) perfect shuffles of the rows. */
INLINE void transpose_square(__global uchar *dst, long dst_stride, __global const uchar *src,
                             long src_stride) {
    LANE rows[PER_LANE], zipped[PER_LANE];
#pragma unroll
    for (int i = 0; i < PER_LANE; i++)
        rows[i] = as_lane(load_row(src + i * src_stride));
#pragma unroll
    for (int done = 1; done < PER_LANE; done *= 2) {
#pragma unroll
        for (int i = 0; i < PER_LANE / 2; i++) {
            const LANE a = rows[i], b = rows[i + PER_LANE / 2];
            zipped[2 * i] = ZIP(a.lo, b.lo);
            zipped[2 * i + 1] = ZIP(a.hi, b.hi);
        }
#pragma unroll
        for (int i = 0; i < PER_LANE; i++)
            rows[i] = zipped[i];
    }
#pragma unroll
    for (int i = 0; i < PER_LANE; i++)
        store_row(dst + i * dst_stride, as_uchar16(rows[i]));
}

INLINE void move_line(const remap_walk *walk, __global const long *data, const remap_line line) {
    const long src_stride = walk->line.along.src_stride;
    const bool far_source = walk->far_source;
    const long last_outer = (far_source ? line.count : line.cross_count) - PER_LANE;
    const long last_inner = (far_source ? line.cross_count : line.count) - PER_LANE;
    /* The inner loop runs along rows of the destination, or of a far source. */
    const long2 along_line = (long2)(src_stride, WIDTH), along_cross = (long2)(WIDTH, line.cross_stride);
    const long2 outer_step = far_source ? along_line : along_cross,
                inner_step = far_source ? along_cross : along_line;
    for (long i = 0; walk->prefetch != 0 && i < line.count; i++)
        prefetch_at(line.src + i * src_stride, walk->prefetch);
    for (long next_outer = 0; next_outer < last_outer + PER_LANE; next_outer += PER_LANE) {
        const long outer = LEAST(next_outer, last_outer);
        for (long next_inner = 0; next_inner < last_inner + PER_LANE; next_inner += PER_LANE) {
            const long inner = LEAST(next_inner, last_inner);
            transpose_square(line.dst + outer * outer_step.y + inner * inner_step.y, line.cross_stride,
                             line.src + outer * outer_step.x + inner * inner_step.x, src_stride);
        }
    }
}

#elif FORM == WALK_INTERLEAVE

INLINE void move_line(const remap_walk *walk, __global const long *data, const remap_line line) {
    const walk_axis along = walk->line.along;
    const walk_interleave interleave = walk->interleave;
    const long dst_spacing = line.cross_count > 1 ? line.cross_stride : 16;
    const long ahead = walk->prefetch;
    uchar16 controls[WAYS * WAYS];
#pragma unroll
    for (int i = 0; i < WAYS * WAYS; i++)
        controls[i] = load_16((__global const uchar *)(data + interleave.controls) + 16 * i);
    for (long next = 0; next < line.count; next += interleave.lane_items) {
        const long first = LEAST(next, line.count - interleave.lane_items);
        __global const uchar *src = line.src + first * along.src_stride;
        uchar16 in[WAYS];
        prefetch_at(src, ahead);
#pragma unroll
        for (int j = 0; j < WAYS; j++)
            in[j] = load_16(src + j * interleave.src_spacing);
#pragma unroll
        for (int i = 0; i < WAYS; i++) {
            uchar16 out = 0;
#pragma unroll
            for (int j = 0; j < WAYS; j++)
                out |= shuffle_bytes(in[j], controls[i * WAYS + j]);
            store_16(line.dst + first * along.dst_stride + i * dst_spacing, out);
        }
    }
}

#else

/* For 32 bytes or more. The last vector moves back to end in place. */
INLINE void copy_run(__global uchar *dst, __global const uchar *src, long bytes, long ahead) {
    long at = 0;
    if (bytes >= 256) {
        copy_32(dst, src);
        at = 32 - ((size_t)dst & 31);
    }
    for (; at < bytes - 32; at += 32) {
        prefetch_at(src + at, ahead);
        copy_32(dst + at, src + at);
    }
    copy_32(dst + bytes - 32, src + bytes - 32);
}

#define COPY_ONE(part) store_##part(to, load_##part(from))
#define COPY_ENDS(part) COPY_ONE(part), store_##part(to + bytes - part, load_##part(from + bytes - part))

#define FOR_EACH_ITEM(copy)                                                                                  \
    for (long i = 0; i < line.count; i++) {                                                                  \
        __global uchar *to = line.dst + i * along.dst_stride;                                                \
        const long offset = line.table ? line.table[i] : i * along.src_stride;                               \
        if (offset != FILL) {                                                                                \
            __global const uchar *from = line.src + offset;                                                  \
            copy;                                                                                            \
        } else {                                                                                             \
            fill_bytes(to, fill, bytes);                                                                     \
        }                                                                                                    \
    }

INLINE void move_items(const walk_axis along, long bytes, long fill, long ahead, const remap_line line) {
    if (bytes >= 32) {
        FOR_EACH_ITEM(copy_run(to, from, bytes, ahead))
    } else if (bytes >= 16) {
        FOR_EACH_ITEM(COPY_ENDS(16))
    } else if (bytes >= 8) {
        FOR_EACH_ITEM(COPY_ENDS(8))
    } else if (bytes == 4) {
        FOR_EACH_ITEM(COPY_ONE(4))
    } else if (bytes > 4) {
        FOR_EACH_ITEM(COPY_ENDS(4))
    } else if (bytes >= 2) {
        FOR_EACH_ITEM(COPY_ENDS(2))
    } else {
        FOR_EACH_ITEM(COPY_ONE(1))
    }
}

/* A span shorter than a window is read byte by byte, so that nothing past it is touched. */
INLINE uchar16 load_short(__global const uchar *from, long bytes) {
    uchar padded[16] = {0};
#pragma nounroll
    for (long i = 0; i < bytes; i++)
        padded[i] = from[i];
    return vload16(0, padded);
}

INLINE void shuffle_blocks(const remap_walk *walk, __global const long *data, const remap_line line,
                           long windows, bool has_fills, bool is_short) {
    const walk_axis along = walk->line.along;
    const walk_shuffle block = walk->shuffle;
    const long ahead = walk->prefetch;
    for (long next = 0; next < line.count; next += block.block_items) {
        const long first = LEAST(next, line.count - block.block_items);
        __global uchar *dst = line.dst + first * along.dst_stride;
        const long offset = line.table ? line.table[first] : first * along.src_stride;
        if (offset == FILL) {
            fill_bytes(dst, walk->fill, block.block_bytes);
            continue;
        }
        __global const uchar *src = line.src + offset + block.span_start;
        __global const long *offsets = data + block.offsets;
        __global const uchar *controls = (__global const uchar *)(data + block.controls);
        const uint4 whole_span = is_short ? as_uint4(load_short(src, block.span_bytes)) : (uint4)(0);
        for (long byte = 0; byte < block.block_bytes; byte += 32) {
            prefetch_at(src + *offsets, ahead);
            uint8 result =
                has_fills ? load_32((__global const uchar *)(data + block.fills) + byte) : (uint8)(0);
            for (long i = 0; i < windows; i++, offsets += 2, controls += 32) {
                const uint8 pair = is_short ? (uint8)(whole_span, whole_span)
                                            : (uint8)(as_uint4(load_16(src + offsets[0])),
                                                      as_uint4(load_16(src + offsets[1])));
                result |= shuffle_pair(pair, load_32(controls));
            }
            store_32(dst + LEAST(byte, block.block_bytes - 32), result);
        }
    }
}

/* Items, but for a core that is copied as one run. Without a core, the whole line is border. */
INLINE void move_bordered(const remap_walk *walk, __global const long *data, const remap_line line) {
    long begin = 0, end = 0;
    if (walk->method == WALK_BORDERED) {
        begin = clamp(walk->core_begin - (long)(line.table - data), 0L, line.count);
        end = clamp(walk->core_end - (long)(line.table - data), 0L, line.count);
        if ((end - begin) * walk->item_bytes >= 32)
            copy_run(line.dst + begin * walk->item_bytes, line.src + line.table[begin],
                     (end - begin) * walk->item_bytes, walk->prefetch);
        else
            end = begin;
    }
#pragma nounroll
    for (int after = begin == 0; after < 2; after++) {
        remap_line border = line;
        border.count = after ? line.count - end : begin;
        border.dst += after * end * walk->item_bytes;
        border.table = line.table ? line.table + after * end : 0;
        move_items(walk->line.along, walk->item_bytes, walk->fill, walk->prefetch, border);
    }
}

INLINE void move_line(const remap_walk *walk, __global const long *data, const remap_line line) {
    const long windows = walk->shuffle.windows;
    const bool has_fills = walk->shuffle.fills >= 0;
    if (walk->method == WALK_COPY)
        copy_run(line.dst, line.src, line.count * walk->item_bytes, walk->prefetch);
    else if (walk->method != WALK_SHUFFLE)
        move_bordered(walk, data, line);
    else if (walk->shuffle.span_bytes < 16)
        shuffle_blocks(walk, data, line, 1, has_fills, true);
    else if (windows == 1 && has_fills)
        shuffle_blocks(walk, data, line, 1, true, false);
    else if (windows > 4 || has_fills)
        shuffle_blocks(walk, data, line, windows, has_fills, false);
    else if (windows == 1)
        shuffle_blocks(walk, data, line, 1, false, false);
    else if (windows == 2)
        shuffle_blocks(walk, data, line, 2, false, false);
    else if (windows == 3)
        shuffle_blocks(walk, data, line, 3, false, false);
    else
        shuffle_blocks(walk, data, line, 4, false, false);
}

#endif
