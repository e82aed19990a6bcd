/* The pool primitive: the maximum or the average of windows over three spatial axes. */
#ifndef DLPRIM_PRIMITIVE_POOL_H
#define DLPRIM_PRIMITIVE_POOL_H

#include "primitive/pool_format.h"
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

/* How the fast back ends run a job. */
typedef struct pool_plan {
    pool_grid grid;
    pool_span *spans; /* the caller frees them, even after a failure */
    int64_t span_count;
} pool_plan;

/* A GPU takes single windows, and a processor whole lines where it can. */
dlp_status dlpi_pool_plan(const pool_job *job, bool on_processor, pool_plan *plan);

#endif
