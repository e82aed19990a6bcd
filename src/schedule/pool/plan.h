/* How the fast back ends run a pooling. */
#ifndef DLPRIM_SCHEDULE_POOL_PLAN_H
#define DLPRIM_SCHEDULE_POOL_PLAN_H

#include "primitive/pool.h"
#include "schedule/pool/format.h"

typedef struct pool_plan {
    pool_grid grid;
    pool_span *spans; /* the caller frees them, even after a failure */
    int64_t span_count;
} pool_plan;

/* A GPU takes single windows, and a processor whole lines where it can. */
dlp_status dlpi_pool_plan(const pool_job *job, bool on_processor, pool_plan *plan);

#endif
