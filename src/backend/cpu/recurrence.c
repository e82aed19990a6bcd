#include "backend/cpu/device.h"

#include "base/error.h"

static void run_task(const void *user, int64_t sequence) {
    const dense_work *work = user;
    const cpu_device *device = (const cpu_device *)work->device;
    device->loops.gemm->run_sequence(work, sequence, dlpi_thread_scratch(device));
}

static void recur(const dense_work *work) {
    const recurrence_shape *shape = &work->job.recurrence;
    dlpi_parallel_for((cpu_device *)work->device, shape->directions * shape->batch, run_task, work);
}

dlp_status dlpi_cpu_recurrence(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    if (!dlpi_reserve_scratch((cpu_device *)device))
        return NO_HOST_MEMORY("a launch");
    return dlpi_host_dense_launch(device, job, "recurrence", recur, 0, launch);
}
