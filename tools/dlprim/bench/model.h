/* One model's times on each device. */
#ifndef TOOL_BENCH_MODEL_H
#define TOOL_BENCH_MODEL_H

#include "job.h"
#include "model/feed_options.h"

#include <dlprim/model.h>

/* Times job->input on job->device, or if that is NULL on every device but the reference. */
bool bench_model(const job_options *job, const feed_options *feed);

/* What is kept of a session, so that only one device holds the model at a time. */
typedef struct model_row {
    dlp_device_info device;
    dlp_model_info info; /* its numbers only */
    dlp_stats stats;
    double load_ms, prepare_ms, median_ms;
    int64_t launches;
} model_row;

bool measure_model(job_options job, const char *device, const feed_options *feed, model_row *row);

#endif
