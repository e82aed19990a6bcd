/* Shares a large upload or download between the threads. */
#include "backend/cpu/device.h"

#include "base/integer.h"

#include <string.h>

enum {
    TASK_BYTES = 128 << 10
};

typedef struct transfer {
    uint8_t *to;
    const uint8_t *from;
    int64_t bytes;
} transfer;

static void copy_part(const void *user, int64_t task) {
    const transfer *job = user;
    const int64_t first = task * TASK_BYTES;
    memcpy(job->to + first, job->from + first, (size_t)min_i64(job->bytes - first, TASK_BYTES));
}

void dlpi_cpu_transfer(dlpi_device *base, void *to, const void *from, int64_t bytes) {
    cpu_device *device = (cpu_device *)base;
    const uintptr_t gap =
        (uintptr_t)to > (uintptr_t)from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;
    if (device->threads == 1 || bytes < 4 * (int64_t)TASK_BYTES || gap < (uint64_t)bytes)
        memmove(to, from, (size_t)bytes);
    else
        dlpi_parallel_for(device, ceil_div(bytes, TASK_BYTES), copy_part, &(transfer){to, from, bytes});
}
