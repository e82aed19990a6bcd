/* Independent chains of multiply-adds, to measure a device by. */
#ifndef DLPRIM_PRIMITIVE_CEILING_H
#define DLPRIM_PRIMITIVE_CEILING_H

#include "primitive/remap.h"

/* Enough chains to cover the latency of two pipes, and few enough for sixteen registers. */
#define CEILING_CHAINS 12

typedef struct ceiling_job {
    int64_t rounds;
    /* One float, which is written only on a result that never comes, so that no compiler drops the work. */
    const dlpi_memory *sink;
} ceiling_job;

#endif
