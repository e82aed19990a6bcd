#include "backend/cpu/device.h"

#include "base/integer.h"

#include <stdatomic.h>

#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

enum {
    MAX_SHARES = 64
};

typedef struct task_share {
    _Alignas(CACHE_LINE_BYTES) _Atomic ptrdiff_t next;
    ptrdiff_t end;
} task_share;

int32_t dlpi_default_threads(void) {
    return omp_get_max_threads();
}

int32_t dlpi_thread_number(void) {
    return omp_get_thread_num();
}

/* A thread starts on the same share every time, whose data its caches may still hold. Then it helps with the
 * others, because cores differ in speed and some threads wake late. */
static void work(task_share *shares, int32_t count, task_body *body, const void *user) {
    const int32_t own = omp_get_thread_num();
    for (int32_t i = 0; i < count; i++) {
        task_share *share = &shares[(own + i) % count];
        for (ptrdiff_t task = atomic_fetch_add(&share->next, 1); task < share->end;
             task = atomic_fetch_add(&share->next, 1))
            body(user, task);
    }
}

void dlpi_parallel_for(const cpu_device *device, int64_t tasks, task_body *body, const void *user) {
    const int32_t threads = (int32_t)min_i64(device->threads, tasks);
    if (threads <= 1) {
        for (int64_t task = 0; task < tasks; task++)
            body(user, task);
        return;
    }
    task_share shares[MAX_SHARES];
    const int32_t count = (int32_t)min_i64(threads, MAX_SHARES);
    for (int32_t i = 0; i < count; i++) {
        atomic_init(&shares[i].next, (ptrdiff_t)share_start(tasks, i, count));
        shares[i].end = (ptrdiff_t)share_start(tasks, i + 1, count);
    }
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
    work(shares, count, body, user);
}
