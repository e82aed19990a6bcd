/* A remap cut into lines for processor cores. Both C and OpenCL C read this file. */
#ifndef DLPRIM_SCHEDULE_REMAP_WALK_FORMAT_H
#define DLPRIM_SCHEDULE_REMAP_WALK_FORMAT_H

#ifndef __OPENCL_VERSION__
#include <stdint.h>
#endif

#define WALK_MAX_RANK 14
#define INTERLEAVE_MAX_WAYS 4
#define PERIOD_MAX_SHUFFLES 9 /* vectors times windows */
#define PERIOD_MAX_WINDOWS 4
#define PERIOD_MAX_WHOLE_WINDOWS 2
#define SHUFFLE_BATCH 4 /* the CPU back end shuffles this many blocks at once */
#define CACHE_LINE_BYTES 64

/* Room for the pieces of a streamed line, with a cache line on either side. */
#define WALK_STAGE_BYTES (32768 + 2 * CACHE_LINE_BYTES)

/* How a line is moved. */
#define WALK_COPY 0       /* it is contiguous on both sides */
#define WALK_ITEMS 1      /* item by item */
#define WALK_SHUFFLE 2    /* block by block, with byte shuffles */
#define WALK_TRANSPOSE 3  /* together with its neighbours along `cross`, in square tiles */
#define WALK_INTERLEAVE 4 /* the same where one side has pixels of 2 to 4 items and the other has planes */
#define WALK_BORDERED 5   /* item by item, but for a long contiguous core, as in a padded row */
#define WALK_PIXELS 6     /* by a loop that the back end has for this very pixel */
#define WALK_PERIODIC 7   /* a shuffle whose block is one period, of 1 or 3 vectors, and stays in registers */
#define WALK_PADDED 8     /* each index is a whole row that is short, and bordered as above */

/* `table` is where the axis' table starts in the walk's data, or -1. */
typedef struct walk_axis {
    int64_t size, src_stride, dst_stride, table;
} walk_axis;

/* An axis that the inner loop runs along. A long one is cut into stretches of along.size, which the outer
 * axis `counter` counts (-1 if there is one stretch). The last stretch takes the remainder too. */
typedef struct walk_cut {
    walk_axis along;
    int64_t counter, last_size;
} walk_cut;

/* Any rearrangement of a block of destination bytes. Each 16-byte lane is the OR of `windows` shuffled
 * 16-byte loads. A block's last vector, and a line's last block, move back to end in place, so there are no
 * tails. */
typedef struct walk_shuffle {
    int64_t block_items, block_bytes;
    int64_t vector_bytes, vectors, windows;
    int64_t
        whole_windows; /* WALK_PERIODIC: a window has one offset and two controls, as in common/windows.h */
    int64_t copies_repeats;         /* a block that equals the one before it is copied from that */
    int64_t span_start, span_bytes; /* the source bytes of a block; no window leaves them */
    /* Places in the walk's data: offsets[vector][window][lane] from span_start,
     * controls[vector][window][byte] with 0x80 for "none", and fills[vector][byte], which is -1 if nothing is
     * filled. */
    int64_t offsets, controls, fills;
} walk_shuffle;

/* Turns `ways` 16-byte lanes, `src_spacing` apart, into as many that adjoin, or for planes lie along `cross`.
 * Output i is the OR of each input j shuffled by controls[i][j], which start at `controls` in the walk's
 * data. */
typedef struct walk_interleave {
    int64_t ways, lane_items;
    int64_t src_spacing;
    int64_t controls;
} walk_interleave;

/* A row of `items`, whose offsets start at `table` in the walk's data. Those of the core are contiguous. */
typedef struct walk_padding {
    int64_t items, item_bytes, table;
    int64_t core_begin, core_end;
} walk_padding;

typedef struct remap_walk {
    int64_t method;
    int64_t item_bytes;  /* what one index of the line writes */
    int64_t item_stride; /* WALK_PIXELS: from one part of a pixel to the next, in the source */
    int64_t
        repeats; /* WALK_PERIODIC: each index of `cross` writes this many equal rows, cross_stride apart */
    int64_t far_source; /* WALK_TRANSPOSE: the source's rows evict each other from the first cache */
    int64_t core_begin, core_end; /* WALK_BORDERED: places in the walk's data, within the line's table */
    int64_t fill;                 /* 8 bytes of the fill value */
    int64_t lines, tasks;         /* the product of the outer axes, and how many shares to make of it */
    /* If not 0, the job is too large for the caches and its lines are dense: it pays to stream them, in
     * pieces of this many indices. A line's last piece takes the remainder too. With its neighbours along
     * `cross`, a piece fits the stage. */
    int64_t stream_items;
    int64_t prefetch;       /* how far ahead of a source byte to prefetch */
    int64_t write_prefetch; /* the same in the destination, or 0 */
    walk_cut line, cross;
    walk_shuffle shuffle;
    walk_interleave interleave;
    walk_padding padding;
    int64_t rank;
    walk_axis axes[WALK_MAX_RANK];
} remap_walk;

#endif
