/* Shares an attention out between a processor's threads. */
#ifndef DLPRIM_SCHEDULE_ATTENTION_PLAN_H
#define DLPRIM_SCHEDULE_ATTENTION_PLAN_H

#include "base/integer.h"
#include "primitive/attention.h"
#include "schedule/attention/format.h"

/* In multiply-adds. With less, waking a thread would cost more than it saves. */
#define LEAST_ATTENTION_TASK 65536

static inline double dlpi_attention_work(const attention_shape *shape) {
    return (double)shape->batch_count * (double)shape->queries * (double)shape->keys *
           (double)(shape->depth + shape->width);
}

static inline attention_grid dlpi_attention_plan(const attention_job *job) {
    const int64_t units = job->shape.batch_count * ceil_div(job->shape.queries, UNIT_QUERIES);
    const double worthwhile = 1 + dlpi_attention_work(&job->shape) / LEAST_ATTENTION_TASK;
    return (attention_grid){job->numbers, job->shape, units,
                            worthwhile < (double)units ? (int64_t)worthwhile : units, 1};
}

#endif
