#include "backend/cpu/device.h"

#include "base/integer.h"

#define TASK_PRODUCTS (1 << 16)

static int64_t task_rows(const gather_sum_shape *shape) {
    return max_i64(TASK_PRODUCTS / shape->channels / max_i64(shape->terms, 1), 1);
}

static void run_task(const void *user, int64_t task) {
    const dense_work *work = user;
    const gather_sum_shape *shape = &work->job.sum;
    const int64_t rows = task_rows(shape);
    ((const cpu_device *)work->device)
        ->loops.gemm->sum_rows(work, task * rows, min_i64((task + 1) * rows, shape->batches * shape->rows));
}

static void gather_sum(const dense_work *work) {
    const gather_sum_shape *shape = &work->job.sum;
    dlpi_parallel_for((cpu_device *)work->device, ceil_div(shape->batches * shape->rows, task_rows(shape)),
                      run_task, work);
}

dlp_status dlpi_cpu_gather_sum(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    return dlpi_host_dense_launch(device, job, "gather sum", gather_sum, 0, launch);
}
