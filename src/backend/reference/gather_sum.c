#include "backend/reference/reference.h"

#include "primitive/host.h"

static void gather_sum(const dense_work *work) {
    const gather_sum_shape shape = work->job.sum;
    const float *table = work->operands[SUM_TABLE];
    const int32_t *indices = work->operands[SUM_INDICES];
    const float *weights = work->operands[SUM_WEIGHTS];
    float *output = work->operands[SUM_OUTPUT];
    for (int64_t at = 0; at < shape.batches * shape.rows * shape.channels; at++) {
        const int64_t batch = at / shape.channels / shape.rows;
        double sum = 0;
        for (int64_t k = 0; k < shape.terms; k++) {
            const int64_t term = (batch * shape.terms + k) * shape.rows + at / shape.channels % shape.rows;
            if (indices[term] >= 0 && indices[term] < shape.table_rows)
                sum +=
                    (double)weights[term] *
                    table[(batch * shape.table_rows + indices[term]) * shape.channels + at % shape.channels];
        }
        output[at] = (float)sum;
    }
}

dlp_status dlpi_reference_gather_sum(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_host_dense_launch(device, job, "reference_gather_sum", gather_sum, 0, launch);
}
