#include "backend/reference/reference.h"

#include "primitive/host.h"

#define SUM_PRODUCTS(type)                                                                                   \
    do {                                                                                                     \
        type sum = 0;                                                                                        \
        for (int64_t k = 0; k < shape.depth; k++)                                                            \
            sum += ((const type *)work->operands[WIDE_A])[a + k] *                                           \
                   ((const type *)work->operands[WIDE_B])[b + k * shape.columns];                            \
        ((type *)work->operands[WIDE_OUTPUT])[at] = sum;                                                     \
    } while (0)

static void multiply(const dense_work *work) {
    const wide_gemm_shape shape = work->job.product;
    for (int64_t at = 0; at < shape.batches * shape.rows * shape.columns; at++) {
        const int64_t batch = at / shape.columns / shape.rows;
        const int64_t a = (batch * shape.a_step * shape.rows + at / shape.columns % shape.rows) * shape.depth;
        const int64_t b = batch * shape.b_step * shape.depth * shape.columns + at % shape.columns;
        if (work->job.product_type == DLP_FLOAT64)
            SUM_PRODUCTS(double);
        else if (dlp_dtype_size(work->job.product_type) == 8)
            SUM_PRODUCTS(uint64_t);
        else
            SUM_PRODUCTS(uint32_t);
    }
}

dlp_status dlpi_reference_wide_gemm(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_host_dense_launch(device, job, "reference_wide_gemm", multiply, 0, launch);
}
