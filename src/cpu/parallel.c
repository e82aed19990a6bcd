#include "cpu/device.h"

#include "core/integer.h"

#ifdef _OPENMP
#include <omp.h>
#endif

int32_t dlpi_default_threads(void) {
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    return 1;
#endif
}

void dlpi_parallel_for(const cpu_device *device, int64_t tasks, task_body *body, const void *user) {
    const int32_t threads = (int32_t)min_i64(device->threads, tasks);
    if (threads <= 1) {
        for (int64_t task = 0; task < tasks; task++)
            body(user, task);
        return;
    }
    /* Guided, because the cores of a phone differ in speed, and long shares suit the prefetchers. */
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) schedule(guided)
#endif
    for (int64_t task = 0; task < tasks; task++)
        body(user, task);
}
