/* A remap spread over the work-items of a GPU. Both C and OpenCL C read this file. */
#ifndef DLPRIM_SCHEDULE_REMAP_GRID_FORMAT_H
#define DLPRIM_SCHEDULE_REMAP_GRID_FORMAT_H

#include "schedule/common/divisor.h"

#ifndef __OPENCL_VERSION__
#include "schedule/remap/layout.h"
#define GRID_AXES LAYOUT_MAX_RANK
#endif

/* A work-item's number is divided by `count` to find its index here. `table` is where the axis' table starts,
 * or -1. */
typedef struct grid_axis {
    divisor count;
    index_t src_stride, dst_stride, table;
} grid_axis;

/* The kernel steps along `line` and `cross` itself: their counts are of work-items, and their lengths of
 * indices.
 */
typedef struct remap_grid {
    index_t items;
    index_t item_bytes, item_stride;
    index_t fill_low, fill_high;
    index_t line_length, cross_length;
    index_t rank;
    grid_axis line, cross;
    grid_axis axes[GRID_AXES]; /* innermost first */
} remap_grid;

#endif
