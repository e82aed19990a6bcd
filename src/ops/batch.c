#include "ops/batch.h"

#include "base/error.h"
#include "base/shape.h"

#include <stdlib.h>

dlp_status dlpi_batch_start(int32_t capacity, job_batch *batch) {
    *batch = (job_batch){.jobs = malloc((size_t)capacity * sizeof(remap_job)),
                         .uses = malloc(2 * (size_t)capacity * sizeof(buffer_use))};
    return batch->jobs && batch->uses ? DLP_OK : NO_HOST_MEMORY("the pieces");
}

void dlpi_batch_free(job_batch *batch) {
    free(batch->jobs);
    free(batch->uses);
}

void dlpi_batch_add(job_batch *batch, const mapped_view *view, const dlp_tensor *input,
                    const dlp_tensor *output) {
    if (dlpi_shape_elements(&view->shape) == 0)
        return;
    const size_t place = (size_t)batch->count++;
    batch->uses[2 * place] = dlpi_reading(input);
    batch->uses[2 * place + 1] = dlpi_writing(output);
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
    return launch ? dlpi_submit(context, launch, batch->uses, 2 * batch->count) : DLP_OK;
}

dlp_status dlpi_prepare_copy(const mapped_view *view, const dlp_tensor *input, const dlp_tensor *output,
                             dlpi_launch **launch) {
    mapped_view whole;
    if (!view)
        dlpi_view_of_tensor(input, &whole);
    remap_job job;
    buffer_use uses[2];
    job_batch batch = {0, &job, uses};
    dlpi_batch_add(&batch, view ? view : &whole, input, output);
    return prepare(input->buffer->context, &batch, launch);
}
