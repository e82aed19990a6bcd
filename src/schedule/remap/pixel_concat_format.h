/* Several remaps whose short items, side by side, make up the pixels of one dense line: a concat of
 * channels. Moved one by one, each would write a few bytes of every vector. Both C and OpenCL C read this
 * file. */
#ifndef DLPRIM_SCHEDULE_REMAP_PIXEL_CONCAT_FORMAT_H
#define DLPRIM_SCHEDULE_REMAP_PIXEL_CONCAT_FORMAT_H

#ifndef __OPENCL_VERSION__
#include <stdint.h>
#endif

#define PIXEL_CONCAT_MAX_SOURCES 4

/* A source is dense, and gives the bytes of each pixel from `start` on. For processors it has a shuffle of
 * one window, at `offsets` and `controls` in its data as in a walk_shuffle. */
typedef struct pixel_concat_source {
    int64_t start, bytes;
    int64_t offsets, controls;
} pixel_concat_source;

typedef struct pixel_concat {
    int64_t pixels, pixel_bytes;
    int64_t block_pixels; /* whole vectors; the last block moves back to end in place */
    int64_t tasks;
    int64_t count;
    pixel_concat_source sources[PIXEL_CONCAT_MAX_SOURCES];
} pixel_concat;

#endif
