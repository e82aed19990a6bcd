#include "backend/cpu/device.h"

#include "base/error.h"
#include "base/integer.h"

static void run_task(const void *user, int64_t task) {
    const dense_work *work = user;
    const cpu_device *device = (const cpu_device *)work->device;
    device->loops.gemm->run_sequence(work, task, dlpi_thread_scratch(device));
}

static void recur(const dense_work *work) {
    const recurrence_shape *shape = &work->job.recurrence;
    dlpi_parallel_for((cpu_device *)work->device,
                      shape->directions * ceil_div(shape->batch, work->job.task_items), run_task, work);
}

dlp_status dlpi_cpu_recurrence(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    if (!dlpi_reserve_scratch((cpu_device *)device))
        return NO_HOST_MEMORY("a launch");
    const recurrence_shape *shape = &job->recurrence;
    dense_job shared_out = *job;
    shared_out.task_items =
        min_i64(ceil_div(shape->directions * shape->batch, ((cpu_device *)device)->threads), MOST_TASK_ITEMS);
    return dlpi_host_dense_launch(device, &shared_out, "recurrence", recur, 0, launch);
}
