/* A pooling as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes. */
#ifndef DLPRIM_PRIMITIVE_POOL_FORMAT_H
#define DLPRIM_PRIMITIVE_POOL_FORMAT_H

#ifdef __OPENCL_VERSION__
typedef index_t grid_index;
#else
#include <stdint.h>
typedef int64_t grid_index;
#define GLOBAL
#endif

enum {
    POOL_AXES = 3,
    POOL_LINE_FLOATS = 4096, /* a processor's line buffer, which stays in the first cache */
};

typedef enum pool_layout {
    POOL_WINDOWS, /* one window at a time, with vectors along the channels: for any job */
    POOL_PIXELS,  /* a line at a time, with vectors along the channels */
    POOL_PLANES,  /* a line at a time, with vectors along the line */
} pool_layout;

/* One output's taps along one axis: `count` of them lie in the input, from index `first`. */
typedef struct pool_span {
    int first, count;
    float divisor; /* this axis' factor of the average's */
} pool_span;

typedef struct pool_axis {
    grid_index size, count; /* of the input, and of the output */
    grid_index taps, stride, dilation, pad_before, pad_after;
    grid_index src_stride, dst_stride, indices_stride;
    grid_index position_step; /* what one step through the input adds to a maximum's index */
    grid_index spans;         /* where this axis' start in the table */
} pool_axis;

typedef struct pool_grid {
    grid_index average, has_indices;
    grid_index format; /* as lanes_load takes it */
    pool_axis batch, channel;
    pool_axis depth, height, width; /* missing ones have size 1 */
    grid_index layout;
    grid_index plain;        /* every vector is float32 and contiguous */
    grid_index block, strip; /* the channels and the output columns that fill a line buffer */
    grid_index band;         /* the output rows of a unit of work */
    grid_index units, tasks;
    grid_index channels_first; /* neighbouring windows differ in channel, not in column */
} pool_grid;

typedef struct pool_work {
    pool_grid grid;
    GLOBAL const pool_span *spans;
    GLOBAL const uint8_t *src;
    GLOBAL uint8_t *dst, *indices;
} pool_work;

#endif
