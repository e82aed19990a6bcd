#include "ops/batch.h"

#include "base/error.h"
#include "base/shape.h"

#include <stdlib.h>

dlp_status dlpi_batch_start(int32_t capacity, job_batch *batch) {
    *batch = (job_batch){.jobs = malloc((size_t)capacity * sizeof(remap_job)),
                         .buffers = malloc(2 * (size_t)capacity * sizeof(dlp_buffer *))};
    return batch->jobs && batch->buffers ? DLP_OK : NO_HOST_MEMORY("the pieces");
}

void dlpi_batch_free(job_batch *batch) {
    free(batch->jobs);
    free(batch->buffers);
}

void dlpi_batch_add(job_batch *batch, const mapped_view *view, const dlp_tensor *input,
                    const dlp_tensor *output) {
    if (dlpi_shape_elements(&view->shape) == 0)
        return;
    const size_t place = (size_t)batch->count++;
    batch->buffers[2 * place] = input->buffer;
    batch->buffers[2 * place + 1] = output->buffer;
    batch->jobs[place].src = input->buffer->memory;
    batch->jobs[place].dst = output->buffer->memory;
    dlpi_view_to_job(view, output, &batch->jobs[place]);
}

static dlp_status prepare(dlp_context *context, const job_batch *batch, dlpi_launch **launch) {
    return batch->count > 0
               ? context->device->backend->prepare_remap(context->device, batch->jobs, batch->count, launch)
               : DLP_OK;
}

dlp_status dlpi_batch_submit(dlp_context *context, const job_batch *batch) {
    dlpi_launch *launch = NULL;
    TRY(prepare(context, batch, &launch));
    return launch ? dlpi_submit(context, launch, batch->buffers, 2 * batch->count) : DLP_OK;
}

dlp_status dlpi_prepare_copy(const mapped_view *view, const dlp_tensor *input, const dlp_tensor *output,
                             dlpi_launch **launch) {
    mapped_view whole;
    if (!view)
        dlpi_view_of_tensor(input, &whole);
    remap_job job;
    dlp_buffer *buffers[2];
    job_batch batch = {0, &job, buffers};
    dlpi_batch_add(&batch, view ? view : &whole, input, output);
    return prepare(input->buffer->context, &batch, launch);
}
