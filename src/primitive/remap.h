/* The remap primitive: a copy through one index map per axis. Everything is counted in bytes. */
#ifndef DLPRIM_PRIMITIVE_REMAP_H
#define DLPRIM_PRIMITIVE_REMAP_H

#include <dlprim/shape.h>

/* In place of a source offset: write the fill value. */
#define REMAP_FILL INT64_MIN

typedef struct dlpi_memory dlpi_memory;

/* Index i adds i * dst_stride to the destination, and table[i], or without one i * src_stride, to the source.
 */
typedef struct remap_axis {
    int64_t size;
    int64_t src_stride, dst_stride;
    const int64_t *table;
} remap_axis;

/* Never empty, in bounds, and its destination meets neither itself nor its source. */
typedef struct remap_job {
    dlpi_memory *src, *dst;
    int64_t src_offset; /* may be REMAP_FILL */
    int64_t dst_offset;
    int32_t width; /* bytes per element: 1, 2, 4 or 8 */
    uint64_t fill; /* the fill element, repeated to make 8 bytes */
    int32_t rank;
    remap_axis axes[DLP_MAX_RANK];
} remap_job;

static inline int64_t dlpi_remap_add(int64_t offset, int64_t more) {
    return offset == REMAP_FILL || more == REMAP_FILL ? REMAP_FILL : offset + more;
}

#endif
