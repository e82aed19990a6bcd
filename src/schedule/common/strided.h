/* Several views that one set of loops walks together. Everything is counted in bytes. */
#ifndef DLPRIM_SCHEDULE_COMMON_STRIDED_H
#define DLPRIM_SCHEDULE_COMMON_STRIDED_H

#include "primitive/strided.h"

/* An expression's output, its inputs, and its index along each axis. */
#define STRIDED_MAX_VIEWS (1 + DLP_MAX_EXPRESSION_INPUTS + DLP_MAX_RANK)

/* Past this, read and written, a job outgrows the largest cache that a core sees. */
#define UNCACHED_JOB_BYTES (30 << 20)

typedef struct strided_axis {
    int64_t size;
    int64_t strides[STRIDED_MAX_VIEWS];
} strided_axis;

/* Innermost first: axis 0 runs along a line, and axis 1 from row to row. Those past `rank` have size 1. */
typedef struct strided_loops {
    int32_t rank, view_count;
    strided_axis axes[DLP_MAX_RANK];
} strided_loops;

/* The fewest loops that visit axes `first` to `end` - 1 of `shape`. With `any_order` they follow the first
 * view's memory, and without it row-major order. */
void dlpi_strided_loops(const dlp_shape *shape, int32_t first, int32_t end, const strided_view *views,
                        int32_t count, bool any_order, strided_loops *loops);

/* How many places the loops visit. */
int64_t dlpi_strided_count(const strided_loops *loops);

/* The bytes of a view that they touch, if its elements have `width`. */
int64_t dlpi_strided_bytes(const strided_loops *loops, int32_t view, int64_t width);

/* Adds to each view's offset what place `number` of the loops from `first` outwards gives it. */
void dlpi_strided_locate(const strided_loops *loops, int32_t first, int64_t number, int64_t *offsets);

#endif
