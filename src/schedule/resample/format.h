/* A resample as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes. */
#ifndef DLPRIM_SCHEDULE_RESAMPLE_FORMAT_H
#define DLPRIM_SCHEDULE_RESAMPLE_FORMAT_H

#include "primitive/resample_types.h"
#include "schedule/common/divisor.h"

/* Long sums are taken in blocks of this many taps, which keeps float32 accurate at very large ratios. */
#define RESAMPLE_SUM_BLOCK 32

/* The normalised job. Each region and each index of the carried axes has a layer of `height` rows. */
typedef struct resample_grid {
    index_t source, target;
    index_t clamp_rows, clamp_result;
    index_t height, width;
    index_t channels; /* elements: those of a column, which are adjacent in the output. Pixels: 3 */
    index_t src_channel_stride;
    index_t dst_row_stride, dst_column_stride, dst_channel_stride, dst_region_stride;
    index_t interleaved; /* a row's columns and channels are one dense run of the output */
    resample_plane planes[3];
    index_t layers; /* per region */
    index_t rank;
    carried_axis carried[RESAMPLE_MAX_CARRIED];
    index_t rows, tasks; /* of all layers and regions; the shares that they are cut into */
    /* For GPUs, where a task is a quad of each row in a band. */
    index_t band;
    divisor by_quads, by_bands, by_channels, by_carried[RESAMPLE_MAX_CARRIED];
} resample_grid;

/* A kernel's argument. Read from the table instead, the colours would take a third of a Mali's registers. */
typedef struct resample_params {
    resample_colour colour;
    resample_grid grid;
} resample_params;

/* Outputs from `begin` up to `end` have a span each, and the rest get the fill value. `spans` and `weights`
 * count words from the table's start. */
typedef struct axis_table {
    int32_t begin, end, most_taps;
    int32_t spans, weights;
} axis_table;

#define RESAMPLE_MAX_WINDOWS 12

/* For processors, the column taps again as byte shuffles. Every four lanes of a vector take their elements or
 * pixels out of `windows` stretches of 16 bytes in a source row. For each vector and tap, `shuffles` holds a
 * vector of weights and one of control bytes per window, and `offsets` a 64-bit offset per window and four
 * lanes. */
typedef struct pick_table {
    int32_t windows;
    int32_t plane[RESAMPLE_MAX_WINDOWS]; /* whose row each window's offsets count from */
    int32_t narrow;                      /* a window may leave the buffer, so only its wanted bytes exist */
    int32_t shuffles, offsets;
} pick_table;

typedef struct region_table {
    axis_table rows, columns;
    pick_table picks;
} region_table;

/* The table is a resample_colour, a region_table for each region, and the words that those point to. */

#endif
