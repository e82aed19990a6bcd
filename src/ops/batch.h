/* From mapped views to a launch: one copy, or a batch of independent ones. */
#ifndef DLPRIM_OPS_BATCH_H
#define DLPRIM_OPS_BATCH_H

#include "ops/mapped_view.h"
#include "runtime/runtime.h"

typedef struct job_batch {
    int32_t count;
    remap_job *jobs;
    buffer_use *uses; /* each job's input and output */
} job_batch;

/* Free the batch even if this fails. */
dlp_status dlpi_batch_start(int32_t capacity, job_batch *batch);
void dlpi_batch_free(job_batch *batch);

/* Adds the copy of `view`, a view of `input`, to `output`, unless it is empty. */
void dlpi_batch_add(job_batch *batch, const mapped_view *view, const dlp_tensor *input,
                    const dlp_tensor *output);

dlp_status dlpi_batch_submit(dlp_context *context, const job_batch *batch);

/* One such copy as a launch; a NULL `view` is the whole input. *launch stays NULL for an empty copy. */
dlp_status dlpi_prepare_copy(const mapped_view *view, const dlp_tensor *input, const dlp_tensor *output,
                             dlpi_launch **launch);

#endif
