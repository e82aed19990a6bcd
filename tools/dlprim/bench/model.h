/* One model's times on each device. */
#ifndef TOOL_BENCH_MODEL_H
#define TOOL_BENCH_MODEL_H

#include "job.h"
#include "model/feed_options.h"

/* Times job->input on job->device, or if that is NULL on every device but the reference. */
bool bench_model(const job_options *job, const feed_options *feed);

#endif
