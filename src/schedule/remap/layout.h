/* The normaliser: a remap in its simplest form, with its innermost pattern named. */
#ifndef DLPRIM_SCHEDULE_REMAP_LAYOUT_H
#define DLPRIM_SCHEDULE_REMAP_LAYOUT_H

#include "primitive/remap.h"

/* More than a tensor has, because a regular table turns into several axes. */
#define LAYOUT_MAX_RANK 12

/* The least that one vector moves, on every back end. */
#define LANE_BYTES 16

typedef enum remap_pattern {
    PATTERN_RUN,     /* items of a vector or more */
    PATTERN_PIXELS,  /* small items written densely: reversed, stepped, repeated, interleaved or from a table
                      */
    PATTERN_TILE,    /* the same, where `cross` reads densely and both axes span a vector: a transpose */
    PATTERN_SCATTER, /* small items written with gaps */
} remap_pattern;

/* Axes are sorted by falling destination stride, and there is at least one. Each index names an item: a run
 * of bytes that is contiguous on both sides. */
typedef struct remap_layout {
    remap_pattern pattern;
    int64_t src_offset, dst_offset;
    int64_t item_bytes;
    int32_t rank;
    int32_t cross; /* the outer axis that steps least through the source, if less than the innermost; or -1 */
    remap_axis axes[LAYOUT_MAX_RANK];
} remap_layout;

/* The layout borrows the job's tables. */
void dlpi_remap_normalise(const remap_job *job, remap_layout *layout);

/* Whether the jobs cut each pixel of one source into equal pieces that a vector holds whole, and write each
 * piece densely. `joined` is then their layout as one job, but for the stride from one destination to the
 * next. */
bool dlpi_remap_join_split(const remap_job *jobs, int32_t count, remap_layout *joined);

/* PATTERN_PIXELS seen as a line of pixels: `items` items each, `item_stride` apart in the source. */
typedef struct remap_pixel {
    int64_t items, item_stride;
    int32_t line; /* the layout's axis that counts pixels */
} remap_pixel;

remap_pixel dlpi_remap_pixel(const remap_layout *layout);

/* Writes the source offset, or REMAP_FILL, of each byte that `count` dense axes write. */
void dlpi_remap_expand(const remap_axis *axes, int32_t count, int64_t item_bytes, int64_t *offsets);

#endif
