#include "schedule/attention/plan.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>

/* In multiply-adds. With less, waking a thread would cost more than it saves. */
#define LEAST_TASK 65536

double dlpi_attention_work(const attention_shape *shape) {
    return (double)shape->batch_count * (double)shape->queries * (double)shape->keys *
           (double)(shape->depth + shape->width);
}

dlp_status dlpi_attention_plan(const attention_job *job, attention_plan *plan) {
    const int64_t units = job->shape.batch_count * ceil_div(job->shape.queries, UNIT_QUERIES);
    const double worthwhile = 1 + dlpi_attention_work(&job->shape) / LEAST_TASK;
    plan->grid = (attention_grid){job->numbers, job->shape, units,
                                  worthwhile < (double)units ? (int64_t)worthwhile : units, .splits = 1};
    plan->starts = calloc((size_t)job->shape.batch_count, sizeof(int64_t[ATTENTION_OPERANDS]));
    if (!plan->starts)
        return NO_HOST_MEMORY("the table of heads");
    /* Each axis repeats all that those before it have listed. */
    int64_t listed = ATTENTION_OPERANDS;
    for (const attention_axis *axis = job->batches; axis < job->batches + job->batch_rank;
         listed *= axis++->size)
        for (int64_t i = listed; i < listed * axis->size; i++)
            plan->starts[i] = plan->starts[i - listed] + axis->strides[i % ATTENTION_OPERANDS];
    return DLP_OK;
}
