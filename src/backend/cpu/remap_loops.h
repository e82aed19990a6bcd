/* The loops that move one line of a walk. */
#ifndef DLPRIM_BACKEND_CPU_REMAP_LOOPS_H
#define DLPRIM_BACKEND_CPU_REMAP_LOOPS_H

#include "schedule/remap/pixel_concat.h"

#include <stddef.h>

typedef struct remap_line {
    const remap_walk *walk;
    const int64_t *data;  /* the walk's */
    const int64_t *table; /* this stretch of the line's table, or NULL */
    uint8_t *dst;
    uint8_t *const *planes; /* WALK_INTERLEAVE: if not NULL, these stand for `dst` and `cross_stride` */
    const uint8_t *src;
    ptrdiff_t count, cross_count;
    ptrdiff_t cross_stride; /* in the destination */
    bool streams;           /* WALK_PERIODIC: the line is whole cache lines, to be written past the caches */
} remap_line;

typedef struct line_loop {
    const char *name;
    void (*move)(const remap_line *line);
} line_loop;

#define ANY_STRIDE INT64_MAX

/* A loop for one kind of pixel, described as remap_pixel does. Lines have at least PIXEL_LOOP_LEAST pixels.
 */
typedef struct pixel_loop {
    int64_t item_bytes, items, item_stride, step;
    line_loop loop;
} pixel_loop;

#define PIXEL_LOOP_LEAST 17

/* At least a block of a pixel concat's pixels. */
typedef struct pixel_concat_stretch {
    const pixel_concat *concat;
    const int64_t *data;
    uint8_t *dst;
    const uint8_t *src[PIXEL_CONCAT_MAX_SOURCES];
    ptrdiff_t pixels;
} pixel_concat_stretch;

/* The loops for one vector width. Their items, blocks or lines are at least a vector long. */
typedef struct vector_loops {
    line_loop copy, runs, padded, shuffle, transpose;
    const char *pixel_concat_name;
    void (*concat)(const pixel_concat_stretch *stretch);
} vector_loops;

/* Stores that bypass the caches. Arm cores notice a long write and do this by themselves. */
typedef struct stream_loops {
    void (*write)(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes); /* whole, aligned cache lines */
    void (*fence)(void);                                              /* before another core may read them */
} stream_loops;

typedef struct remap_loops {
    stream_loops stream; /* NULL on most levels */
    line_loop copy, items, bordered;
    line_loop periodic, interleave; /* with the widest vectors */
    int64_t vector_bytes;           /* the widest of `vectors`, or 0 */
    vector_loops vectors[3];        /* 16, 32 and 64 bytes wide */
    const pixel_loop *pixels;
    int32_t pixel_count;
} remap_loops;

/* `fill` holds 8 bytes of the value, and `dst` is the start of an element. */
void dlpi_fill_bytes(uint8_t *dst, int64_t fill, size_t bytes);

#endif
