/* A resample as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes. */
#ifndef DLPRIM_PRIMITIVE_RESAMPLE_FORMAT_H
#define DLPRIM_PRIMITIVE_RESAMPLE_FORMAT_H

#ifdef __OPENCL_VERSION__
typedef index_t grid_index;
typedef int table_word;
#else
#include "primitive/divisor_shared.h"
typedef int64_t grid_index;
typedef int32_t table_word;
#endif

/* What is read or written. The last two are only read: pixels of three bytes, which give three channels. */
#define SAMPLE_FLOAT32 0
#define SAMPLE_FLOAT16 1
#define SAMPLE_UINT8 2
#define SAMPLE_RGB 3
#define SAMPLE_YUV 4
#define SAMPLE_IS_PIXEL(kind) ((kind) >= SAMPLE_RGB)
#define SAMPLE_BYTES(kind) ((kind) == SAMPLE_FLOAT32 ? 4 : (kind) == SAMPLE_FLOAT16 ? 2 : 1)

#define RESAMPLE_MAX_CARRIED 6

/* Long sums are taken in blocks of this many taps, which keeps float32 accurate at very large ratios. */
#define RESAMPLE_SUM_BLOCK 32

/* Where the source's elements, or one component of its pixels, lie. Rows come in pairs because I420 packs two
 * rows of chroma into one row of the frame. */
typedef struct resample_plane {
    grid_index row_stride, row_pair_stride, column_stride;
    grid_index row_shift, column_shift; /* 1 where neighbours share a sample */
} resample_plane;

#define PLANE_ROW(plane, row)                                                                                \
    (((row) >> (plane).row_shift >> 1) * (plane).row_pair_stride +                                           \
     ((row) >> (plane).row_shift & 1) * (plane).row_stride)
#define PLANE_COLUMN(plane, column) (((column) >> (plane).column_shift) * (plane).column_stride)

/* An axis that is not resampled. */
typedef struct carried_axis {
    grid_index size, src_stride, dst_stride;
} carried_axis;

/* One output's taps: `count` source indices from `first`, whose weights start at index `weights`. */
typedef struct tap_span {
    table_word first, count, weights;
} tap_span;

typedef struct resample_colour {
    /* From YUV: channel c is max(Y, least_luma) * luma + U * from_u[c] + V * from_v[c] + offset[c], clamped
     * to 0 to 255. Red takes no U and blue no V. */
    float least_luma, luma, from_u[3], from_v[3], offset[3];
    float scale[3], bias[3]; /* applied to the three channels of pixels last */
    float fill[3];           /* as written; elements take the first */
} resample_colour;

/* The normalised job. Each region and each index of the carried axes has a layer of `height` rows. */
typedef struct resample_grid {
    grid_index source, target;
    grid_index clamp_rows, clamp_result;
    grid_index height, width;
    grid_index channels; /* elements: those of a column, which are adjacent in the output. Pixels: 3 */
    grid_index src_channel_stride;
    grid_index dst_row_stride, dst_column_stride, dst_channel_stride, dst_region_stride;
    grid_index interleaved; /* a row's columns and channels are one dense run of the output */
    resample_plane planes[3];
    grid_index layers; /* per region */
    grid_index rank;
    carried_axis carried[RESAMPLE_MAX_CARRIED];
    grid_index rows, tasks; /* of all layers and regions; the shares that they are cut into */
    /* For GPUs, where a task is a quad of each row in a band. */
    grid_index band;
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
    table_word begin, end, most_taps;
    table_word spans, weights;
} axis_table;

#define RESAMPLE_MAX_WINDOWS 12

/* For processors, the column taps again as byte shuffles. Every four lanes of a vector take their elements or
 * pixels out of `windows` stretches of 16 bytes in a source row. For each vector and tap, `shuffles` holds a
 * vector of weights and one of control bytes per window, and `offsets` a 64-bit offset per window and four
 * lanes. */
typedef struct pick_table {
    table_word windows;
    table_word plane[RESAMPLE_MAX_WINDOWS]; /* whose row each window's offsets count from */
    table_word narrow; /* a window may leave the buffer, so only its wanted bytes exist */
    table_word shuffles, offsets;
} pick_table;

typedef struct region_table {
    axis_table rows, columns;
    pick_table picks;
} region_table;

/* The table is a resample_colour, a region_table for each region, and the words that those point to. */

#endif
