/* A pooling as the loops and kernels read it. This file is both C and OpenCL C. Strides are in bytes. */
#ifndef DLPRIM_SCHEDULE_POOL_FORMAT_H
#define DLPRIM_SCHEDULE_POOL_FORMAT_H

#include "primitive/pool_types.h"

enum {
    POOL_LINE_FLOATS = 4096,   /* a processor's line buffer, which stays in the first cache */
    POOL_STRIP_COLUMNS = 1024, /* the most, in POOL_PLANES */
};

typedef enum pool_layout {
    POOL_WINDOWS, /* one window at a time, with vectors along the channels: for any job */
    POOL_PIXELS,  /* a line at a time, with vectors along the channels */
    POOL_PLANES,  /* a band of lines at a time, with vectors along them */
} pool_layout;

/* One output's taps along one axis: `count` of them lie in the input, from index `first`. */
typedef struct pool_span {
    int first, count;
    float divisor; /* this axis' factor of the average's */
} pool_span;

typedef struct pool_grid {
    index_t average, has_indices;
    index_t format; /* as lanes_load takes it */
    pool_axis batch, channel;
    pool_axis depth, height, width; /* missing ones have size 1 */
    index_t layout;
    index_t plain;        /* every vector is float32 and contiguous */
    index_t block, strip; /* the channels and the output columns that fill a line buffer */
    index_t band;         /* the output rows of a unit of work */
    index_t part;         /* POOL_PLANES first pools this many taps of the width, which windows then share */
    index_t units, tasks;
    index_t channels_first; /* neighbouring windows differ in channel, not in column */
} pool_grid;

typedef struct pool_work {
    pool_grid grid;
    GLOBAL const pool_span *spans;
    GLOBAL const uint8_t *src;
    GLOBAL uint8_t *dst, *indices;
} pool_work;

#endif
