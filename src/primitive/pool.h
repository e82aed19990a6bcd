/* The pool primitive: the maximum or the average of windows over three spatial axes. */
#ifndef DLPRIM_PRIMITIVE_POOL_H
#define DLPRIM_PRIMITIVE_POOL_H

#include "primitive/pool_types.h"
#include "primitive/remap.h"

#include <dlprim/dtype.h>

/* The output is not empty, and no padded spatial axis is longer than DLP_MAX_TABLE_AXIS. */
typedef struct pool_job {
    bool average, count_padding;
    dlp_dtype dtype;
    const dlpi_memory *src, *dst, *indices; /* the last may be NULL */
    int64_t src_offset, dst_offset, indices_offset;
    pool_axis batch, channel, spatial[POOL_AXES]; /* without `spans` */
} pool_job;

#endif
