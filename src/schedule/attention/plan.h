/* Lists an attention's batches, and shares them out between a processor's threads. */
#ifndef DLPRIM_SCHEDULE_ATTENTION_PLAN_H
#define DLPRIM_SCHEDULE_ATTENTION_PLAN_H

#include "primitive/attention.h"
#include "schedule/attention/format.h"

#include <dlprim/status.h>

typedef struct attention_plan {
    attention_grid grid;
    int64_t *starts; /* for each batch, each operand's offset. The caller frees them, even after a failure */
} attention_plan;

dlp_status dlpi_attention_plan(const attention_job *job, attention_plan *plan);

/* In multiply-adds. */
double dlpi_attention_work(const attention_shape *shape);

#endif
