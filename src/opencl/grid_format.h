/* A remap spread over the work-items of a GPU. Both C and OpenCL C read this file. */
#ifndef DLPRIM_OPENCL_GRID_FORMAT_H
#define DLPRIM_OPENCL_GRID_FORMAT_H

#ifndef __OPENCL_VERSION__
#include "primitive/remap_layout.h"
typedef int64_t index_t; /* packed to the kernel's width just before use */
#define GRID_AXES LAYOUT_MAX_RANK
#endif

/* A work-item's number is divided by `size` to find its index here; `magic` and `shift` do that with a
 * multiplication. `table` is where the axis' table starts, or -1. */
typedef struct grid_axis {
    index_t size, src_stride, dst_stride, table, magic, shift;
} grid_axis;

/* The kernel steps along `line` and `cross` itself: their sizes count work-items, and their lengths indices.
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
