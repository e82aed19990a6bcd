#include "backend/cpu/device.h"

#include "base/float_mode.h"
#include "base/integer.h"

#include <stdatomic.h>

enum {
    MAX_SHARES = 64
};

/* A thread claims one of the tasks that are `left`, and then takes it from either end. */
typedef struct task_share {
    _Alignas(CACHE_LINE_BYTES) _Atomic ptrdiff_t left;
    _Atomic ptrdiff_t first, end;
} task_share;

typedef struct parallel_job {
    task_share shares[MAX_SHARES];
    int32_t share_count;
    task_body *body;
    const void *user;
} parallel_job;

static _Thread_local int32_t thread_number;
static _Thread_local const void *memo;

const void **dlpi_thread_memo(void) {
    return &memo;
}

int32_t dlpi_thread_number(void) {
    return thread_number;
}

/* A thread starts on the same share every time, whose data its caches may still hold. Then it helps with the
 * others, because cores differ in speed and some threads come late or never. It does so from their
 * ends, so that two threads do not take turns at neighbouring tasks, which may share cache lines. */
static void work(void *untyped, int32_t number) {
    USE_DEFAULT_FLOAT_MODE();
    parallel_job *job = untyped;
    thread_number = number;
    memo = NULL;
    for (int32_t i = 0; i < job->share_count; i++) {
        task_share *share = &job->shares[(number + i) % job->share_count];
        while (atomic_fetch_sub(&share->left, 1) > 0)
            job->body(job->user,
                      i == 0 ? atomic_fetch_add(&share->first, 1) : atomic_fetch_sub(&share->end, 1) - 1);
    }
    thread_number = 0;
}

static thread_pool *own_pool(cpu_device *device) {
    if (!device->pool || !dlpi_pool_is_usable(device->pool)) {
        dlpi_pool_release(device->pool);
        device->pool = dlpi_pool_create(device->threads - 1);
    }
    return device->pool;
}

void dlpi_parallel_for(cpu_device *device, int64_t tasks, task_body *body, const void *user) {
    const int32_t threads = (int32_t)min_i64(device->threads, tasks);
    if (threads <= 1 || (!device->parallel && !own_pool(device))) {
        memo = NULL;
        for (int64_t task = 0; task < tasks; task++)
            body(user, task);
        return;
    }
    parallel_job job;
    job.share_count = (int32_t)min_i64(threads, MAX_SHARES);
    job.body = body;
    job.user = user;
    for (int32_t i = 0; i < job.share_count; i++) {
        const ptrdiff_t first = (ptrdiff_t)share_start(tasks, i, job.share_count);
        const ptrdiff_t end = (ptrdiff_t)share_start(tasks, i + 1, job.share_count);
        atomic_init(&job.shares[i].left, end - first);
        atomic_init(&job.shares[i].first, first);
        atomic_init(&job.shares[i].end, end);
    }
    if (device->parallel)
        device->parallel(device->parallel_user, threads, work, &job);
    else
        dlpi_pool_run(device->pool, threads, work, &job);
}
