#include "base/thread_pool.h"

#include "base/os/threads.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Long enough to bridge the gap between two calls, and short beside the one between two frames. */
#define SPIN_SECONDS 300e-6
/* A longer wait may mean that the other thread needs this very processor. */
#define YIELD_SECONDS 10e-6

/* The pool's state is one word, so that a helper joins only the job that it has seen open. */
enum {
    JOINED = 0xffff, /* the helpers that are at work */
    IS_OPEN = 1 << 16,
    IS_ENDING = 1 << 17,
    NEXT_JOB = 1 << 18,
};

typedef struct helper {
    thread_pool *pool;
    os_thread *thread;
} helper;

/* Where threads sleep until the state changes. */
typedef struct bedroom {
    os_mutex *mutex;
    _Atomic int32_t sleepers;
} bedroom;

struct thread_pool {
    _Atomic uint32_t state;
    dlp_thread_work *work;
    void *job;
    int32_t threads; /* that the job can use */
    bedroom for_helpers, for_caller;
    int64_t process;
    int32_t helper_count;
    helper helpers[];
};

static void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("yield");
#endif
}

/* Returns the state once it differs from `seen` in the bits of `mask`. */
static uint32_t await_change(thread_pool *pool, bedroom *room, uint32_t seen, uint32_t mask) {
    uint32_t state = seen;
    const double start = dlpi_os_seconds();
    double waited = 0;
    while (waited < SPIN_SECONDS) {
        if (waited > YIELD_SECONDS)
            dlpi_os_yield();
        for (int32_t i = 0; i < 16; i++, relax())
            if (((state = pool->state) ^ seen) & mask)
                return state;
        waited = dlpi_os_seconds() - start;
    }
    dlpi_os_mutex_lock(room->mutex);
    room->sleepers++;
    while (!(((state = pool->state) ^ seen) & mask))
        dlpi_os_mutex_wait(room->mutex);
    room->sleepers--;
    dlpi_os_mutex_unlock(room->mutex);
    return state;
}

static void wake(bedroom *room) {
    if (room->sleepers == 0)
        return;
    /* One who has counted itself holds the mutex until it sleeps. */
    dlpi_os_mutex_lock(room->mutex);
    dlpi_os_mutex_unlock(room->mutex);
    dlpi_os_mutex_wake_all(room->mutex);
}

static void help(void *untyped) {
    const helper *self = untyped;
    thread_pool *pool = self->pool;
    const int32_t number = 1 + (int32_t)(self - pool->helpers);
    for (uint32_t state = 0;;) {
        state = await_change(pool, &pool->for_helpers, state, ~(uint32_t)(JOINED | IS_OPEN));
        while ((state & IS_OPEN) && !atomic_compare_exchange_weak(&pool->state, &state, state + 1))
            relax();
        if (state & IS_ENDING)
            return;
        if (!(state & IS_OPEN))
            continue;
        if (number < pool->threads)
            pool->work(pool->job, number);
        atomic_fetch_sub(&pool->state, 1);
        wake(&pool->for_caller);
    }
}

void dlpi_pool_run(thread_pool *pool, int32_t threads, dlp_thread_work *work, void *job) {
    pool->work = work;
    pool->job = job;
    pool->threads = threads;
    atomic_fetch_add(&pool->state, NEXT_JOB + IS_OPEN);
    wake(&pool->for_helpers);
    work(job, 0);
    for (uint32_t state = atomic_fetch_sub(&pool->state, IS_OPEN); state & JOINED;)
        state = await_change(pool, &pool->for_caller, state, JOINED);
}

thread_pool *dlpi_pool_create(int32_t helpers) {
    thread_pool *pool = calloc(1, sizeof *pool + (size_t)helpers * sizeof(helper));
    if (!pool)
        return NULL;
    pool->process = dlpi_os_process();
    pool->for_helpers.mutex = dlpi_os_mutex_create();
    pool->for_caller.mutex = dlpi_os_mutex_create();
    for (; pool->for_helpers.mutex && pool->for_caller.mutex && pool->helper_count < helpers;
         pool->helper_count++) {
        helper *next = &pool->helpers[pool->helper_count];
        next->pool = pool;
        next->thread = dlpi_os_thread_start(help, next);
        if (!next->thread)
            break;
    }
    return pool;
}

bool dlpi_pool_is_usable(const thread_pool *pool) {
    return pool->process == dlpi_os_process();
}

void dlpi_pool_release(thread_pool *pool) {
    if (!pool)
        return;
    /* In a child the mutexes may be held for ever, by threads that it does not have. */
    if (dlpi_pool_is_usable(pool)) {
        atomic_fetch_or(&pool->state, IS_ENDING);
        wake(&pool->for_helpers);
        for (int32_t i = 0; i < pool->helper_count; i++)
            dlpi_os_thread_join(pool->helpers[i].thread);
        dlpi_os_mutex_destroy(pool->for_helpers.mutex);
        dlpi_os_mutex_destroy(pool->for_caller.mutex);
    }
    free(pool);
}
